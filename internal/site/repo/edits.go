package repo

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"

	"mothership/internal/files/finding"
)

// refuseEdits fails if a tracked file was changed.
func (c *checkout) refuseEdits() error {
	worktree, err := c.git.Worktree()
	if err != nil {
		return err
	}
	status, err := worktree.Status()
	if err != nil {
		return fmt.Errorf("%s: %w", c.Path, err)
	}
	var edited, unstaged []string
	for path, file := range status {
		switch {
		case file.Staging == git.Untracked:
		case file.Staging != git.Unmodified:
			edited = append(edited, path)
		case file.Worktree != git.Unmodified:
			unstaged = append(unstaged, path)
		}
	}
	return c.editsError(append(edited, c.editedForGit(unstaged)...))
}

// editedForGit drops the files in which only go-git sees an edit, and which no git command would therefore set aside:
// a mode where core.fileMode is off, and the CRLF that git itself wrote, and whose size it noted in the index.
func (c *checkout) editedForGit(paths []string) []string {
	if paths == nil {
		return nil
	}
	settings, noSettings := c.git.Config()
	index, noIndex := c.git.Storer.Index()
	if noSettings != nil || noIndex != nil {
		return paths
	}
	modeCounts := settings.Raw.Section("core").Option("fileMode") != "false"
	return slices.DeleteFunc(paths, func(path string) bool {
		entry, noEntry := index.Entry(path)
		have, unreadable := os.ReadFile(filepath.Join(c.Path, path))
		if noEntry != nil || unreadable != nil || int(entry.Size) != len(have) {
			return false
		}
		if plumbing.ComputeHash(plumbing.BlobObject, have) == entry.Hash {
			return !modeCounts
		}
		return plumbing.ComputeHash(plumbing.BlobObject, bytes.ReplaceAll(have, []byte("\r\n"), []byte("\n"))) == entry.Hash
	})
}

func (c *checkout) editsError(edited []string) error {
	if len(edited) == 0 {
		return nil
	}
	return fmt.Errorf("%s has edited files: %s. Commit and push them, set them aside with 'git -C %[1]s stash', "+
		"or keep them for a while with 'site-manager repository hold %[3]s --reason TEXT'", c.Path, finding.Some(edited), c.Name)
}
