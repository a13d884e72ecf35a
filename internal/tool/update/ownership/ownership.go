// Package ownership gives the site's user back the files that a command run as root took from it.
package ownership

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// An Owner is the site's user.
type Owner struct {
	UID, GID int
	Home     string
}

// A Repair gives the owner what root owns. The portal keeps its files and its group.
// It runs as root on paths that the user can edit, so it never leaves the user's home, by name or by link,
// and passes over files with a second hard link, which could lie anywhere.
type Repair struct {
	Owner
	// Changed counts what was given back. Outside lists the folders that were left alone.
	Changed int
	Outside []string
}

// Folder repairs a folder and all beneath it.
func (r *Repair) Folder(dir string) error {
	return r.walk(dir, func(string) bool { return true })
}

// Checkout repairs git's own folders, and the tracked files with the folders around them.
// All else may be the data of an app that runs as root, and keeps its owner.
func (r *Repair) Checkout(top string, tracked []string) error {
	top = filepath.Clean(top)
	known := map[string]bool{top: true}
	for _, path := range tracked {
		for ; !known[path]; path = filepath.Dir(path) {
			known[path] = true
		}
	}
	return r.walk(top, func(path string) bool {
		return known[path] || slices.Contains(strings.Split(strings.TrimPrefix(path, top), "/"), ".git")
	})
}

// walk repairs the absolute paths that are wanted, and enters no other folder.
func (r *Repair) walk(dir string, wanted func(path string) bool) error {
	relative, unrelated := filepath.Rel(r.Home, dir)
	if unrelated != nil || !filepath.IsLocal(relative) || filepath.Clean(r.Home) == "/" {
		if !slices.Contains(r.Outside, dir) {
			r.Outside = append(r.Outside, dir)
		}
		return nil
	}
	home, err := os.OpenRoot(r.Home)
	if err != nil {
		return err
	}
	defer home.Close()
	return fs.WalkDir(home.FS(), relative, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case wanted(filepath.Join(r.Home, path)):
			err = r.giveBack(home, path)
		case entry.IsDir():
			return fs.SkipDir
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

func (r *Repair) giveBack(home *os.Root, path string) error {
	info, err := home.Lstat(path)
	if err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Uid != 0 || r.UID == 0 || !info.IsDir() && stat.Nlink > 1 {
		return nil
	}
	r.Changed++
	return home.Lchown(path, r.UID, cmp.Or(int(stat.Gid), r.GID))
}
