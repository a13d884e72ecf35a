package repo

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-billy/v5/util"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/memory"
	"github.com/go-git/go-git/v5/storage/transactional"

	"mothership/internal/files"
)

// gitDirPrefix starts a .git that is a file, which names the git folder.
const gitDirPrefix = "gitdir: "

// gitDirOf returns the git folder of the checkout at path.
func gitDirOf(path string) (string, error) {
	link := filepath.Join(path, git.GitDirName)
	if info, err := os.Stat(link); err != nil || info.IsDir() {
		return link, err
	}
	text, err := files.ReadText(link)
	if err != nil {
		return "", err
	}
	dir, found := strings.CutPrefix(strings.TrimSpace(string(text)), gitDirPrefix)
	if !found {
		return "", errors.New(".git names no git folder")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(path, dir)
	}
	return dir, nil
}

// use opens a git folder so that it survives a kill and a full disk. By itself go-git empties HEAD,
// a branch or the index before it writes them, and a checkout that is left so can never be pulled again.
func (c *checkout) use(gitDir string) {
	c.gitDir = gitDir
	c.git = &git.Repository{Storer: filesystem.NewStorage(atomicFolder{osfs.New(gitDir)}, cache.NewObjectLRUDefault())}
}

// keepWritesInMemory leaves the git folder as it is from now on.
func (c *checkout) keepWritesInMemory() {
	c.git = &git.Repository{Storer: transactional.NewStorage(c.git.Storer, memory.NewStorage())}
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

// ReadDir leaves out the lock files that a git which was killed leaves. go-git would take them for branches.
func (a atomicFolder) ReadDir(path string) ([]fs.FileInfo, error) {
	entries, err := a.Filesystem.ReadDir(path)
	return slices.DeleteFunc(entries, func(entry fs.FileInfo) bool { return strings.HasSuffix(entry.Name(), ".lock") }), err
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
