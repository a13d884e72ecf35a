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

// A checkout is an opened repository of the site.
type checkout struct {
	site.Repository
	git *git.Repository
}

func open(r site.Repository) (*checkout, error) {
	if !files.Exists(r.Path) {
		return nil, fmt.Errorf("%s does not exist: clone it with 'site-manager repository reconcile --apply'", r.Path)
	}
	opened, err := openAtomic(r.Path)
	if err != nil {
		return nil, fmt.Errorf("%s is not a git checkout: %w", r.Path, err)
	}
	return &checkout{r, opened}, nil
}

// Head returns the commit and the branch that are checked out.
func Head(r site.Repository) (commit, branch string, err error) {
	c, err := open(r)
	if err != nil {
		return "", "", err
	}
	head, err := c.git.Head()
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", r.Path, err)
	}
	return head.Hash().String(), head.Name().Short(), nil
}

// Short abbreviates a commit's hash.
func Short(commit string) string { return commit[:min(7, len(commit))] }

func (c *checkout) head() (*object.Commit, error) {
	head, err := c.git.Head()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	return c.git.CommitObject(head.Hash())
}
