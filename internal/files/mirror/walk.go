package mirror

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Progress counts the bytes that have been copied. It may be read while a copy runs.
type Progress = atomic.Int64

// An item is one name, in the tree that is read, the tree that is written, and an earlier copy.
type item struct {
	from, to, base node
	path           string // from the top, with a slash in front; "" is the top itself
	// present says that the written tree has the name.
	present bool
	stat    unix.Stat_t // of from
}

// A walk makes one tree equal to another.
type walk struct {
	// skip lists the paths that are neither read nor changed.
	skip []string
	// dropSkipped removes them from the written tree: a copy that is renewed may have them from before they were skipped.
	dropSkipped bool
	// changing says that the tree that is read is in use, so that a name may vanish or change its kind at any moment.
	changing bool
	// leaf handles an item that is no folder.
	leaf func(*item) error

	spare chan struct{} // a token for each goroutine that works beside the first
}

func (w *walk) run(top item) error {
	w.spare = make(chan struct{}, runtime.NumCPU())
	return w.visit(top)
}

func (w *walk) visit(it item) (err error) {
	it.stat, err = it.from.stat()
	switch {
	case err != nil:
	case kind(&it.stat) == unix.S_IFDIR:
		err = w.visitFolder(it)
	case kind(&it.stat) == unix.S_IFSOCK: // it is of no use without the process that made it
		err = it.to.remove()
	default:
		err = w.leaf(&it)
	}
	switch {
	case err == nil || errors.As(err, new(*PathError)):
		return err
	case w.changing && it.path != "" && ignore(err, unix.ENOENT, unix.ENOTDIR, unix.EISDIR, unix.ELOOP, unix.EINVAL, unix.ENXIO, unix.ENODATA) == nil:
		return it.to.remove() // the last pass sees what became of it
	}
	return &PathError{cmp.Or(it.path, "/"), err}
}

// A PathError names the place in a tree at which a copy failed.
type PathError struct {
	Path string
	Err  error
}

func (e *PathError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *PathError) Unwrap() error { return e.Err }

func (w *walk) visitFolder(it item) error {
	from, err := it.from.openFolder()
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := ensureFolder(it.to)
	if err != nil {
		return err
	}
	defer to.Close()
	base, _ := it.base.openFolder() // without it, every file is copied
	defer base.Close()
	for _, name := range to.names {
		if w.drops(it.path+"/"+name, from.has(name)) {
			if err := to.child(name).remove(); err != nil {
				return err
			}
		}
	}
	if err := w.visitChildren(it.path, from, to, base); err != nil {
		return err
	}
	return copyAttributes(from.File, to.File, it.to, &it.stat)
}

// drops reports whether a path of the written tree is removed.
func (w *walk) drops(path string, inSource bool) bool {
	if w.dropSkipped {
		return !inSource || slices.Contains(w.skip, path)
	}
	return !inSource && !w.skips(path)
}

// skips also holds for a folder above a skipped path, which must not be removed with that path in it.
func (w *walk) skips(path string) bool {
	return slices.ContainsFunc(w.skip, func(skipped string) bool { return strings.HasPrefix(skipped+"/", path+"/") })
}

// visitChildren shares the names of a folder, in batches, with any goroutine that is spare.
func (w *walk) visitChildren(path string, from, to, base folder) error {
	visitAll := func(names []string) error {
		for _, name := range names {
			child := item{from: from.child(name), to: to.child(name), base: base.child(name), path: path + "/" + name, present: to.has(name)}
			if slices.Contains(w.skip, child.path) {
				continue
			}
			if err := w.visit(child); err != nil {
				return err
			}
		}
		return nil
	}
	var others errgroup.Group
	for names := range slices.Chunk(from.names, min(max(len(from.names)/8, 1), 256)) {
		select {
		case w.spare <- struct{}{}:
			others.Go(func() error {
				defer func() { <-w.spare }()
				return visitAll(names)
			})
		default:
			if err := visitAll(names); err != nil {
				return cmp.Or(err, others.Wait())
			}
		}
	}
	return others.Wait()
}

// ensureFolder opens a folder, which it makes in place of whatever else has the name.
func ensureFolder(n node) (folder, error) {
	if stat, err := n.stat(); err == nil && kind(&stat) == unix.S_IFDIR {
		return n.openToChange(&stat)
	}
	if err := n.remove(); err != nil {
		return folder{}, err
	}
	if err := unix.Mkdirat(n.dir, n.name, 0o700); err != nil {
		return folder{}, err
	}
	return n.openFolder()
}

// create makes an item in the written tree, in place of what is there. It never changes a file, which may have other names.
func (it *item) create(progress *Progress) error {
	if it.present {
		if err := it.to.remove(); err != nil {
			return err
		}
	}
	if kind(&it.stat) == unix.S_IFREG {
		return copyFile(it.from, it.to, &it.stat, false, progress)
	}
	return copySpecial(it.from, it.to, &it.stat)
}

// linkTo makes the item another name of a file.
func (it *item) linkTo(file node) error {
	if it.present {
		if sameFile(it.to, file) {
			return nil
		}
		if err := it.to.remove(); err != nil {
			return err
		}
	}
	return unix.Linkat(file.dir, file.name, it.to.dir, it.to.name, 0)
}

// links gives the names of one live file one file in the written tree too.
type links struct {
	top   node
	mu    sync.Mutex
	first map[stamp]string
}

// once calls create for the first name of a file, and links each further name to that.
func (l *links) once(it *item, file stamp, create func() error) error {
	if !file.Linked {
		return create()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if path, seen := l.first[file]; seen {
		return it.linkTo(node{l.top.dir, l.top.name + path})
	}
	err := create()
	if err == nil {
		l.first[file] = it.path
	}
	return err
}
