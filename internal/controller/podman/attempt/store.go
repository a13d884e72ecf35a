package attempt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mothership/internal/backup"
	"mothership/internal/controller/podman/copier"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// StoreName names the volume that holds a topology's copies, and the container that works on it.
func StoreName(t *driver.Topology) string {
	return fmt.Sprintf("mothership-snapshots-%s-%.8s", t.Record.Name, t.Key.Digest("site"))
}

// A workbench is the copier, with some places mounted.
type workbench struct {
	*driver.Topology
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

// OpenStore makes the volume of a topology's copies, and waits until no other command works on it. It returns the volume's folder.
func OpenStore(ctx context.Context, t *driver.Topology) (folder string, lock *engine.Lock, err error) {
	if lock, err = engine.TakeLock(ctx, t.Env.Config, t.Env.Log, history.StoreLock(t.Record.Name)); err != nil {
		return "", nil, err
	}
	volume, err := t.Client.CreateVolume(ctx, StoreName(t), "", nil, map[string]string{store.LabelSnapshots: t.Record.Name})
	if err != nil {
		lock.Release()
		return "", nil, err
	}
	return volume.Mountpoint, lock, nil
}

// Mounts returns a mount for each place that exists, by its source.
// all lists every place of the topology, so that one which lies inside another is left out of that.
func Mounts(ctx context.Context, t *driver.Topology, storeFolder string, places, all []history.Place) (map[string]copier.Mount, error) {
	volumes, err := t.Client.Volumes(ctx)
	mounts := map[string]copier.Mount{}
	for _, place := range places {
		mount := copier.Mount{Place: place, Path: place.Source}
		if place.IsVolume() && volumes[place.Source] == nil {
			continue
		} else if place.IsVolume() {
			mount.Path = driver.HostPath(volumes[place.Source])
		}
		if mount.Path != "" {
			mount.Skip = within(mount.Path, append(sources(all), storeFolder, t.Env.Config.Dir))
		}
		mounts[place.Source] = mount
	}
	return mounts, err
}

// openWorkbench starts the copier, and brings the store and the journal in line. See Mounts for places and all.
func openWorkbench(ctx context.Context, t *driver.Topology, places, all []history.Place, writable bool) (*workbench, error) {
	folder, lock, err := OpenStore(ctx, t)
	if err != nil {
		return nil, err
	}
	t.Journal.Store = folder
	w := &workbench{Topology: t, lock: lock}
	w.mounts, err = Mounts(ctx, t, folder, places, all)
	for source, mount := range w.mounts {
		mount.Writable = writable
		w.mounts[source] = mount
	}
	if err == nil {
		w.Session, err = copier.Start(ctx, t.Env, StoreName(t), StoreName(t), slices.Collect(maps.Values(w.mounts)))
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

func sources(places []history.Place) (list []string) {
	for _, place := range places {
		list = append(list, place.Source)
	}
	return list
}

// within lists those of some paths that lie below a folder, from that folder.
func within(folder string, paths []string) (inside []string) {
	for _, path := range paths {
		if path != folder && topology.Within(path, folder) {
			inside = append(inside, strings.TrimPrefix(path, folder))
		}
	}
	return inside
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
func tidy(ctx context.Context, t *driver.Topology, keep []int) error {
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

func tidyStore(ctx context.Context, t *driver.Topology) error {
	w, err := openWorkbench(ctx, t, nil, nil, false)
	if err != nil {
		return err
	}
	w.Close()
	return nil
}

// Discard deletes a copy that was set aside.
func Discard(ctx context.Context, t *driver.Topology, id string) error {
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
func Forget(ctx context.Context, t *driver.Topology) error {
	t.Journal.Current = 0
	if t.Journal.Store != "" && files.Exists(backup.SetupFile(t.Env.Config)) {
		t.Journal.Drop(history.StandingCopy)
	}
	return errors.Join(tidy(ctx, t, nil), t.TidySecrets(ctx))
}
