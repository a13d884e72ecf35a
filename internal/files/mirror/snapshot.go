// Package mirror takes snapshots of a tree of files, and puts them back. The tree may also be a single file.
//
// Owners, modes, times, symbolic and hard links, extended attributes and holes survive. A snapshot is a folder with the tree
// as "data", and an index. It shares blocks with the live tree where the file system has reflinks, and shares unchanged files
// with an earlier snapshot by hard links. So no file of a snapshot is ever changed.
package mirror

import (
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// A Tree is live data.
type Tree struct {
	Path string `json:"path"`
	// Skip lists paths within it, each with a slash in front, that are neither copied nor restored.
	Skip []string `json:"skip,omitempty"`
}

// A Snapshot is a copy that is being taken, in one or more passes.
type Snapshot struct {
	live      Tree
	dir, base string
	reflinks  bool
	horizon   horizon
	// based is the index of the earlier snapshot, and earlier that of the pass before.
	based, earlier index
	// standing is the index of the snapshot that this one renews.
	standing index

	mu    sync.Mutex
	index index
	// Copied counts the files that are not shared with the earlier snapshot, and Added their bytes.
	Copied, Added int64
}

func dataIn(dir string) node { return node{unix.AT_FDCWD, filepath.Join(dir, "data")} }

// NewSnapshot prepares a snapshot in dir. base is the folder of an earlier snapshot of the same tree, or "".
func NewSnapshot(live Tree, dir, base string) *Snapshot {
	s := &Snapshot{live: live, dir: dir}
	if based, err := readIndex(base); base != "" && err == nil { // without an earlier snapshot, all is copied
		s.base, s.based = base, based
	}
	return s
}

// Precopy copies the tree while it is in use, so that little is left for Finish.
func (s *Snapshot) Precopy(progress *Progress) error {
	if err := s.pass(true, progress); err != nil {
		return err
	}
	return Sync(s.dir)
}

// Finish copies what has changed. Nothing may write to the tree meanwhile. The snapshot is whole once its file system is synced.
func (s *Snapshot) Finish(progress *Progress) error {
	if err := s.pass(false, progress); err != nil {
		return err
	}
	s.based, s.earlier = nil, nil
	return s.index.write(s.dir)
}

func (s *Snapshot) pass(changing bool, progress *Progress) (err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if s.index == nil { // the first pass
		if s.horizon, err = newHorizon(s.live.Path); err != nil {
			return err
		}
		s.index = s.standing
	}
	s.earlier, s.index = s.index, make(index, len(s.index))
	top := item{from: root(s.live.Path), to: dataIn(s.dir), base: nowhere, present: true}
	if s.base != "" {
		top.base = dataIn(s.base)
	}
	names := &links{top: top.to, first: map[stamp]string{}}
	w := walk{skip: s.live.Skip, dropSkipped: true, changing: changing, leaf: func(it *item) error {
		path, now := keyOf(it.path), s.horizon.stamp(&it.stat)
		if !it.present || !s.earlier.unchanged(path, &it.stat) {
			if err := names.once(it, now, func() error { return s.take(it, path, progress) }); err != nil {
				return err
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.index[path] = now
		return nil
	}}
	return w.run(top)
}

// cloneAbove is the size from which a reflink is much quicker than a comparison.
const cloneAbove = 4 << 20

func (s *Snapshot) take(it *item, path key, progress *Progress) error {
	compare := !s.reflinks || it.stat.Size < cloneAbove
	if it.present && compare && identical(it.from, it.to, &it.stat) {
		return nil
	}
	if s.based.unchanged(path, &it.stat) || compare && identical(it.from, it.base, &it.stat) {
		if it.linkTo(it.base) == nil {
			return nil
		}
	}
	s.mu.Lock()
	s.Copied++
	if !s.reflinks {
		s.Added += it.stat.Blocks * 512
	}
	s.mu.Unlock()
	return it.create(progress)
}
