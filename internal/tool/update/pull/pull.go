// Package pull brings the site's checkouts up to date, and links their shared scripts into bin_dir.
package pull

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/repo"
	"mothership/internal/site/runlog"
)

// All pulls every repository that is not held, side by side. One that fails does not stop the others.
func All(ctx context.Context, env local.Env, repositories []site.Repository, skip bool) ([]runlog.RepositoryResult, error) {
	results := make([]runlog.RepositoryResult, len(repositories))
	var group errgroup.Group
	group.SetLimit(4)
	for i, r := range repositories {
		group.Go(func() error {
			defer env.Log.Start("pull " + r.Name)()
			results[i] = one(ctx, env, r, skip)
			return nil
		})
	}
	err := group.Wait()
	for _, result := range results {
		if result.Action == runlog.PullFailed {
			err = errors.Join(err, fmt.Errorf("repository %q: %s", result.Name, result.Reason))
		} else {
			env.Log.Infof("repository %s", result)
		}
	}
	return results, err
}

func one(ctx context.Context, env local.Env, r site.Repository, skip bool) runlog.RepositoryResult {
	if skip {
		return runlog.RepositoryResult{Name: r.Name, Action: runlog.PullSkipped, Reason: "the run was told not to pull"}
	}
	hold, err := repo.ReadHold(env.Config, r.Name)
	if hold.Active(time.Now()) {
		return runlog.RepositoryResult{Name: r.Name, Action: runlog.PullHeld, Reason: hold.String()}
	}
	if hold != nil {
		err = repo.ReleaseHold(env.Config, r.Name)
	}
	if err != nil {
		env.Log.Warnf("the hold on %s is ignored: %s", r.Name, err)
	}
	synced, err := repo.Sync(ctx, r, repo.SyncOptions{})
	if synced.Warning != nil {
		env.Log.Warnf("%s", synced.Warning)
	}
	result := runlog.RepositoryResult{Name: r.Name, Action: runlog.Pulled, From: synced.From, To: synced.To}
	switch {
	case err != nil:
		result.Action, result.Reason, result.Next = runlog.PullFailed, err.Error(), repo.Remedy(err)
	case synced.From == synced.To:
		result.Action = runlog.PullCurrent
	}
	return result
}
