package repo

import (
	"context"
	"errors"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"mothership/internal/site"
)

// SyncOptions loosen or tighten Sync.
type SyncOptions struct {
	// Force follows the remote even even if that is not a fast-forward. The commits left behind are kept on a branch.
	Force bool
}

// Synced says what Sync did.
type Synced struct {
	From, To string
	// SavedOn names the branch that keeps the commits which Force left behind, and the checkouts that have it.
	SavedOn string
	// Warning is about upkeep that failed after the pull, or nil.
	Warning error
}

// Sync brings a checkout to the tip of its branch, and its submodules to the commits recorded there.
// If it refuses, all are as they were.
func Sync(ctx context.Context, r site.Repository, options SyncOptions) (synced Synced, err error) {
	p := pull{plan: plan{force: options.Force}}
	if err := p.prepare(ctx, r); err != nil {
		return Synced{}, err
	}
	synced = Synced{From: p.own.from.hash(), To: p.own.to.hash()}
	if synced.SavedOn, err = p.run(p.source.branch); err != nil {
		return Synced{}, err
	}
	if p.source.moved {
		err = p.own.repoint(p.source, p.own.to.commit.Hash)
	}
	for _, m := range p.moves {
		synced.Warning = errors.Join(synced.Warning, m.repack(ctx))
	}
	return synced, err
}

// A pull is the plan that follows a branch.
type pull struct {
	plan
	source source
	// own is the move of the site's checkout itself.
	own move
}

func (p *pull) prepare(ctx context.Context, r site.Repository) error {
	c, err := open(r)
	if err != nil {
		return err
	}
	if p.own, err = p.start(c); err != nil {
		return err
	}
	if p.source, err = c.source(); err != nil {
		return err
	}
	tip, err := p.source.fetch(ctx, c)
	if err != nil {
		return err
	}
	if err := refuseUnsigned(r, tip); err != nil {
		return err
	}
	switch orphan, err := c.leftBehind(p.source, p.own.from.commit, tip); {
	case err != nil:
		return c.damaged(err)
	case orphan != nil && !p.force:
		return c.notForward(p.source, orphan)
	case orphan != nil:
		p.own.orphan = orphan.Hash
	}
	p.own.branch = p.source.branch
	if p.own.to, err = c.revision(tip.Hash); err != nil {
		return err
	}
	if err := p.add(ctx, p.own, p.source.address); err != nil {
		return err
	}
	if err := p.refuseLateEdits(); err != nil {
		return err
	}
	return p.refuseOverwriting()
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
		if !containedInAny(tip, keepers) {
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
	return withRemedy(modifyCommand(c.Name)+" --force",
		"%s is at commit %s, which branch %s of %s does not contain: its history was rewritten, or the commit is local. "+
			"To follow the remote and keep that commit on a side branch, run",
		c.Path, Short(orphan.Hash.String()), s.branch, Redact(s.address))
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
