package mirror

import (
	"cmp"
	"io/fs"
	"math"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// A Size says what a snapshot of a tree takes.
type Size struct {
	Files int64 `json:"files"`
	// Folders counts those of Files that are folders.
	Folders int64 `json:"folders"`
	// Bytes is the room that the tree takes, and Changed the part that the earlier snapshot may lack.
	Bytes   int64 `json:"bytes"`
	Changed int64 `json:"changed"`
	// Reflinks says that a copy takes no room.
	Reflinks bool `json:"reflinks,omitempty"`
	// Special says that the tree is a socket, a device or a pipe, and so holds no data.
	Special bool `json:"special,omitempty"`
	// Identity tells the tree's top from another that takes its path, as when a disk is mounted there.
	Identity string `json:"identity,omitempty"`
}

// Measure looks at the live tree. With a limit above 0, it stops once a tree without reflinks is known to be larger.
func (s *Snapshot) Measure(limit int64) (size Size, err error) {
	top := root(s.live.Path)
	stat, err := top.stat()
	if err != nil || kind(&stat) != unix.S_IFDIR && kind(&stat) != unix.S_IFREG {
		return Size{Special: true}, err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return size, err
	}
	if size.Identity, err = top.identity(); err != nil {
		return size, err
	}
	tried := false
	err = each(top, "", s.live.Skip, func(n node, path string, stat *unix.Stat_t) error {
		size.Files++
		size.Bytes += stat.Blocks * 512
		if kind(stat) == unix.S_IFDIR {
			size.Folders++
		}
		if key := keyOf(path); !s.based.unchanged(key, stat) && !s.standing.unchanged(key, stat) {
			size.Changed += stat.Blocks * 512
		}
		if !tried && kind(stat) == unix.S_IFREG && stat.Size > 0 {
			s.reflinks, tried = s.clones(n), true
		}
		if limit > 0 && size.Bytes > limit && !s.reflinks {
			return fs.SkipAll
		}
		return nil
	})
	size.Reflinks = s.reflinks
	return size, ignore(err, fs.SkipAll)
}

// clones reports whether a file can be copied into the snapshot by reflink.
func (s *Snapshot) clones(n node) bool {
	source, err := n.open(unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer source.Close()
	target, err := os.CreateTemp(s.dir, "clone")
	if err != nil {
		return false
	}
	defer os.Remove(target.Name())
	defer target.Close()
	return unix.IoctlFileClone(int(target.Fd()), int(source.Fd())) == nil
}

// Usage is the room that a folder of snapshots takes. It counts a file once, however many snapshots share it,
// but cannot see what reflinks share.
func Usage(dir string) (int64, error) {
	var total float64
	err := each(root(dir), "", nil, func(_ node, _ string, stat *unix.Stat_t) error {
		names := float64(stat.Nlink)
		if kind(stat) == unix.S_IFDIR {
			names = 1
		}
		total += float64(stat.Blocks*512) / max(names, 1)
		return nil
	})
	return int64(math.Round(total)), err
}

// each visits a tree that may be in use.
func each(n node, path string, skip []string, visit func(node, string, *unix.Stat_t) error) error {
	stat, err := n.stat()
	if err != nil || slices.Contains(skip, path) {
		return ignore(err, unix.ENOENT)
	}
	if err := visit(n, path, &stat); err != nil || kind(&stat) != unix.S_IFDIR {
		return err
	}
	inside, err := n.openFolder()
	if ignore(err, unix.ENOENT, unix.ENOTDIR, unix.ELOOP) != nil {
		return &PathError{cmp.Or(path, "/"), err}
	}
	defer inside.Close()
	for _, name := range inside.names {
		if err := each(inside.child(name), path+"/"+name, skip, visit); err != nil {
			return err
		}
	}
	return nil
}
