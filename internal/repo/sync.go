package repo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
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
	from, err := c.head()
	if err != nil {
		return Synced{}, err
	}
	s, err := c.source()
	if err != nil {
		return Synced{}, err
	}
	if err := c.refuseEdits(); err != nil {
		return Synced{}, err
	}
	to, err := s.fetch(ctx, c.git)
	if err != nil {
		return Synced{}, err
	}
	if err := refuseUnsigned(r, to); err != nil {
		return Synced{}, err
	}
	synced := Synced{From: from.Hash.String(), To: to.Hash.String()}
	orphan, err := c.leftBehind(s, from, to)
	switch {
	case err != nil:
		return Synced{}, err
	case orphan != nil && !options.Force:
		return Synced{}, c.notForward(s, orphan)
	case orphan != nil:
		synced.SavedOn = fmt.Sprintf("repo-sync/pre-reset-%s-%s", s.branch, time.Now().Format("20060102-150405"))
		if err := c.git.Storer.SetReference(plumbing.NewHashReference(plumbing.NewBranchReferenceName(synced.SavedOn), orphan.Hash)); err != nil {
			return Synced{}, err
		}
	}
	if err := c.move(s.branch, from, to); err != nil {
		return Synced{}, err
	}
	if s.moved {
		err = c.repoint(s, to.Hash)
	}
	return synced, err
}

func (c *checkout) head() (*object.Commit, error) {
	head, err := c.git.Head()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	return c.git.CommitObject(head.Hash())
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

// isAncestor says no where history cannot be read, which makes the move a refusal.
func isAncestor(older, newer *object.Commit) bool {
	is, err := older.IsAncestor(newer)
	return err == nil && is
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
	settings.Remotes[git.DefaultRemoteName] = &config.RemoteConfig{Name: git.DefaultRemoteName, URLs: []string{s.address}}
	if err := c.git.SetConfig(settings); err != nil {
		return err
	}
	return c.git.Storer.SetReference(plumbing.NewHashReference(plumbing.NewRemoteReferenceName(git.DefaultRemoteName, s.branch), tip))
}
