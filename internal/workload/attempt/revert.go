package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// RestoreOptions steer the first half of going back.
type RestoreOptions struct {
	// KeepData leaves the data as it is, since the old release has gone on serving.
	KeepData bool
	// StopAll stops every container, for a provider that restores a snapshot of its own.
	StopAll bool
}

// Restore stops the new generation, sets the data aside as that left it, and puts the snapshot back.
// It returns the last lines of the containers that were new. After an error the data may be half restored: Restore must then be
// called again, and until then nothing starts the containers.
func Restore(ctx context.Context, t *runner.Topology, options RestoreOptions) (output map[string][]string, err error) {
	a := t.Journal.Attempt
	if a == nil || a.Restored {
		return map[string][]string{}, nil
	}
	own := ownPlaces(t, options)
	if output, err = t.NewOutput(ctx); err != nil {
		return nil, err
	}
	if len(output) > 0 {
		t.Journal.Output = output
	}
	a.Reverting = true
	if len(own) > 0 {
		err = guard(t)
	}
	if err = cmp.Or(err, t.Journal.Save()); err != nil {
		return output, err
	}
	if err := stopNew(ctx, t, own, options.StopAll); err != nil {
		return output, err
	}
	if topology.Publishes(a.Graph, a.From.Graph) && a.Restoration.OpenUntil.IsZero() {
		a.Restoration.OpenUntil = time.Now()
	}
	if len(own) > 0 {
		if err := putBack(ctx, t, own); err != nil {
			return output, err
		}
	}
	a.Restored = true
	return output, t.Journal.Save()
}

// ownPlaces lists what is restored unasked: only data that is the app's alone, from the snapshot that this attempt took.
func ownPlaces(t *runner.Topology, options RestoreOptions) (own []history.Place) {
	a := t.Journal.Attempt

	snapshot := t.Journal.Copy(a.Snapshot)
	if snapshot == nil || !a.Exposed || options.KeepData && !a.HalfWritten {
		return nil
	}
	a.Restoration.Left = slices.Clone(snapshot.Missing)
	for _, place := range snapshot.Places {
		if place.Care == topology.Own {
			own = append(own, place)
		} else {
			a.Restoration.Left = append(a.Restoration.Left, place)
		}
	}
	return own
}

// stopNew stops the containers that the attempt made, and all that can write to the data that comes back.
func stopNew(ctx context.Context, t *runner.Topology, places []history.Place, all bool) error {
	a := t.Journal.Attempt
	now := t.Record.Generation(0)
	writes, err := store.Writers(places, a.From, now, history.Generation{Graph: a.Graph, Carried: now.Carried})
	if err != nil {
		return err
	}
	if len(places) > 0 { // after a kill, the watcher has started them again
		if err := stopDependants(ctx, t); err != nil {
			return err
		}
	}
	return t.Halt(ctx, runner.Choice{All: all, New: true, Named: writes})
}

// putBack overwrites nothing until the data is set aside. If that fails, or the snapshot is gone, the data stays as it is.
func putBack(ctx context.Context, t *runner.Topology, own []history.Place) error {
	a := t.Journal.Attempt
	displaced := slices.Clone(own)
	for _, name := range a.Fresh {
		if !slices.Contains(history.Sources(displaced), name) {
			displaced = append(displaced, history.Place{Source: name, Care: topology.Own})
		}
	}
	w, err := openWorkbench(ctx, t, displaced, append(slices.Clone(own), a.Restoration.Left...), true)
	if err != nil {
		return giveUpRestore(ctx, t, err)
	}
	defer w.Close()
	if t.Journal.Copy(a.Snapshot) == nil {
		a.Restoration.Failure = "its snapshot has been deleted from " + t.Journal.Store
		return nil
	}
	if err := w.setAside(ctx, displaced); err != nil {
		return giveUpRestore(ctx, t, err)
	}
	a.Restoration.At, a.Restoration.Restored = t.Journal.Copy(a.Snapshot).At, nil
	for _, place := range own {
		mount, exists := w.mounts[place.Source]
		if !exists {
			a.Restoration.Failure = fmt.Sprintf("%s has vanished", place)
			continue
		}
		if err := w.Restore(ctx, a.Snapshot, place, mount); err != nil {
			return fmt.Errorf("the data is half restored, and the containers stay down until that is finished: %w", err)
		}
		if !slices.Contains(a.Fresh, place.Source) {
			a.Restoration.Restored = append(a.Restoration.Restored, place)
		}
	}
	return nil
}

// giveUpRestore lets the rollback go on without the data, as long as none of it has been overwritten.
// It waits for a runtime that is away, since the old release would start on the new data once that is back.
func giveUpRestore(ctx context.Context, t *runner.Topology, cause error) error {
	a, reason := t.Journal.Attempt, engine.FaultOf(cause).Reason
	if a.SetAside || a.Load != nil || reason == runner.Unreachable || reason == runner.NodeLost {
		return cause
	}
	// A copier whose connection breaks cannot say why.
	if _, err := t.Volumes(ctx); engine.FaultOf(err).Reason == runner.Unreachable {
		return errors.Join(err, cause)
	}
	a.Restoration.Failure = fmt.Sprintf("what it would overwrite could not be set aside (%s)", cause)
	return nil
}

// setAside copies the data as the new generation left it. A copy that holds nothing new is not kept.
func (w *workbench) setAside(ctx context.Context, places []history.Place) error {
	a := w.Journal.Attempt
	if a.SetAside {
		return nil
	}
	c, err := w.newCopy(ctx, places)
	if c == nil {
		return err
	}
	c.Aside = true
	if err = cmp.Or(err, c.finish(ctx)); err != nil {
		c.giveUp(ctx)
		return err
	}
	if c.fresh == 0 {
		w.Journal.Drop(c.ID)
	} else {
		a.Restoration.Aside, a.Restoration.AsidePath = c.ID, path.Join(w.Journal.Store, c.ID)
	}
	a.SetAside = true
	if err := w.Journal.Save(); err != nil {
		a.SetAside = false
		return err
	}
	return nil
}

// Revert starts the previous generation, lets it settle, and ends the attempt. It follows Restore.
func Revert(ctx context.Context, t *runner.Topology, settle time.Duration) (result engine.Result, data history.Restoration, err error) {
	a := t.Journal.Attempt
	if a == nil {
		return result, data, nil
	}
	data, data.Topology, data.Snapshot = a.Restoration, t.Record.Name, a.Snapshot
	if !a.Exposed {
		data.Left = nil
	}
	recordFrom(t)
	if err := unguard(t); err != nil {
		return result, data, err
	}
	options := runner.Options{Options: topology.Options{Settle: settle}, SettleAll: true, Unguarded: true, LeaveDown: true, Back: true}
	if result, err = t.Apply(ctx, a.From.Graph, options); err != nil {
		return result, data, err
	}
	result.RolledBack, result.Notes = false, nil
	removeFresh(ctx, t)
	if snapshot := t.Journal.Copy(a.Snapshot); snapshot != nil {
		// Data that is not live again exists only here, and the next snapshot must not take its place.
		snapshot.Aside = data.Failure != "" || slices.ContainsFunc(data.Left, func(p history.Place) bool { return snapshot.Has(p.Source) })
		data.Kept = data.Failure != ""
	}
	if err := end(ctx, t); err != nil {
		return result, data, err
	}
	if t.Journal.Retain(t.Journal.Numbers()) && tidyStore(ctx, t) != nil {
		t.Env.Log.For(t.Record.Name).Warnf("an old snapshot remains until the next update")
	}
	return result, data, t.Journal.Save()
}

// recordFrom makes the previous generation the recorded one again, so that no failure and no watcher starts the new one.
func recordFrom(t *runner.Topology) {
	a, r := t.Journal.Attempt, t.Record
	r.Graph = a.From.Graph
	for name, c := range r.Containers {
		r.Containers[name] = store.Container{ID: c.ID}
	}
	setCarried(r, a.From.Carried)
	written, _ := store.Written(a.From) // the graph has been applied
	used := slices.Concat(slices.Collect(maps.Values(written))...)
	for _, name := range a.Fresh {
		if _, known := r.Volumes[name]; !slices.Contains(used, name) {
			delete(r.Volumes, name)
		} else if !known {
			r.Volumes[name] = store.Volume{} // it had vanished, and is still missing
		}
	}
}

// removeFresh removes the volumes that only the failed generation had, once their data is set aside.
// The next try then finds them new again, and does not start on what this try left.
func removeFresh(ctx context.Context, t *runner.Topology) {
	a := t.Journal.Attempt
	for _, name := range a.Fresh {
		if _, kept := t.Record.Volumes[name]; !kept && (a.SetAside || !a.Exposed) {
			if err := t.RemoveVolume(ctx, name); err != nil {
				t.Env.Log.For(t.Record.Name).Warnf("volume %s remains: %s", name, err)
			}
		}
	}
}
