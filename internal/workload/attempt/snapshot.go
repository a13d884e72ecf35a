package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// SnapshotOptions steer the snapshot of an attempt.
type SnapshotOptions struct {
	// Dependants are other topologies whose containers write through this one, in the order in which they are stopped.
	Dependants []string
	// Resume starts the old containers again, for scripts that run before Apply.
	Resume bool
}

// Snapshot copies the data while the app runs, stops the writers, and copies what changed. The writers then stay down for Apply.
// It also puts the attempt's Load in place. A topology without data is left running.
func Snapshot(ctx context.Context, t *runner.Topology, options SnapshotOptions) error {
	a := t.Journal.Attempt
	if a == nil {
		return ErrNone
	}
	places, err := placesOf(ctx, t)
	if err != nil {
		return err
	}
	copied := slices.DeleteFunc(slices.Clone(places), func(p history.Place) bool { return p.Care == topology.Untouched })
	a.Restoration.Left = slices.DeleteFunc(slices.Clone(places), func(p history.Place) bool { return p.Care != topology.Untouched })
	if len(copied) == 0 && a.Load == nil {
		return t.Journal.Save()
	}
	w, err := openWorkbench(ctx, t, copied, places, a.Load != nil)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.snapshot(ctx, places, options); err != nil || !a.Stopped {
		return cmp.Or(err, t.Journal.Save())
	}
	if a.Load != nil {
		return w.load(ctx)
	}
	if options.Resume {
		return t.StartRecorded(ctx)
	}
	return nil
}

// placesOf lists what the recorded graph writes, and what the Load overwrites. It makes the volumes that the Load fills.
func placesOf(ctx context.Context, t *runner.Topology) ([]history.Place, error) {
	a := t.Journal.Attempt
	places, err := t.Places(ctx, a.Graph)
	if err != nil || a.Load == nil {
		return places, err
	}
	for target, source := range a.Load.Into {
		untouched := func(p history.Place) bool { return p.Source == target && p.Care == topology.Untouched }
		// A backup also has what gets no snapshot. What others write to has been left out of its copy.
		if i := slices.IndexFunc(places, untouched); i >= 0 && a.Load.Copy != "" && a.Load.Copy != history.RestoreCopy {
			return nil, fmt.Errorf("%s is not overwritten, since %s: name the others with --only, or pass --keep-data", places[i], places[i].Why)
		}
		// Whatever is overwritten must be in the snapshot, and so must what is carried over.
		for _, needed := range []string{target, source} {
			if i := slices.IndexFunc(places, func(p history.Place) bool { return p.Source == needed }); i >= 0 {
				places[i].Care = topology.Own
			} else {
				places = append(places, history.Place{Source: needed, Care: topology.Own})
			}
		}
	}
	if err := guard(t); err != nil { // no container may start on a volume that is still empty
		return nil, err
	}
	filled := slices.DeleteFunc(slices.Clone(a.Fresh), func(name string) bool { return a.Load.Into[name] == "" })
	return places, errors.Join(t.EnsureVolumes(ctx, a.Graph, filled), t.Record.Save())
}

func (w *workbench) snapshot(ctx context.Context, places []history.Place, options SnapshotOptions) (err error) {
	a := w.Journal.Attempt
	if load := a.Load; load != nil && load.Copy != "" && w.Journal.Copy(load.Copy) == nil {
		return fmt.Errorf("the snapshot %s has been deleted from %s", load.Copy, w.Journal.Store)
	}
	c, err := w.newCopy(ctx, places)
	if c == nil {
		return err
	}
	defer func() {
		if a.Snapshot == "" {
			c.giveUp(ctx)
		}
	}()
	if err = cmp.Or(err, c.checkRoom(ctx)); err != nil {
		return err
	}
	if err := c.precopy(ctx); err != nil || len(c.Places) == 0 {
		a.Restoration.Left = c.Missing
		return err
	}
	if err := stopWriters(ctx, w.Topology, c.Places, options.Dependants); err != nil {
		return err
	}
	c.Generation, c.Aside = a.From.Number, displacesData(a)
	if err := c.finish(ctx); err != nil {
		return err
	}
	a.Snapshot, a.Exposed, a.Restoration.Left = c.ID, options.Resume || a.Load != nil, c.Missing
	return w.Journal.Save()
}

// displacesData reports whether the attempt's Load overwrites data, which then exists only in the snapshot.
func displacesData(a *history.Attempt) bool {
	if a.Load == nil {
		return false
	}
	existed := func(target string) bool { return !slices.Contains(a.Fresh, target) }
	return a.Load.Copy != "" || slices.ContainsFunc(slices.Collect(maps.Keys(a.Load.Into)), existed)
}

// stopWriters puts the stop on record first, so that whoever finds the attempt starts the containers again.
func stopWriters(ctx context.Context, t *runner.Topology, places []history.Place, dependants []string) error {
	a := t.Journal.Attempt
	a.Stopped, a.Dependants = true, dependants
	if err := t.Journal.Save(); err != nil {
		return err
	}
	writes, err := store.Writers(places, a.From)
	if err != nil {
		return err
	}
	if err := stopDependants(ctx, t); err != nil {
		return err
	}
	return t.Halt(ctx, runner.Choice{Named: writes})
}

func stopDependants(ctx context.Context, t *runner.Topology) error {
	for _, name := range t.Journal.Attempt.Dependants {
		err := withOther(ctx, t, name, runner.Idle, func(other *runner.Topology) error { return other.Halt(ctx, runner.Choice{All: true}) })
		if err != nil {
			return fmt.Errorf("stop topology %s, which depends on it: %w", name, err)
		}
	}
	return nil
}

// load fills places from a copy. The snapshot holds what it overwrites.
func (w *workbench) load(ctx context.Context) error {
	a := w.Journal.Attempt
	from := w.Journal.Copy(cmp.Or(a.Load.Copy, a.Snapshot))
	for _, target := range slices.Sorted(maps.Keys(a.Load.Into)) {
		mount, exists := w.mounts[target]
		if !exists {
			return fmt.Errorf("%s does not exist", history.Place{Source: target})
		}
		if err := w.Restore(ctx, from.ID, history.Place{Source: a.Load.Into[target]}, mount); err != nil {
			return err
		}
	}
	return nil
}
