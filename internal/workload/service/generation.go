package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"mothership/internal/component"
	"mothership/internal/engine"
	"mothership/internal/workload/attempt"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
)

// generation does one step of a module's update.
func (c Call) generation(ctx context.Context) (reply component.ServiceReply, err error) {
	var answer history.Reply
	var result engine.Result
	if c.Asked.Action == history.Prepare {
		err = c.withGraph(ctx, runner.Idle, func(t *runner.Topology, g engine.Graph) (err error) {
			result, answer.Changed, err = c.prepare(ctx, t, g)
			return err
		})
	} else {
		mode := runner.Lock
		if c.Asked.Action == history.Open { // the module's lock keeps further jobs away from its tests and scripts
			mode = runner.Idle
		}
		err = c.withApplied(ctx, mode, func(t *runner.Topology) (err error) {
			result, answer, err = c.step(ctx, t)
			return err
		})
	}
	if c.Asked.Quiet && err == nil && answer.Paused == "" {
		answer.Finished = c.withGraph(ctx, runner.Idle, func(t *runner.Topology, g engine.Graph) error { return c.finishQuietly(ctx, t, g) }) == nil
	}
	if len(result.Steps)+len(result.Deferred) > 0 {
		reply.Result = &result
	}
	reply.Detail, _ = json.Marshal(answer) // it is plain data
	return reply, err
}

func (c Call) step(ctx context.Context, t *runner.Topology) (result engine.Result, answer history.Reply, err error) {
	t.Claim(c.Module)
	switch asked := c.Asked; asked.Action {
	case history.Open:
		answer.Paused, err = c.open(ctx, t)
	case history.Snapshot:
		err = attempt.Snapshot(ctx, t, attempt.SnapshotOptions{Dependants: asked.Dependants, Resume: asked.Resume})
	case history.Restore:
		answer.Output, err = attempt.Restore(ctx, t, attempt.RestoreOptions{KeepData: asked.KeepData, StopAll: asked.StopAll})
	case history.Revert:
		result, answer.Data, err = attempt.Revert(ctx, t, c.Env.Settings.Podman.Settle.Duration)
	case history.Commit:
		err = attempt.Commit(ctx, t, asked.Number, asked.Keep)
	case history.Abort:
		err = attempt.Abort(ctx, t)
	case history.Stop:
		err = t.Stop(ctx, asked.Stopped)
	case history.Leave:
		err = attempt.Leave(ctx, t, asked.Stopped)
	case history.Start:
		if err = t.RequireHome(true); err == nil {
			result, err = t.Start(ctx)
		}
	case history.Restart:
		result, err = t.Restart(ctx, asked.Containers)
	default:
		err = fmt.Errorf("there is no action %q", asked.Action)
	}
	return result, answer, err
}

// open makes what runs the module's current generation, and says why the topology must be left alone, or "".
func (c Call) open(ctx context.Context, t *runner.Topology) (paused string, err error) {
	if err := attempt.Abort(ctx, t); err != nil {
		return "", err
	}
	t.Journal.Put(t.Record.Generation(c.Asked.Number))
	if err := t.Journal.Save(); err != nil {
		return "", err
	}
	if stopped := t.Record.RequireStarted(); stopped != nil {
		return stopped.Error(), nil //nolint:nilerr // it is a reason, and no failure
	}
	if t.Record.Paused {
		return fmt.Sprintf("its topology is paused, until you run 'mothership container resume %s'", t.Record.Name), nil
	}
	frozen, err := t.Frozen(ctx)
	if frozen != "" {
		return fmt.Sprintf("its container %s is frozen by 'podman pause'", frozen), nil
	}
	return "", err
}

var errNotQuiet = errors.New("the topology needs an update, or has something to report")

// finishQuietly plans, probes and commits a topology that has nothing to do. After any error, the usual steps follow and report it.
func (c Call) finishQuietly(ctx context.Context, t *runner.Topology, g engine.Graph) error {
	if t.Record.Paused || len(t.Record.Faults) > 0 {
		return errNotQuiet
	}
	options := c.options()
	if c.Asked.Follow {
		options.Images = runner.Following
	}
	r, err := t.Plan(ctx, g, options)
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
	return attempt.Commit(ctx, t, c.Asked.Number, c.Asked.Keep)
}

// prepare begins the attempt, and reports whether it changes the topology.
func (c Call) prepare(ctx context.Context, t *runner.Topology, g engine.Graph) (refusal engine.Result, changed bool, err error) {
	goal := attempt.Goal{Graph: g, Options: c.options()}
	if c.Asked.Follow {
		goal.Options.Images = runner.Following
	}
	if c.Asked.Back != nil && t.Record.Stopped != nil { // the module's lock keeps the watcher from starting it on today's data
		t.Record.Stopped, t.Record.Paused = nil, false
	}
	if back := c.Asked.Back; back != nil && t.Journal.Generation(back.To) != nil {
		if goal, err = attempt.Back(t, *back); err != nil {
			return refusal, false, err
		}
		goal.Options.Adopt, goal.Options.Consent = c.Adopt, c.Asked.Consent
	}
	if c.Asked.Back == nil { // an earlier generation has its images by id
		if err := c.host.CheckNeeds(ctx, c, t); err != nil {
			return refusal, false, err
		}
	}
	if _, refusal, err = attempt.Begin(ctx, t, goal); err != nil || !refusal.OK() {
		return refusal, false, err
	}
	a := t.Journal.Attempt
	if c.Asked.Changed && t.IsLocal() {
		// The checkout has moved on, so a container that mounted it comes back with its own generation's copy.
		if a.From.Graph, err = c.Asked.Before.Mount(a.From.Graph); err != nil {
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
