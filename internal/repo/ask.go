package repo

import (
	"context"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"

	"mothership/internal/site"
)

// Contains reports whether a commit is the one checked out, or among its ancestors.
func Contains(r site.Repository, commit string) bool {
	c, err := open(r)
	if err != nil {
		return false
	}
	head, err := c.head()
	if err != nil {
		return false
	}
	older, err := c.git.CommitObject(plumbing.NewHash(commit))
	return err == nil && isAncestor(older, head)
}

// Reach asks a checkout's remote for its branches, and changes nothing.
func Reach(ctx context.Context, r site.Repository) error {
	c, err := open(r)
	if err != nil {
		return err
	}
	s, err := c.source()
	if err != nil {
		return err
	}
	auth, err := authFor(s.address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	remote := git.NewRemote(c.git.Storer, &config.RemoteConfig{Name: git.DefaultRemoteName, URLs: []string{s.address}})
	if _, err := remote.ListContext(ctx, &git.ListOptions{Auth: auth}); err != nil {
		return explain(err, s.address, s.branch)
	}
	return nil
}
