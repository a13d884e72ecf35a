// Package repo does every git operation of the product.
//
// A checkout only moves forward, and nothing that exists only there is ever lost: not an edit,
// not a commit, not an untracked file. What would lose one is refused, with the way out.
package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"mothership/internal/files"
	"mothership/internal/site"
)

// fetchLimit bounds one conversation with a remote.
const fetchLimit = 10 * time.Minute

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

// Obtain clones the repository, unless a checkout of it is already in place, and returns the branch to follow.
func Obtain(ctx context.Context, r site.Repository) (branch string, err error) {
	if !files.Exists(r.Path) {
		return clone(ctx, r)
	}
	c, err := open(r)
	if err != nil {
		return "", err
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
	address := expand(r.URL)
	auth, err := authFor(address)
	if err != nil {
		return "", err
	}
	if err := files.MakeDir(filepath.Dir(r.Path), 0o755); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchLimit)
	defer cancel()
	staging := filepath.Join(filepath.Dir(r.Path), "."+filepath.Base(r.Path)+".cloning")
	defer os.RemoveAll(staging)
	try := func(reference plumbing.ReferenceName) error {
		if err := os.RemoveAll(staging); err != nil {
			return err
		}
		_, err := git.PlainCloneContext(ctx, staging, false, &git.CloneOptions{URL: address, Auth: auth, ReferenceName: reference})
		return err
	}
	err = try(plumbing.NewBranchReferenceName(cmp.Or(r.Branch, "stable")))
	if errors.Is(err, plumbing.ErrReferenceNotFound) && r.Branch == "" {
		err = try(plumbing.HEAD)
	}
	if err != nil {
		return "", fmt.Errorf("clone %s: %w", Redact(address), explain(err, address, r.Branch))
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

// A source is where a checkout is to be fetched from.
type source struct {
	address string
	branch  string
	moved   bool // the site names another origin than the checkout has
}

func (c *checkout) source() (source, error) {
	s := source{address: expand(c.URL), branch: c.Branch, moved: true}
	if origin, err := c.git.Remote(git.DefaultRemoteName); err == nil && len(origin.Config().URLs) > 0 {
		current := origin.Config().URLs[0]
		if s.moved = !SameOrigin(current, c.URL); !s.moved && isBare(c.URL) {
			s.address = current // a bare address leaves the protocol and the login to the checkout
		}
	}
	if s.branch != "" {
		return s, nil
	}
	head, err := c.git.Head()
	if err != nil || !head.Name().IsBranch() {
		return s, fmt.Errorf("%s is on no branch: name one with 'site-manager repository modify %s --branch BRANCH'", c.Path, c.Name)
	}
	s.branch = head.Name().Short()
	return s, nil
}

// fetch brings the source's branch into the repository and returns its tip.
func (s source) fetch(ctx context.Context, into *git.Repository) (*object.Commit, error) {
	auth, err := authFor(s.address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchLimit)
	defer cancel()
	// What a new origin sends must not pass for what the old one had.
	tip := plumbing.NewRemoteReferenceName(git.DefaultRemoteName, s.branch)
	if s.moved {
		tip = "refs/mothership/incoming"
	}
	remote := git.NewRemote(into.Storer, &config.RemoteConfig{Name: git.DefaultRemoteName, URLs: []string{s.address}})
	err = remote.FetchContext(ctx, &git.FetchOptions{
		Auth: auth, Tags: git.NoTags,
		RefSpecs: []config.RefSpec{config.RefSpec(fmt.Sprintf("+%s:%s", plumbing.NewBranchReferenceName(s.branch), tip))},
	})
	if err != nil && !errors.Is(err, git.NoErrAlreadyUpToDate) {
		return nil, fmt.Errorf("fetch %s: %w", Redact(s.address), explain(err, s.address, s.branch))
	}
	reference, err := into.Reference(tip, true)
	if err != nil {
		return nil, err
	}
	return into.CommitObject(reference.Hash())
}

// explain rewords the errors of a remote that have a known remedy, and keeps the login in its address out of the rest.
func explain(err error, address, branch string) error {
	text := err.Error()
	switch {
	case errors.Is(err, git.NoMatchingRefSpecError{}) || errors.Is(err, plumbing.ErrReferenceNotFound):
		return fmt.Errorf("it has no branch %q", branch)
	case strings.Contains(text, "knownhosts: key mismatch"):
		return errors.New("its host key has changed: if you expected that, replace the key in known_hosts")
	case strings.Contains(text, "knownhosts: key is unknown"):
		return errors.New("its host key is not known: connect once with ssh, which adds it to known_hosts")
	case Redact(address) != address:
		if _, err := url.Parse(address); err != nil { // that error quotes a part of the password
			return errors.New("the address is no valid URL: write special characters of its login as %XX")
		}
		return errors.New(Redact(text))
	}
	return err
}
