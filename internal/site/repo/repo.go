// Package repo does every git operation of the product.
//
// A checkout only moves forward, and nothing that exists only there is ever lost: not an edit,
// not a commit, not an untracked file. What would lose one is refused, with the way out.
package repo

import (
	"fmt"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"

	"mothership/internal/files"
	"mothership/internal/site"
)

// A checkout is an opened repository of the site, or a submodule in one.
type checkout struct {
	site.Repository
	// git has no worktree: this package reads and writes the files itself.
	git    *git.Repository
	gitDir string
	// top is the path of the site's checkout, and depth counts the submodules from there to this one.
	top   string
	depth int
}

func open(r site.Repository) (*checkout, error) {
	if !files.Exists(r.Path) {
		return nil, missing(r)
	}
	c := &checkout{Repository: r, top: r.Path}
	return c, c.open()
}

func missing(r site.Repository) error {
	return withRemedy("mothership site repository reconcile --apply", "%s does not exist: clone it with", r.Path)
}

func (c *checkout) open() error {
	if !c.isCheckedOut() {
		return c.needsRepair(fmt.Errorf("%s is not a git checkout", c.Path))
	}
	dir, err := gitDirOf(c.Path)
	c.use(dir)
	return c.damaged(err)
}

// Head returns the commit and the branch that are checked out.
func Head(r site.Repository) (commit, branch string, err error) {
	c, err := open(r)
	if err != nil {
		return "", "", err
	}
	head, err := c.git.Head()
	if err != nil {
		return "", "", c.damaged(fmt.Errorf("HEAD: %w", err))
	}
	return head.Hash().String(), head.Name().Short(), nil
}

// Short abbreviates a commit's hash.
func Short(commit string) string { return commit[:min(7, len(commit))] }

func (c *checkout) head() (*object.Commit, error) {
	head, err := c.git.Head()
	if err != nil {
		return nil, c.damaged(fmt.Errorf("HEAD: %w", err))
	}
	commit, err := c.git.CommitObject(head.Hash())
	if err != nil {
		return nil, c.damaged(fmt.Errorf("commit %s: %w", Short(head.Hash().String()), err))
	}
	return commit, nil
}
