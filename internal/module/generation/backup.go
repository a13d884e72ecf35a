package generation

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mothership/internal/files"
	"mothership/internal/files/mirror"
)

// Folders lists the copies of some files that are there.
func (s *Store) Folders(f Files) (paths []string) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(f.trees()))) {
		if name != "" && files.Exists(s.treePath(name)) {
			paths = append(paths, s.treePath(name))
		}
	}
	return paths
}

// Take moves the copies in a folder into the store, but for those that it has.
func (s *Store) Take(ctx context.Context, dir string) error {
	trees, err := files.Matching(dir, "*")
	if err != nil || len(trees) == 0 {
		return err
	}
	if err := cmp.Or(s.beginWriting(ctx), files.MakeDir(s.treePath(""), 0o700), mirror.Sync(dir)); err != nil {
		return err
	}
	for _, tree := range trees {
		if to := s.treePath(filepath.Base(tree)); os.Rename(tree, to) != nil && !files.Exists(to) {
			return fmt.Errorf("cannot move %s to %s", tree, to)
		}
	}
	return nil
}
