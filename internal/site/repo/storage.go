package repo

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-billy/v5/util"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"mothership/internal/files"
)

// openAtomic opens a checkout whose git folder survives a kill and a full disk. By itself go-git empties HEAD,
// a branch or the index before it writes them, and a checkout that is left so can never be pulled again.
func openAtomic(path string) (*git.Repository, error) {
	plain, err := git.PlainOpen(path)
	if err != nil {
		return nil, err
	}
	worktree, err := plain.Worktree()
	if err != nil {
		return nil, err
	}
	folder := atomicFolder{plain.Storer.(*filesystem.Storage).Filesystem()}
	return git.Open(filesystem.NewStorage(folder, cache.NewObjectLRUDefault()), worktree.Filesystem)
}

// An atomicFolder replaces a file, whole, when it is closed.
type atomicFolder struct{ billy.Filesystem }

func (a atomicFolder) Create(name string) (billy.File, error) {
	return a.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, files.Public)
}

func (a atomicFolder) OpenFile(name string, flag int, mode fs.FileMode) (billy.File, error) {
	if flag&os.O_CREATE == 0 {
		return a.Filesystem.OpenFile(name, flag, mode)
	}
	before, err := util.ReadFile(a.Filesystem, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	d := draft{folder: a, name: name, before: before, memory: memfs.New()}
	if err := util.WriteFile(d.memory, name, before, mode); err != nil {
		return nil, err
	}
	d.File, err = d.memory.OpenFile(name, flag, mode)
	return d, err
}

// Rename is how objects arrive. They must be on the disk before a branch names them.
func (a atomicFolder) Rename(from, to string) error {
	f, err := os.Open(a.Join(a.Root(), from))
	if err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return a.Filesystem.Rename(from, to)
}

// A draft is a file of an atomicFolder that is being written.
type draft struct {
	billy.File
	memory billy.Filesystem
	folder atomicFolder
	name   string
	before []byte
}

func (d draft) Close() error {
	after, err := util.ReadFile(d.memory, d.name)
	if err != nil || bytes.Equal(after, d.before) {
		return err
	}
	// Among the branches, a temporary file that a kill leaves would pass for one.
	return files.WriteVia(d.folder.Root(), d.folder.Join(d.folder.Root(), d.name), after, files.Public)
}
