package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/repo"
	"mothership/internal/site/runlog"
	"mothership/internal/tool/update/build"
	"mothership/internal/tool/update/migrate"
	"mothership/internal/tool/update/pull"
	"mothership/internal/tool/update/rebuild"
	"mothership/internal/tool/update/sweep"
)

// Pull pulls some of the site's repositories, verifies the control plane's checkout, and links the shared scripts.
func Pull(ctx context.Context, env local.Env, s site.Site, chosen []site.Repository, skip bool) ([]runlog.RepositoryResult, error) {
	results, err := pull.All(ctx, env, chosen, skip)
	if err != nil {
		return results, err
	}
	if err := Verify(env, s); err != nil {
		return results, err
	}
	return results, pull.Link(env, s)
}

// Refresh pulls, links and builds, and adds what happened to the result. A failed build is no error: it is stale.
func Refresh(ctx context.Context, env local.Env, s site.Site, result *runlog.Result) (err error) {
	result.ControlPlane = runlog.RefreshFailed
	pin, err := module.SitePin(env.Config, time.Now())
	if err != nil {
		return err
	}
	if pin != nil {
		return leavePinned(env, s, pin, result)
	}
	skip := os.Getenv(runlog.NoPullVariable) == "1" || result.Request != nil && result.Request.NoGitPull
	if result.Repositories, err = Pull(ctx, env, s, s.Repositories, skip); err != nil {
		return err
	}
	checkout, ok := env.ControlPlane(s)
	if !ok {
		result.ControlPlane = runlog.NotRefreshed
		env.Log.Infof("control plane: skipped, since site.json lists no repository %q", env.Settings.Update.Repository)
		return nil
	}
	if result.Components, err = build.All(ctx, env, checkout); err != nil {
		return err
	}
	result.ControlPlane = runlog.Refreshed
	if slices.ContainsFunc(result.Components, func(c runlog.ComponentResult) bool { return c.Action == runlog.BuildFailed }) {
		result.ControlPlane = runlog.Stale
	}
	return nil
}

// leavePinned is the refresh of a pinned site: it pulls and builds nothing.
func leavePinned(env local.Env, s site.Site, pin *module.Pin, result *runlog.Result) error {
	env.Log.Infof("nothing is pulled or built: the site is %s", pin)
	for _, r := range s.Repositories {
		result.Repositories = append(result.Repositories, runlog.RepositoryResult{Name: r.Name, Action: runlog.PullHeld, Reason: "the site is " + pin.String()})
	}
	if err := Verify(env, s); err != nil {
		return err
	}
	if err := pull.Link(env, s); err != nil {
		return err
	}
	result.ControlPlane = runlog.NotRefreshed
	return nil
}

// Verify refuses a control plane whose checkout is not a signed commit, if the settings name signing keys.
func Verify(env local.Env, s site.Site) error {
	checkout, ok := env.ControlPlane(s)
	if !ok {
		return nil
	}
	if err := repo.Verify(checkout); err != nil {
		return fmt.Errorf("repository %q: %w", checkout.Name, err)
	}
	return nil
}

// Prepare is the stages prepare and migrate. The refresh comes before any test, so that none can keep out its own fix.
func (r *Run) Prepare(ctx context.Context) error {
	s, err := r.enter(runlog.Prepare)
	if err != nil {
		r.Result.ControlPlane = runlog.RefreshFailed
		return err
	}
	r.rememberAddress(s)
	if err := Refresh(ctx, r.env, s, &r.Result); err != nil {
		return err
	}
	if s, err = r.enter(runlog.Migrate); err != nil {
		return err
	}
	applied, err := migrate.Current(r.env, s).Apply(ctx, r.env, r.Result.ID)
	for _, m := range applied {
		r.Result.Migrations = append(r.Result.Migrations, m.Name)
	}
	if err != nil {
		return err
	}
	return errors.Join(r.mark("control-plane", string(r.Result.ControlPlane)+"\n"), r.mark("prepared", ""))
}

// Rebuild is the stage rebuild.
func (r *Run) Rebuild(ctx context.Context) error {
	s, err := r.enter(runlog.Rebuild)
	if err != nil {
		return err
	}
	pin, err := module.SitePin(r.env.Config, time.Now())
	if err != nil {
		return err
	}
	if pin != nil {
		r.Result.Pinned = true
		r.Result.Rebuild = &runlog.RebuildResult{Action: runlog.RebuildSkipped, Reason: "the site is " + pin.String()}
		return r.mark("rebuilt", "")
	}
	result, err := rebuild.Run(ctx, r.env, s, rebuild.Options{
		ControlPlane: r.Result.ControlPlane, Force: r.Result.Request != nil && r.Result.Request.Force,
		Pulled: slices.ContainsFunc(r.Result.Repositories, func(pulled runlog.RepositoryResult) bool {
			return pulled.Name == r.env.Settings.Update.Repository && pulled.To != ""
		}),
	})
	if result.Action == runlog.RebuildRolledBack || result.Action == runlog.RebuildHeld {
		err = errors.Join(err, build.Withdraw(r.env)) // they are of the commit that failed
	}
	if r.Result.Rebuild = &result; err != nil {
		return err
	}
	return r.mark("rebuilt", "")
}

// Sweep is the stage sweep. jobs may be 0, for the number in the settings.
func (r *Run) Sweep(ctx context.Context, jobs int) error {
	s, err := r.enter(runlog.Sweep)
	if err != nil {
		return err
	}
	if jobs == 0 {
		jobs = int(r.env.Settings.Update.Jobs)
	}
	return sweep.Run(ctx, r.env, s, sweep.Options{Jobs: jobs, Timer: r.Timer}, &r.Result)
}
