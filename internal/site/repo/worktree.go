package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/go-git/go-git/v5"
)

// replaceFiles makes these paths what the revision has, and touches no other. It can be repeated after a kill.
// go-git's own checkout deletes untracked files, bends absolute links, and knows no line endings.
func (c *checkout) replaceFiles(paths []string, to revision) error {
	gone := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !to.entries[path].hash.IsZero() })
	for _, path := range gone {
		if err := c.removeFile(path); err != nil {
			return err
		}
	}
	for _, path := range paths {
		if _, wanted := to.entries[path]; !wanted {
			continue
		}
		if err := c.writeEntry(path, to); err != nil {
			return err
		}
	}
	// Last, so that a folder which stays keeps its inode: a container may mount it.
	for _, path := range gone {
		c.removeEmptyFolders(path)
	}
	return nil
}

// removeFile removes a file or a link, and leaves a folder.
func (c *checkout) removeFile(path string) error {
	full := filepath.Join(c.Path, path)
	if _, blocked := c.fileAbove(full); blocked {
		return nil
	}
	info, err := os.Lstat(full)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil || info.IsDir():
		return err
	}
	return os.Remove(full)
}

// removeEmptyFolders removes the folder at path and those around it, as far as they are empty.
func (c *checkout) removeEmptyFolders(path string) {
	if _, blocked := c.fileAbove(filepath.Join(c.Path, path)); blocked {
		return
	}
	for ; path != "."; path = filepath.Dir(path) {
		_ = syscall.Rmdir(filepath.Join(c.Path, path)) // it refuses all else
	}
}

func (c *checkout) writeEntry(path string, to revision) error {
	e, full := to.entries[path], filepath.Join(c.Path, path)
	content, err := to.content(path)
	if err != nil {
		return err
	}
	if file, blocked := c.fileAbove(full); blocked {
		return fmt.Errorf("%s is no folder: move it away", file)
	}
	if err := c.removeFile(path); err != nil {
		return err
	}
	if e.isSubmodule() {
		return os.MkdirAll(full, 0o755)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(full), 0o755), removeEmptyTree(full)); err != nil {
		return err
	}
	switch {
	case e.isLink():
		return os.Symlink(string(content), full)
	case e.isExecutable():
		return os.WriteFile(full, content, 0o755)
	}
	return os.WriteFile(full, content, 0o644)
}

// removeEmptyTree removes a folder, if there is one. It fails if that holds anything but empty folders.
func removeEmptyTree(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeEmptyTree(filepath.Join(dir, entry.Name())))
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(dir)
}

// fileAbove finds the outermost parent of an absolute path, within the site's checkout, that exists and is not a folder.
// Nothing beneath it may be touched: it may be a link that leads anywhere.
func (c *checkout) fileAbove(path string) (file string, found bool) {
	for dir := filepath.Dir(path); len(dir) > len(c.top); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			file, found = dir, true
		}
	}
	return file, found
}

// filesAt lists what must go before a file can be written at an absolute path: what lies there, beneath it, or where its folder belongs.
func (c *checkout) filesAt(path string) (found []string) {
	if file, blocked := c.fileAbove(path); blocked {
		return []string{file}
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err == nil && entry.IsDir() && entry.Name() == git.GitDirName:
			found = append(found, name)
			return fs.SkipDir
		case err != nil || !entry.IsDir():
			found = append(found, name)
		}
		return nil
	})
	return found
}
