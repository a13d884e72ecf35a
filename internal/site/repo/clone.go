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
		return "", err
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

// clone makes the checkout, which appears whole or not at all, and returns its branch.
// If the repository names none, that is stable where it exists, else the remote's default.
func clone(ctx context.Context, r site.Repository) (branch string, err error) {
	if err := files.MakeDir(filepath.Dir(r.Path), 0o755); err != nil {
		return "", err
	}
	s := source{address: expand(r.URL), branch: r.Branch}
	staging := filepath.Join(filepath.Dir(r.Path), "."+filepath.Base(r.Path)+".cloning")
	defer os.RemoveAll(staging)
	err = s.talk(ctx, fetchLimit, func(ctx context.Context, auth transport.AuthMethod) error {
		try := func(reference plumbing.ReferenceName) error {
			if err := os.RemoveAll(staging); err != nil {
				return err
			}
			_, err := git.PlainCloneContext(ctx, staging, false, &git.CloneOptions{URL: s.address, Auth: auth, ReferenceName: reference})
			return err
		}
		err := try(plumbing.NewBranchReferenceName(cmp.Or(r.Branch, "stable")))
		if errors.Is(err, plumbing.ErrReferenceNotFound) && r.Branch == "" {
			return try(plumbing.HEAD)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("clone %s: %w", Redact(s.address), err)
	}
	if _, err := TrustedHead(site.Repository{Name: r.Name, Path: staging}); err != nil {
		return "", err
	}
	if err := os.Rename(staging, r.Path); err != nil {
		return "", err
	}
	_, branch, err = Head(r)
	return branch, err
}
