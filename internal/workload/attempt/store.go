package attempt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"mothership/internal/backup"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
)

// A workbench is the copier, with some places mounted.
type workbench struct {
	*runner.Topology
	*copier.Session
	mounts map[string]copier.Mount // by source
	free   int64
	// ids are the copies in the store. A journal that was put back from a backup does not know them all.
	ids  []string
	lock *engine.Lock
}

func (w *workbench) Close() {
	w.Session.Close()
	w.lock.Release()
}

// openWorkbench starts the copier, and brings the store and the journal in line. See runner.Data for places and all.
func openWorkbench(ctx context.Context, t *runner.Topology, places, all []history.Place, writable bool) (*workbench, error) {
	lock, err := t.OpenStore(ctx)
	if err != nil {
		return nil, err
	}
	w := &workbench{Topology: t, lock: lock}
	w.mounts, err = t.Mounts(ctx, t.Journal.Store, places, all)
	for source, mount := range w.mounts {
		mount.Writable = writable
		w.mounts[source] = mount
	}
	if err == nil {
		w.Session, err = t.StartCopier(ctx, slices.Collect(maps.Values(w.mounts)))
	}
	if err != nil {
		lock.Release()
		return nil, err
	}
	if err := w.tidy(ctx); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// tidy deletes the copies that the journal has given up, and takes those out of the journal that someone has deleted.
func (w *workbench) tidy(ctx context.Context) error {
	j := w.Journal
	state, err := w.Tidy(ctx, j.Doomed)
	if err != nil {
		return err
	}
	j.Copies = slices.DeleteFunc(j.Copies, func(c history.Copy) bool { return !slices.Contains(state.Copies, c.ID) })
	j.Doomed = nil
	w.ids = state.Copies
	if state.Used >= 0 || len(j.Copies) == 0 {
		j.StoreBytes = max(state.Used, 0)
	}
	w.free = state.Free
	return nil
}

// tidy drops the generations that are not to be kept, with their snapshots, secrets and images.
// What cannot be removed now is no failure: it goes the next time.
func tidy(ctx context.Context, t *runner.Topology, keep []int) error {
	j, generations := t.Journal, len(t.Journal.Generations)
	dropped := j.Retain(keep)
	if err := j.Save(); err != nil {
		return err
	}
	err := t.TidyImages(ctx)
	if len(j.Generations) < generations {
		err = errors.Join(err, t.TidySecrets(ctx))
	}
	if dropped {
		err = errors.Join(err, tidyStore(ctx, t))
	}
	if err != nil {
		t.Env.Log.For(j.Name).Warnf("old generations are not all removed yet: %s", err)
	}
	return j.Save()
}

func tidyStore(ctx context.Context, t *runner.Topology) error {
	w, err := openWorkbench(ctx, t, nil, nil, false)
	if err != nil {
		return err
	}
	w.Close()
	return nil
}

// Discard deletes a copy that was set aside.
func Discard(ctx context.Context, t *runner.Topology, id string) error {
	j := t.Journal
	if c := j.Copy(id); c == nil || !c.Aside {
		return fmt.Errorf("topology %q has no set-aside data named %s: see 'mothership container history %[1]s'", j.Name, id)
	}
	if j.Attempt != nil {
		return fmt.Errorf("an update of topology %q is under way: wait for it to end", j.Name)
	}
	j.Drop(id)
	if err := j.Save(); err != nil {
		return err
	}
	return errors.Join(tidyStore(ctx, t), j.Save())
}

// Forget drops all generations of a topology that has been removed. Data that was set aside stays.
func Forget(ctx context.Context, t *runner.Topology) error {
	t.Journal.Current = 0
	if t.Journal.Store != "" && files.Exists(backup.SetupFile(t.Env.Config)) {
		t.Journal.Drop(history.StandingCopy)
	}
	return errors.Join(tidy(ctx, t, nil), t.TidySecrets(ctx))
}
