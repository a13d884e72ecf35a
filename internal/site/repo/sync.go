package repo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"mothership/internal/site"
)

// SyncOptions loosen or tighten Sync.
type SyncOptions struct {
	// Force follows the remote even where that is no fast-forward. The commits left behind are kept on a branch.
	Force bool
}

// Synced says what Sync did.
type Synced struct {
	From, To string
	// SavedOn is the branch that keeps the commits which Force left behind.
	SavedOn string
}

// Sync brings a checkout to the tip of its branch. If it refuses, the checkout is as it was.
func Sync(ctx context.Context, r site.Repository, options SyncOptions) (Synced, error) {
	c, err := open(r)
	if err != nil {
		return Synced{}, err
	}
	if err := c.resumeMove(); err != nil {
		return Synced{}, err
	}
	if err := c.refuseEdits(); err != nil {
		return Synced{}, err
	}
	p, err := c.fetchPull(ctx, options)
	if err != nil {
		return Synced{}, err
	}
	synced := Synced{From: p.from.Hash.String(), To: p.to.Hash.String()}
	if p.orphan != nil {
		synced.SavedOn = fmt.Sprintf("repo-sync/pre-reset-%s-%s", p.branch, time.Now().Format("20060102-150405"))
		if err := c.git.Storer.SetReference(plumbing.NewHashReference(plumbing.NewBranchReferenceName(synced.SavedOn), p.orphan.Hash)); err != nil {
			return Synced{}, err
		}
	}
	if err := c.move(p.branch, p.from, p.to); err != nil {
		return Synced{}, err
	}
	if p.moved {
		err = c.repoint(p.source, p.to.Hash)
	}
	return synced, err
}

// A pull is a move that is fetched and permitted, and not yet made.
type pull struct {
	source
	from, to *object.Commit
	// orphan is the commit that a forced move leaves behind.
	orphan *object.Commit
}

func (c *checkout) fetchPull(ctx context.Context, options SyncOptions) (p pull, err error) {
	if p.from, err = c.head(); err != nil {
		return p, err
	}
	if p.source, err = c.source(); err != nil {
		return p, err
	}
	if p.to, err = p.fetch(ctx, c.git); err != nil {
		return p, err
	}
	if err := refuseUnsigned(c.Repository, p.to); err != nil {
		return p, err
	}
	if p.orphan, err = c.leftBehind(p.source, p.from, p.to); p.orphan != nil && !options.Force {
		err = c.notForward(p.source, p.orphan)
	}
	return p, err
}

// leftBehind returns the commit that moving to the new tip would drop, or nil if that is a safe move.
func (c *checkout) leftBehind(s source, from, to *object.Commit) (*object.Commit, error) {
	var tips []*object.Commit
	if branch, err := c.git.Reference(plumbing.NewBranchReferenceName(s.branch), true); err == nil {
		tip, err := c.git.CommitObject(branch.Hash())
		if err != nil {
			return nil, err
		}
		tips = append(tips, tip)
	}
	if head, err := c.git.Head(); err == nil && !head.Name().IsBranch() {
		tips = append(tips, from) // no branch keeps a detached commit
	}
	keepers := []*object.Commit{to}
	if s.moved {
		keepers = append(keepers, c.remoteTips()...)
	}
	for _, tip := range tips {
		if !slices.ContainsFunc(keepers, func(keeper *object.Commit) bool { return isAncestor(tip, keeper) }) {
			return tip, nil
		}
	}
	return nil, nil //nolint:nilnil // nothing is left behind
}

func (c *checkout) remoteTips() (tips []*object.Commit) {
	if references, err := c.git.References(); err == nil {
		_ = references.ForEach(func(reference *plumbing.Reference) error {
			if tip, err := c.git.CommitObject(reference.Hash()); err == nil && reference.Name().IsRemote() {
				tips = append(tips, tip)
			}
			return nil
		})
	}
	return tips
}

func (c *checkout) notForward(s source, orphan *object.Commit) error {
	return fmt.Errorf("%s is at commit %s, which branch %s of %s does not contain: its history was rewritten, or the commit is local. "+
		"To follow the remote and keep that commit on a side branch, run 'site-manager repository modify %s --force'",
		c.Path, Short(orphan.Hash.String()), s.branch, Redact(s.address), c.Name)
}

func (c *checkout) repoint(s source, tip plumbing.Hash) error {
	settings, err := c.git.Config()
	if err != nil {
		return err
	}
	settings.Remotes[git.DefaultRemoteName] = s.remoteConfig()
	if err := c.git.SetConfig(settings); err != nil {
		return err
	}
	return c.git.Storer.SetReference(plumbing.NewHashReference(plumbing.NewRemoteReferenceName(git.DefaultRemoteName, s.branch), tip))
}
