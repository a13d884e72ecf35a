package repo

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"mothership/internal/files"
)

// A move takes one checkout from a revision to another. A submodule that comes or goes has the zero revision on one side.
type move struct {
	*checkout
	from, to revision
	// branch is what HEAD names afterwards. A submodule has none.
	branch string
	// rewrite lists the miswritten files.
	rewrite []string
	// orphan is the commit that a forced move leaves behind, or the zero hash.
	orphan plumbing.Hash
}

// A pendingMove is on disk while files are being replaced, so that a move that was cut short
// is finished the next time and not mistaken for the user's edits.
type pendingMove struct {
	Branch  string   `json:"branch"`
	From    string   `json:"from"`
	To      string   `json:"to"`
	Rewrite []string `json:"rewrite,omitempty"`
}

func (c *checkout) moveFile() string { return filepath.Join(c.gitDir, "mothership-move.json") }

// paths lists what the move replaces.
func (m move) paths() []string { return append(differing(m.from, m.to), m.rewrite...) }

// isMade reports whether the checkout is already where the move leads.
func (m move) isMade() bool {
	if m.from.hash() != m.to.hash() || len(m.rewrite) > 0 {
		return false
	}
	head, err := m.git.Head()
	return m.branch == "" || err == nil && head.Name() == plumbing.NewBranchReferenceName(m.branch)
}

func (m move) run() error {
	if m.isMade() {
		return nil
	}
	pending := pendingMove{Branch: m.branch, From: m.from.hash(), To: m.to.hash(), Rewrite: m.rewrite}
	if err := files.WriteJSON(m.moveFile(), pending, files.Public); err != nil {
		return err
	}
	return m.finish()
}

func (m move) finish() error {
	if err := m.linkGitDir(); err != nil {
		return err
	}
	if err := m.replaceFiles(m.paths(), m.to); err != nil {
		return fmt.Errorf("update the files in %s: %w", m.Path, err)
	}
	if err := m.record(); err != nil {
		return err
	}
	return files.Remove(m.moveFile())
}

// record tells git where the checkout is now.
func (m move) record() error {
	if m.to.commit == nil {
		return m.unlinkGitDir()
	}
	if err := m.writeIndex(); err != nil {
		return err
	}
	if m.branch == "" {
		return m.git.Storer.SetReference(plumbing.NewHashReference(plumbing.HEAD, m.to.commit.Hash))
	}
	branch := plumbing.NewBranchReferenceName(m.branch)
	if err := m.git.Storer.SetReference(plumbing.NewHashReference(branch, m.to.commit.Hash)); err != nil {
		return err
	}
	return m.git.Storer.SetReference(plumbing.NewSymbolicReference(plumbing.HEAD, branch))
}

// resumeMove finishes a move that was cut short, if there is one.
func (c *checkout) resumeMove() error {
	var pending pendingMove
	found, err := files.ReadJSON(c.moveFile(), &pending)
	if !found || err != nil {
		return c.damaged(err)
	}
	if head, err := c.head(); err == nil && pending.From != "" && !slices.Contains([]string{pending.From, pending.To}, head.Hash.String()) {
		return files.Remove(c.moveFile()) // someone has moved on by hand
	}
	m := move{checkout: c, branch: pending.Branch, rewrite: pending.Rewrite}
	if m.from, err = c.revision(plumbing.NewHash(pending.From)); err != nil {
		return err
	}
	if m.to, err = c.revision(plumbing.NewHash(pending.To)); err != nil {
		return err
	}
	if err := c.editsError(slices.DeleteFunc(m.paths(), m.isOldOrNew)); err != nil {
		return err
	}
	return m.finish()
}

// isOldOrNew reports whether a file is as a move can leave it: old, missing, half written or new. Anything else is an edit made since.
func (m move) isOldOrNew(path string) bool {
	full := filepath.Join(m.Path, path)
	if info, err := os.Lstat(full); err != nil || !info.Mode().IsRegular() {
		return true
	}
	have, err := os.ReadFile(full)
	older, _ := m.from.content(path) // what cannot be read matches nothing
	newer, _ := m.to.content(path)
	return err == nil && (bytes.Equal(withLF(have), withLF(older)) || bytes.HasPrefix(newer, have) || bytes.Equal(withLF(have), withLF(newer)))
}
