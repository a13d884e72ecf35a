// Package ownership gives the site's user back the files that a command run as root took from it.
package ownership

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// An Owner is the site's user.
type Owner struct {
	UID, GID int
	Home     string
}

// Repair gives the owner what root owns in and beneath the folders, and counts it. The portal keeps its files and its group.
// It runs as root on paths that the user can edit, so it never leaves the user's home, by name or by link,
// and passes over files with a second hard link, which could lie anywhere.
func Repair(owner Owner, dirs []string) (changed int, outside []string, err error) {
	home, err := os.OpenRoot(owner.Home)
	if err != nil {
		return 0, nil, err
	}
	defer home.Close()
	for _, dir := range dirs {
		relative, unrelated := filepath.Rel(owner.Home, dir)
		if unrelated != nil || !filepath.IsLocal(relative) || filepath.Clean(owner.Home) == "/" {
			outside = append(outside, dir)
			continue
		}
		err = errors.Join(err, fs.WalkDir(home.FS(), relative, func(path string, _ fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = home.Lstat(path)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			if err != nil {
				return err
			}
			stat := info.Sys().(*syscall.Stat_t)
			if stat.Uid != 0 || owner.UID == 0 || !info.IsDir() && stat.Nlink > 1 {
				return nil
			}
			changed++
			return home.Lchown(path, owner.UID, cmp.Or(int(stat.Gid), owner.GID))
		}))
	}
	return changed, outside, err
}
