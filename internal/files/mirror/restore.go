package mirror

import "golang.org/x/sys/unix"

// Restore makes a tree equal to the snapshot in dir, and changes only what differs. Nothing may use the tree meanwhile.
// If it is cut short, it can be run again.
func Restore(dir string, live Tree, progress *Progress) error {
	taken, err := readIndex(dir)
	if err != nil {
		return err
	}
	top := item{from: dataIn(dir), to: root(live.Path), base: nowhere, present: true}
	names := &links{top: top.to, first: map[stamp]string{}}
	w := walk{skip: live.Skip, leaf: func(it *item) error {
		path := keyOf(it.path)
		return names.once(it, taken[path], func() error {
			now, missing := it.to.stat()
			switch {
			case missing == nil && taken.unchanged(path, &now):
				return nil
			case missing == nil && !taken[path].Linked && now.Nlink == 1 && identical(it.from, it.to, &it.stat):
				return nil
			case it.path == "": // a single file is mounted by itself, and cannot be replaced
				return copyFile(it.from, it.to, &it.stat, true, progress)
			}
			return it.create(progress)
		})
	}}
	if err := w.run(top); err != nil {
		return err
	}
	return Sync(live.Path)
}

// Lacking estimates the room that a tree still needs for a Restore from the snapshot in dir.
func Lacking(dir string, live Tree) (bytes int64) {
	top := root(live.Path)
	_ = each(dataIn(dir), "", nil, func(_ node, path string, stat *unix.Stat_t) error { // what cannot be read is left out of the estimate
		now, _ := node{top.dir, top.name + path}.stat() // a missing file has no blocks
		bytes += max(stat.Blocks-now.Blocks, 0) * 512
		return nil
	})
	return bytes
}
