// Package attempt takes a topology from one generation to another, with its data.
//
// An attempt is Begin, Snapshot and Apply, and ends in Commit, or in Restore and Revert. A module's update makes each call in a
// process of its own, with its scripts and tests in between. All that a later call needs is in the journal, so each call may also
// follow a kill, and may be repeated.
package attempt

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A Goal is what an attempt is to reach.
type Goal struct {
	Graph   engine.Graph
	Options runner.Options
	// Load is the data that a rollback brings back, or nil.
	Load *history.Load
	// Generation is the earlier generation that Graph is of, or nil.
	Generation *history.Generation
}

// ErrNone means that no attempt is under way.
var ErrNone = errors.New("it has no update under way")

// Begin pulls and checks, and stops nothing. Steps that would fail come back as a result that is not OK; no attempt has begun then.
func Begin(ctx context.Context, t *runner.Topology, goal Goal) (r runner.Rollout, refusal engine.Result, err error) {
	from := t.Record.Generation(t.Journal.Current)
	if r, err = plan(ctx, t, goal); err != nil {
		return nil, refusal, err
	}
	refusal = r.Check(ctx)
	if !refusal.OK() {
		return r, refusal, t.Journal.Save() // for the images that were pulled
	}
	return r, refusal, begin(ctx, t, r, goal, from)
}

func plan(ctx context.Context, t *runner.Topology, goal Goal) (runner.Rollout, error) {
	if goal.Generation != nil {
		setCarried(t.Record, goal.Generation.Carried)
	}
	return t.Plan(ctx, goal.Graph, goal.Options)
}

func begin(ctx context.Context, t *runner.Topology, r runner.Rollout, goal Goal, from history.Generation) error {
	a := &history.Attempt{From: from, Changed: r.Changes(), Adopt: goal.Options.Adopt, Load: goal.Load, Containers: map[string]string{}}
	if goal.Generation != nil {
		a.Number, a.Carried = goal.Generation.Number, goal.Generation.Carried
	}
	if len(r.Moves()) > 0 {
		a.Load = &history.Load{Into: r.Moves()}
	}
	if err := r.Pin(ctx, a); err != nil {
		return err
	}
	t.Journal.Attempt = a
	return t.Journal.Save()
}

// setCarried gives containers the volumes that they had in a generation.
func setCarried(r *store.Record, carried map[string]map[string]string) {
	for name, volumes := range carried {
		r.Containers[name] = store.Container{ID: r.Containers[name].ID, Carried: maps.Clone(volumes)}
	}
}

// Apply starts the new generation. If it fails after a snapshot, the containers stay down for Restore.
func Apply(ctx context.Context, t *runner.Topology, options runner.Options) (engine.Result, error) {
	a := t.Journal.Attempt
	if a == nil {
		return engine.Result{}, ErrNone
	}
	if a.Trial.IsZero() && (a.Changed || a.Snapshot != "") {
		a.Trial, a.Exposed = time.Now(), true
		if err := t.Journal.Save(); err != nil {
			return engine.Result{}, err
		}
	}
	setCarried(t.Record, a.Carried)
	options.Adopt, options.Unguarded, options.Refill, options.LeaveDown = a.Adopt, true, a.Fresh, a.Snapshot != ""
	options.Pull, options.Images = false, runner.AsTagged // the images are pinned
	result, err := t.Apply(ctx, a.Graph, options)
	result.Notes = slices.DeleteFunc(result.Notes, func(note string) bool { return a.Guarded && note == runner.PausedNote(t.Record.Name) })
	if err == nil && runner.Reached(result) {
		a.Reached = !a.Trial.IsZero()
		err = unguard(t)
	}
	return result, err
}

// guard pauses the topology while its data is half written. The watcher of the last release knows no other sign.
func guard(t *runner.Topology) error {
	a := t.Journal.Attempt
	a.HalfWritten, a.Guarded = true, a.Guarded || !t.Record.Paused
	if err := t.Journal.Save(); err != nil {
		return err
	}
	t.Record.Paused = true
	return t.Record.Save()
}

func unguard(t *runner.Topology) error {
	a := t.Journal.Attempt
	a.HalfWritten = false
	if err := t.Journal.Save(); err != nil {
		return err
	}
	if a.Guarded {
		t.Record.Paused = false
	}
	return t.Record.Save()
}

// Commit makes what runs now the generation with a number, and keeps only the listed generations. It needs no attempt.
func Commit(ctx context.Context, t *runner.Topology, number int, keep []int) error {
	j, a := t.Journal, t.Journal.Attempt
	j.Put(t.Record.Generation(number))
	if a == nil {
		return tidy(ctx, t, keep)
	}
	if snapshot := j.Copy(a.Snapshot); snapshot != nil {
		for i, place := range snapshot.Places {
			if place.Why != "" { // it counted as the app's alone only for this attempt, which overwrote it
				snapshot.Places[i].Care = topology.Shared
			}
		}
	}
	if err := adoptLoaded(ctx, t, a.Load); err != nil {
		return err
	}
	if err := end(ctx, t); err != nil {
		return err
	}
	return tidy(ctx, t, keep)
}

// adoptLoaded follows a rollback that has brought data back. The generated secrets go with that data,
// and a copy that is live again holds nothing that exists nowhere else.
func adoptLoaded(ctx context.Context, t *runner.Topology, load *history.Load) error {
	if load == nil || t.Journal.Copy(load.Copy) == nil {
		return nil
	}
	if loaded := t.Journal.Copy(load.Copy); len(load.Into) == len(loaded.Places) {
		loaded.Aside = false
	}
	return t.RestoreGenerated(ctx, t.SecretValue)
}

// Abort ends an attempt whose graph never ran, or whose update is no longer on record. It restores no data that it need not.
func Abort(ctx context.Context, t *runner.Topology) error {
	a := t.Journal.Attempt
	if a == nil {
		return nil
	}
	if a.HalfWritten {
		if _, err := Restore(ctx, t, RestoreOptions{}); err != nil {
			return err
		}
		_, _, err := Revert(ctx, t, 0)
		return err
	}
	var err error
	if a.Stopped && t.Record.Exists() && !t.Record.Paused {
		err = t.StartRecorded(ctx)
	}
	return errors.Join(err, end(ctx, t))
}

// end takes the attempt off the record, and starts the dependants that it stopped.
func end(ctx context.Context, t *runner.Topology) error {
	dependants := t.Journal.Attempt.Dependants
	if err := unguard(t); err != nil {
		return err
	}
	t.Journal.Attempt = nil
	if err := t.Journal.Save(); err != nil {
		return err
	}
	for _, name := range slices.Backward(dependants) {
		if err := withOther(ctx, t, name, runner.Lock, func(other *runner.Topology) error { return other.StartRecorded(ctx) }); err != nil {
			t.Env.Log.Warnf("topology %s is left to the watcher: %s", name, err)
		}
	}
	return nil
}

// withOther works on a dependant, unless that is gone. One that is paused keeps its containers as they are, and only its requests wait.
func withOther(ctx context.Context, t *runner.Topology, name string, mode runner.Mode, do func(*runner.Topology) error) error {
	other, err := t.Open(ctx, name, mode)
	if err != nil {
		return err
	}
	defer other.Close()
	if other.Record.Paused && t.Journal.Attempt.MayRewind() {
		other.HoldRequests(ctx)
	}
	if !other.Record.Exists() || other.Record.Paused {
		return nil
	}
	return errors.Join(do(other), other.Record.Save())
}
