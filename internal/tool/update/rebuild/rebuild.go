// Package rebuild is the step of a run that switches the host to the pulled commit.
//
// A system stays only if nothing fails under it that worked before. One that was left is held until it changes.
package rebuild

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/repo"
	"mothership/internal/site/runlog"
	"mothership/internal/tool/update/nix"
)

// Options are what the run knows.
type Options struct {
	ControlPlane runlog.ControlPlane
	// Pulled says that the checkout was just brought to the tip of its branch.
	Pulled bool
	// Force tries a system that is held.
	Force bool
}

type rebuild struct {
	env      local.Env
	machine  machine
	checkout site.Repository
	state    state
	result   runlog.RebuildResult
}

// Run builds the host's flake with the control plane's commit, and switches to it. With an error, the result says what runs now.
func Run(ctx context.Context, env local.Env, s site.Site, options Options) (runlog.RebuildResult, error) {
	r := rebuild{env: env, machine: newMachine(env.Settings.Update), result: runlog.RebuildResult{Action: runlog.RebuildSkipped}}
	var listed bool
	switch r.checkout, listed = env.ControlPlane(s); {
	case env.Settings.Update.Flake == "":
		r.result.Reason = "the settings name no flake"
	case !listed:
		r.result.Reason = fmt.Sprintf("site.json lists no repository %q", env.Settings.Update.Repository)
	case options.ControlPlane == runlog.Stale:
		r.result.Reason = "the control plane is stale, so the system would not build"
	case !r.machine.maySwitch():
		r.result.Reason = "only root can switch the system: 'mothership update' starts the unit, which does"
	default:
		r.result.Action = runlog.RebuildFailed
		err := r.run(ctx, options)
		if err != nil {
			r.result.Reason = err.Error()
		}
		r.result.System, r.result.RebootRequired = r.machine.running(), r.machine.rebootDue()
		return r.result, err
	}
	return r.result, nil
}

func (r *rebuild) run(ctx context.Context, options Options) (err error) {
	if r.result.Commit, err = repo.TrustedHead(r.checkout); err != nil {
		return err
	}
	if locked := r.machine.lockedCommit(); !options.Pulled && locked != "" && !repo.Contains(r.checkout, locked) {
		r.result.Action = runlog.RebuildSkipped
		r.result.Reason = fmt.Sprintf("the system is at commit %s, which the checkout lacks, and nothing was pulled", repo.Short(locked))
		return nil
	}
	if r.state, err = r.machine.open(r.checkout.Path); err != nil {
		return err
	}
	if err := r.machine.needSpace("/nix/store", r.machine.StoreFreeMB); err != nil {
		return err
	}
	source := nix.Commit(r.checkout.Path, r.result.Commit)
	r.env.Log.Infof("building %s with commit %s", r.machine.Flake, repo.Short(r.result.Commit))
	built, err := r.machine.build(ctx, source)
	switch {
	case err != nil:
	case built == r.state.Held && built != r.machine.running() && !options.Force:
		r.result.Action = runlog.RebuildHeld
		r.result.Reason = "this system was rolled back before; it is tried again when it changes, or with 'mothership update --force'"
		return nil
	case built == r.machine.running() && built == r.machine.resolve(profile) && r.state.Trial == nil:
		r.result.Action = runlog.RebuildCurrent
	default:
		err = r.try(ctx, source, built)
	}
	if err != nil || r.machine.lockedCommit() == r.result.Commit {
		return err
	}
	if err := r.machine.lock(ctx, source); err != nil {
		r.result.Warning = "a manual nixos-rebuild would go back to an older commit, since flake.lock was not written: " + err.Error()
	}
	return nil
}

// try switches, and judges the new system against the one before.
func (r *rebuild) try(ctx context.Context, source, built string) error {
	if err := r.machine.needSpace("/boot", r.machine.BootFreeMB); err != nil {
		return err
	}
	// After a run that was killed on a new system, the one to measure against is still the one before that.
	if r.state.Trial == nil || r.state.Trial.To != r.machine.running() {
		r.state.Trial = &trial{From: r.machine.running(), Failing: r.smoke(ctx), FailedUnits: r.machine.failedUnits(ctx)}
	}
	before := r.state.Trial
	before.To = built
	if err := errors.Join(context.Cause(ctx), r.machine.save(r.state)); err != nil {
		return err
	}
	var err error
	if r.result.Packages, err = r.machine.changes(ctx, before.From, built); err != nil {
		r.env.Log.Warnf("the changed packages are not known: %s", err)
	}
	r.env.Log.Infof("switching to %s", built)
	action := runlog.RebuildSwitched
	// A switch goes on in a unit of its own when nixos-rebuild is ended, and holds the lock that going back needs.
	out, err := r.machine.nixosRebuild(context.WithoutCancel(ctx), "switch", source)
	switch said := out.Stdout + out.Stderr; {
	case err != nil && strings.Contains(said, "Pre-switch check 'switchInhibitors' failed"):
		action, r.result.Reason = runlog.RebuildStaged, "the new system cannot be switched to while this one runs"
		_, err = r.machine.nixosRebuild(ctx, "boot", source)
	case err == nil || failedHarmlessly(said, before.FailedUnits):
		err = r.gate(ctx, before.Failing)
	}
	if err != nil {
		return r.leave(ctx, before, err)
	}
	r.result.Action = action
	return r.machine.save(state{})
}

// leave goes back to the system before the trial, even if the run is being stopped.
func (r *rebuild) leave(ctx context.Context, before *trial, cause error) error {
	r.env.Log.Warnf("switching back to %s: %s", before.From, cause)
	if err := r.machine.goBack(context.WithoutCancel(ctx), before); err != nil {
		r.result.Action = runlog.RebuildStranded
		return fmt.Errorf("%w; switching back failed too: %w", cause, err)
	}
	r.result.Action = runlog.RebuildRolledBack
	var next state
	if ctx.Err() == nil { // a stopped run is no verdict on the system
		next.Held = before.To
	}
	return errors.Join(cause, r.machine.save(next))
}
