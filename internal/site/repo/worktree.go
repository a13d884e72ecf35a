package repo

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"mothership/internal/files"
	"mothership/internal/files/finding"
)

// A pendingMove is on disk while files are being replaced, so that a move that was cut short
// is finished the next time and not mistaken for the user's edits.
type pendingMove struct {
	Branch string `json:"branch"`
	From   string `json:"from"`
	To     string `json:"to"`
}

func (c *checkout) moveFile() string {
	return filepath.Join(c.Path, git.GitDirName, "mothership-move.json")
}

// move checks out another commit on a branch. It touches only the files that differ between the two:
// go-git's unrestricted reset would delete untracked and ignored ones.
func (c *checkout) move(branch string, from, to *object.Commit) error {
	if head, err := c.git.Head(); err == nil && from.Hash == to.Hash && head.Name() == plumbing.NewBranchReferenceName(branch) {
		return nil
	}
	paths, err := c.pathsToReplace(from, to)
	if err != nil {
		return err
	}
	pending := pendingMove{branch, from.Hash.String(), to.Hash.String()}
	if err := files.WriteJSON(c.moveFile(), pending, files.Public); err != nil {
		return err
	}
	return c.finishMove(pending, paths)
}

func (c *checkout) finishMove(pending pendingMove, paths []string) error {
	worktree, err := c.git.Worktree()
	if err != nil {
		return err
	}
	branch, to := plumbing.NewBranchReferenceName(pending.Branch), plumbing.NewHash(pending.To)
	for _, reference := range []*plumbing.Reference{plumbing.NewHashReference(branch, to), plumbing.NewSymbolicReference(plumbing.HEAD, branch)} {
		if err := c.git.Storer.SetReference(reference); err != nil {
			return err
		}
	}
	err = worktree.Reset(&git.ResetOptions{Commit: to, Mode: git.MixedReset})
	if err == nil && len(paths) > 0 {
		err = worktree.Reset(&git.ResetOptions{Commit: to, Mode: git.HardReset, Files: paths})
	}
	if err != nil {
		return fmt.Errorf("check out %s in %s: %w", Short(pending.To), c.Path, err)
	}
	return files.Remove(c.moveFile())
}

func (c *checkout) resumeMove() error {
	var pending pendingMove
	if found, err := files.ReadJSON(c.moveFile(), &pending); !found {
		return err
	}
	if head, err := c.head(); err == nil && head.Hash.String() != pending.From && head.Hash.String() != pending.To {
		return files.Remove(c.moveFile()) // someone has moved on by hand
	}
	from, err := c.git.CommitObject(plumbing.NewHash(pending.From))
	if err != nil {
		return err
	}
	to, err := c.git.CommitObject(plumbing.NewHash(pending.To))
	if err != nil {
		return err
	}
	paths, err := differing(from, to)
	if err != nil {
		return err
	}
	// A file is old, new or half written. Anything else is an edit made since.
	edited := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		full := filepath.Join(c.Path, path)
		if info, err := os.Lstat(full); err != nil || !info.Mode().IsRegular() {
			return true
		}
		have, err := os.ReadFile(full)
		return err == nil && (string(have) == contentAt(from, path) || strings.HasPrefix(contentAt(to, path), string(have)))
	})
	if err := c.editsError(edited); err != nil {
		return err
	}
	if err := files.Remove(filepath.Join(c.Path, git.GitDirName, "index")); err != nil { // it may be half written too
		return err
	}
	return c.finishMove(pending, paths)
}

// A version is a commit, or its tree.
type version interface {
	File(path string) (*object.File, error)
}

func contentAt(v version, path string) (content string) {
	if file, err := v.File(path); err == nil {
		content, _ = file.Contents()
	}
	return content
}

func differing(from, to *object.Commit) ([]string, error) {
	older, err := from.Tree()
	if err != nil {
		return nil, err
	}
	newer, err := to.Tree()
	if err != nil {
		return nil, err
	}
	changes, err := object.DiffTree(older, newer)
	var paths []string
	for _, change := range changes {
		paths = append(paths, max(change.From.Name, change.To.Name)) // they are equal, or one is empty
	}
	return paths, err
}

// pathsToReplace lists what a move changes. It fails if something untracked lies at such a path, beneath it, or where its folder belongs.
func (c *checkout) pathsToReplace(from, to *object.Commit) ([]string, error) {
	paths, err := differing(from, to)
	if err != nil {
		return nil, err
	}
	tree, err := from.Tree()
	if err != nil {
		return nil, err
	}
	var inTheWay []string
	note := func(path string) {
		if entry, err := tree.FindEntry(path); err != nil || !entry.Mode.IsFile() {
			inTheWay = append(inTheWay, path)
		}
	}
	for _, path := range paths {
		if file, blocked := c.fileAbove(path); blocked {
			note(file)
			continue
		}
		_ = filepath.WalkDir(filepath.Join(c.Path, path), func(found string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				note(strings.TrimPrefix(found, c.Path+"/"))
			}
			return nil
		})
	}
	if len(inTheWay) == 0 {
		return paths, nil
	}
	return nil, fmt.Errorf("the new commit would overwrite untracked files in %s: %s. Move them away", c.Path, finding.Some(inTheWay))
}

// fileAbove finds the outermost parent of path that exists and is not a folder.
func (c *checkout) fileAbove(path string) (file string, found bool) {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(c.Path, dir)); err == nil && !info.IsDir() {
			file, found = dir, true
		}
	}
	return file, found
}
