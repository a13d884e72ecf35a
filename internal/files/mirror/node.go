package mirror

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A node is a name in an open folder. Working from open folders follows no link that a running app puts in the way.
type node struct {
	dir  int
	name string
}

// nowhere is the node of a tree that does not exist.
var nowhere = node{dir: -1}

// root is the node of a tree's top. The path may lead through links.
func root(path string) node {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return node{unix.AT_FDCWD, path}
}

func (n node) stat() (stat unix.Stat_t, err error) {
	err = unix.Fstatat(n.dir, n.name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return stat, err
}

// identity is the inode with the time of its birth. The device is no part of it, since its number may change at a boot.
func (n node) identity() (string, error) {
	var stat unix.Statx_t
	err := unix.Statx(n.dir, n.name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &stat)
	return fmt.Sprintf("%d@%d.%d", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec), err
}

func sameFile(a, b node) bool {
	left, err := a.stat()
	right, problem := b.stat()
	return err == nil && problem == nil && left.Dev == right.Dev && left.Ino == right.Ino
}

func kind(stat *unix.Stat_t) uint32 { return stat.Mode & unix.S_IFMT }

// open never waits, as it would for a named pipe that has just taken a file's place.
func (n node) open(flags int) (*os.File, error) {
	fd, err := unix.Openat(n.dir, n.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), n.name), nil
}

func (n node) readlink() (string, error) {
	target := make([]byte, unix.PathMax)
	size, err := unix.Readlinkat(n.dir, n.name, target)
	return string(target[:max(size, 0)]), err
}

// A folder is an open directory with the names in it.
type folder struct {
	*os.File
	fd    int
	names []string // sorted
}

func (n node) openFolder() (folder, error) {
	f, err := n.open(unix.O_RDONLY | unix.O_DIRECTORY)
	if err != nil {
		return folder{fd: nowhere.dir}, err
	}
	names, err := f.Readdirnames(-1)
	if err != nil {
		return folder{fd: nowhere.dir}, errors.Join(err, f.Close())
	}
	slices.Sort(names)
	return folder{f, int(f.Fd()), names}, nil
}

// openToChange opens a folder that is about to be changed, also if its mode forbids that.
func (n node) openToChange(stat *unix.Stat_t) (folder, error) {
	if stat.Mode&0o700 != 0o700 {
		if err := unix.Fchmodat(n.dir, n.name, stat.Mode&0o7777|0o700, 0); err != nil {
			return folder{}, err
		}
	}
	return n.openFolder()
}

func (f folder) child(name string) node { return node{f.fd, name} }

func (f folder) has(name string) bool {
	_, found := slices.BinarySearch(f.names, name)
	return found
}

// remove deletes a node that may be missing, with all that is in it.
func (n node) remove() error {
	stat, err := n.stat()
	switch {
	case errors.Is(err, unix.ENOENT):
		return nil
	case err != nil:
		return err
	case kind(&stat) != unix.S_IFDIR:
		return unix.Unlinkat(n.dir, n.name, 0)
	}
	inside, err := n.openToChange(&stat)
	if err != nil {
		return err
	}
	defer inside.Close()
	for _, name := range inside.names {
		if err := inside.child(name).remove(); err != nil {
			return err
		}
	}
	return unix.Unlinkat(n.dir, n.name, unix.AT_REMOVEDIR)
}

// Remove deletes a tree, whatever the modes in it. A missing tree is no error.
func Remove(path string) error { return node{unix.AT_FDCWD, path}.remove() }

// Sync writes all that is pending on a path's file system to its disk.
func Sync(path string) error {
	f, err := root(path).open(unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}
