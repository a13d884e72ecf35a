package podman

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"mothership/internal/component"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/attempt"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/engine"
	"mothership/internal/workload/history"
)

// generation does one step of a module's update.
func (c moduleCall) generation(ctx context.Context) (reply component.ServiceReply, err error) {
	var answer history.Reply
	var result engine.Result
	if c.detail.Action == history.Prepare {
		err = c.withGraph(ctx, driver.OpenIdle, func(t *driver.Topology, g engine.Graph) (err error) {
			result, answer.Changed, err = c.prepare(ctx, t, g)
			return err
		})
	} else {
		open := opener(driver.Open)
		if c.detail.Action == history.Open { // the module's lock keeps further jobs away from its tests and scripts
			open = driver.OpenIdle
		}
		err = c.withApplied(ctx, open, func(t *driver.Topology) (err error) {
			result, answer, err = c.step(ctx, t)
			return err
		})
	}
	if c.detail.Quiet && err == nil && answer.Paused == "" {
		answer.Finished = c.withGraph(ctx, driver.OpenIdle, func(t *driver.Topology, g engine.Graph) error { return c.finishQuietly(ctx, t, g) }) == nil
	}
	if len(result.Steps)+len(result.Deferred) > 0 {
		reply.Result = &result
	}
	reply.Detail, _ = json.Marshal(answer) // it is plain data
	return reply, err
}

func (c moduleCall) step(ctx context.Context, t *driver.Topology) (result engine.Result, answer history.Reply, err error) {
	t.Claim(c.Module)
	switch asked := c.detail; asked.Action {
	case history.Open:
		answer.Paused, err = c.open(ctx, t)
	case history.Snapshot:
		err = attempt.Snapshot(ctx, t, attempt.SnapshotOptions{Dependants: asked.Dependants, Resume: asked.Resume})
	case history.Restore:
		answer.Output, err = attempt.Restore(ctx, t, attempt.RestoreOptions{KeepData: asked.KeepData, StopAll: asked.StopAll})
	case history.Revert:
		result, answer.Data, err = attempt.Revert(ctx, t, c.env.Settings.Podman.Settle.Duration)
	case history.Commit:
		err = attempt.Commit(ctx, t, asked.Number, asked.Keep)
	case history.Abort:
		err = attempt.Abort(ctx, t)
	case history.Stop:
		err = rollout.Stop(ctx, t, asked.Stopped)
	case history.Start:
		result, err = rollout.Start(ctx, t)
	case history.Restart:
		result, err = rollout.Restart(ctx, t, asked.Containers)
	default:
		err = fmt.Errorf("there is no action %q", asked.Action)
	}
	return result, answer, err
}

// open makes what runs the module's current generation, and says why the topology must be left alone, or "".
func (c moduleCall) open(ctx context.Context, t *driver.Topology) (paused string, err error) {
	if err := attempt.Abort(ctx, t); err != nil {
		return "", err
	}
	t.Journal.Put(t.Record.Generation(c.detail.Number))
	if err := t.Journal.Save(); err != nil {
		return "", err
	}
	if stopped := t.Record.RequireStarted(); stopped != nil {
		return stopped.Error(), nil //nolint:nilerr // it is a reason, and no failure
	}
	if t.Record.Paused {
		return fmt.Sprintf("its topology is paused, until you run 'mothership container resume %s'", t.Record.Name), nil
	}
	own, err := t.Own(ctx)
	if i := slices.IndexFunc(own, func(container api.Container) bool { return container.State == "paused" }); i >= 0 {
		return fmt.Sprintf("its container %s is frozen by 'podman pause'", own[i].Name()), nil
	}
	return "", err
}

var errNotQuiet = errors.New("the topology needs an update, or has something to report")

// finishQuietly plans, probes and commits a topology that has nothing to do. After any error, the usual steps follow and report it.
func (c moduleCall) finishQuietly(ctx context.Context, t *driver.Topology, g engine.Graph) error {
	if t.Record.Paused || len(t.Record.Faults) > 0 {
		return errNotQuiet
	}
	options := c.options()
	if c.detail.Follow {
		options.Images = rollout.Following
	}
	r, err := rollout.New(ctx, t, g, options)
	if err != nil {
		return err
	}
	if !r.IsIdle() {
		return errors.Join(errNotQuiet, t.Journal.Save()) // for the images that were pulled
	}
	result, err := r.Run(ctx)
	if err != nil || !result.OK() || len(result.Steps)+len(result.Warnings)+len(result.Deferred) > 0 {
		return errors.Join(errNotQuiet, err)
	}
	return attempt.Commit(ctx, t, c.detail.Number, c.detail.Keep)
}

// prepare begins the attempt, and reports whether it changes the topology.
func (c moduleCall) prepare(ctx context.Context, t *driver.Topology, g engine.Graph) (refusal engine.Result, changed bool, err error) {
	goal := attempt.Goal{Graph: g, Options: c.options()}
	if c.detail.Follow {
		goal.Options.Images = rollout.Following
	}
	if c.detail.Back != nil && t.Record.Stopped != nil { // the module's lock keeps the watcher from starting it on today's data
		t.Record.Stopped, t.Record.Paused = nil, false
	}
	if back := c.detail.Back; back != nil && t.Journal.Generation(back.To) != nil {
		if goal, err = attempt.Back(t, *back); err != nil {
			return refusal, false, err
		}
		goal.Options.Adopt, goal.Options.Consent = c.Adopt, c.detail.Consent
	}
	if c.detail.Back == nil { // an earlier generation has its images by id
		if err := c.checkNeeds(ctx, t); err != nil {
			return refusal, false, err
		}
	}
	if _, refusal, err = attempt.Begin(ctx, t, goal); err != nil || !refusal.OK() {
		return refusal, false, err
	}
	a := t.Journal.Attempt
	if c.detail.Changed && t.Client.Local {
		// The checkout has moved on, so a container that mounted it comes back with its own generation's copy.
		if a.From.Graph, err = c.detail.Before.Mount(a.From.Graph); err != nil {
			return refusal, false, err
		}
		if t.Journal.Generation(a.From.Number) != nil {
			t.Journal.Put(a.From)
		}
		err = t.ProtectImages(ctx)
	}
	// A record that was lost is written now, since each later step looks for it.
	return engine.Result{Deferred: refusal.Deferred}, a.Changed || a.Load != nil, errors.Join(err, t.Save())
}
