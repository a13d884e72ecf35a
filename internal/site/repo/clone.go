package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"mothership/internal/files"
	"mothership/internal/site"
)

// Obtain clones the repository, unless a checkout of it is already in place, and returns the branch to follow.
func Obtain(ctx context.Context, r site.Repository) (branch string, err error) {
	if !files.Exists(r.Path) {
		return clone(ctx, r)
	}
	c, err := open(r)
	if err != nil {
		return "", fmt.Errorf("%s is not a git checkout: give another --name or --path", r.Path)
	}
	if SameOrigin(r.URL, r.Path) {
		return "", fmt.Errorf("%s is where the site's own checkout of it would go: give another --name or --path", r.Path)
	}
	s, err := c.source()
	if err == nil && s.moved {
		err = fmt.Errorf("%s holds a checkout of another repository: give another --name or --path", r.Path)
	}
	return s.branch, err
}

// stagingDir is where the checkout at path is cloned, before it is put in place.
func stagingDir(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".cloning")
}

// clone makes the checkout, which appears whole or not at all, and returns its branch.
func clone(ctx context.Context, r site.Repository) (branch string, err error) {
	if err := files.MakeDir(filepath.Dir(r.Path), 0o755); err != nil {
		return "", err
	}
	staged := r
	staged.Path = stagingDir(r.Path)
	defer os.RemoveAll(staged.Path)
	s := source{address: expand(r.URL), branch: r.Branch}
	c, err := s.cloneHistory(ctx, staged)
	if err != nil {
		return "", err
	}
	tip, err := c.head()
	if err != nil {
		return "", err
	}
	if err := c.fill(ctx, s.address, tip); err != nil {
		return "", err
	}
	if err := os.Rename(staged.Path, r.Path); err != nil {
		return "", err
	}
	_, branch, err = Head(r)
	return branch, err
}

// cloneHistory makes a checkout without files.
// If the source names no branch, it is on stable where that exists, else on the remote's default.
func (s source) cloneHistory(ctx context.Context, r site.Repository) (*checkout, error) {
	err := s.talk(ctx, fetchLimit, func(ctx context.Context, auth transport.AuthMethod) error {
		try := func(reference plumbing.ReferenceName) error {
			if err := os.RemoveAll(r.Path); err != nil {
				return err
			}
			_, err := git.PlainCloneContext(ctx, r.Path, false, &git.CloneOptions{URL: s.address, Auth: auth, ReferenceName: reference, NoCheckout: true})
			return err
		}
		err := try(plumbing.NewBranchReferenceName(cmp.Or(s.branch, "stable")))
		if errors.Is(err, plumbing.ErrReferenceNotFound) && s.branch == "" {
			return try(plumbing.HEAD)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("clone %s: %w", Redact(s.address), err)
	}
	return open(r)
}

// fill gives a checkout without files those of a commit, and its submodules. If it refuses, it has written no file.
func (c *checkout) fill(ctx context.Context, address string, commit *object.Commit) error {
	if err := refuseUnsigned(c.Repository, commit); err != nil {
		return err
	}
	head, err := c.git.Head()
	if err != nil {
		return err
	}
	m := move{checkout: c}
	if head.Name().IsBranch() {
		m.branch = head.Name().Short()
	}
	if m.to, err = c.revision(commit.Hash); err != nil {
		return err
	}
	var p plan
	if err := p.add(ctx, m, address); err != nil {
		return err
	}
	_, err = p.run(m.branch)
	return err
}
