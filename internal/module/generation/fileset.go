package generation

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A fileSet is some files by their whole paths, sorted, and the way to read them.
type fileSet struct {
	paths []string
	read  func(path string) ([]byte, fs.FileMode, error)
}

// readDisk reads a file, or a link's target. Anything else counts as missing.
func readDisk(path string) ([]byte, fs.FileMode, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return nil, 0, fs.ErrNotExist
	case err != nil:
		return nil, 0, err
	case info.Mode().IsRegular():
		content, err := os.ReadFile(path)
		return content, info.Mode(), err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return []byte(target), fs.ModeSymlink, err
	}
	return nil, 0, fs.ErrNotExist
}

// at returns the file at a path, or those below it.
func (s fileSet) at(path string) fileSet {
	if i, found := slices.BinarySearch(s.paths, path); found {
		return fileSet{s.paths[i : i+1], s.read}
	}
	prefix := strings.TrimSuffix(path, "/")
	first, _ := slices.BinarySearch(s.paths, prefix+"/")
	end, _ := slices.BinarySearch(s.paths, prefix+"0") // "0" follows "/"
	return fileSet{s.paths[first:end], s.read}
}

func (s fileSet) has(path string) bool { return len(s.at(path).paths) > 0 }

// each visits the files that exist.
func (s fileSet) each(visit func(path string, content []byte, mode fs.FileMode) error) error {
	for _, path := range s.paths {
		content, mode, err := s.read(path)
		if err == nil {
			err = visit(path, content, mode)
		} else if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// digest covers paths, content, and whether a file is a link or can be run.
func (s fileSet) digest() (string, error) {
	sum := sha256.New()
	err := s.each(func(path string, content []byte, mode fs.FileMode) error {
		isLink := mode&fs.ModeSymlink != 0
		fmt.Fprintf(sum, "%q %t %t %d\n", path, isLink, !isLink && mode&0o100 != 0, len(content))
		_, err := sum.Write(content)
		return err
	})
	return fmt.Sprintf("%.12x", sum.Sum(nil)), err
}

// covers reports whether the set has a path, and all that lies below it on disk. Links may lead anywhere, and so do not count.
func (s fileSet) covers(path string) bool {
	return s.has(path) && filepath.WalkDir(path, func(found string, entry fs.DirEntry, err error) error {
		if err == nil && (!s.has(found) || entry.Type()&fs.ModeSymlink != 0) {
			return fs.ErrInvalid
		}
		return err
	}) == nil
}

// writeTo copies the files. The folder stands for "/".
func (s fileSet) writeTo(folder string) error {
	return s.each(func(path string, content []byte, mode fs.FileMode) error {
		target := filepath.Join(folder, path)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if mode&fs.ModeSymlink != 0 {
			return os.Symlink(string(content), target)
		}
		return errors.Join(os.WriteFile(target, content, mode.Perm()), os.Chmod(target, mode.Perm()))
	})
}

// Limits of a working folder, where nothing tells the release from data. What is past them stays where it is, and is linked to.
const (
	maxFolderFile  = 8 << 20
	maxFolderFiles = 5000
)

// readFolder lists a working folder, level by level, so that the limit spares its scripts. skip holds paths that are data.
func readFolder(dir string, skip map[string]bool) fileSet {
	set := fileSet{read: readDisk}
	for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
		entries, _ := os.ReadDir(queue[0]) // what we cannot read is a container's
		if queue[0] != dir && len(set.paths)+len(entries) > maxFolderFiles {
			continue
		}
		for _, entry := range entries {
			path := filepath.Join(queue[0], entry.Name())
			info, err := entry.Info()
			switch {
			case err != nil || skip[path] || entry.Name() == ".git":
			case entry.IsDir():
				queue = append(queue, path)
			case isCopied(path, info):
				set.paths = append(set.paths, path)
			}
		}
	}
	slices.Sort(set.paths)
	return set
}

// isCopied reports whether a file of a working folder is small enough, and can be read.
func isCopied(path string, info fs.FileInfo) bool {
	return info.Size() <= maxFolderFile && (!info.Mode().IsRegular() || unix.Access(path, unix.R_OK) == nil)
}
