package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"mothership/internal/backup"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/attempt"
	"mothership/internal/controller/podman/copier"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/files/mirror"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// cheap is the size up to which a shared folder is copied without reflinks, as for an update.
const cheap = 1_000_000_000

// A capture is one copy of some places, as they were at one moment.
type capture struct {
	*work
	id     string
	places []backup.Place
	sizes  map[string]mirror.Size
}

// measure begins the copy with an id.
func (w *work) measure(ctx context.Context, id string, places []history.Place) (*capture, error) {
	c := &capture{work: w, id: id, sizes: map[string]mirror.Size{}}
	for _, place := range places {
		size, err := w.copier.Renew(ctx, id, w.mounts[place.Source])
		if engine.FaultOf(err).Reason == copier.NoRoom { // the disk has no room even for a folder
			size, err = w.copier.Renew(ctx, "../tmp/"+id, w.mounts[place.Source])
			w.free = 0
		}
		if err != nil {
			return nil, err
		}
		if size.Special {
			continue
		}
		c.sizes[place.Source] = size
		c.places = append(c.places, backup.Place{Place: place, Files: size.Files - size.Folders, Bytes: size.Bytes, IsFile: size.Folders == 0})
	}
	return c, nil
}

// copied lists the mounts of the places that are not read live.
func (c *capture) copied() (mounts []copier.Mount) {
	for _, place := range c.places {
		if !place.Live {
			mounts = append(mounts, c.mounts[place.Source])
		}
	}
	return mounts
}

// needs is the room that the copy still takes. It leaves the app a twentieth of its data's size to write to.
func (c *capture) needs() int64 {
	var growth []backup.Place
	for _, place := range c.places {
		size := c.sizes[place.Source]
		if place.Bytes = size.Changed + size.Bytes/20; size.Reflinks {
			place.Bytes = 0
		}
		if !place.Live {
			growth = append(growth, place)
		}
	}
	return roomFor(growth)
}

// take copies the places while the app runs, and then what has changed while its writers are frozen.
func (c *capture) take(ctx context.Context) error {
	mounts := c.copied()
	if err := c.copier.KeepOnly(ctx, c.id, mounts); err != nil || len(mounts) == 0 {
		return err
	}
	var places []history.Place
	for _, mount := range mounts {
		if err := c.copier.Precopy(ctx, mount, c.sizes[mount.Source].Changed); err != nil {
			return err
		}
		places = append(places, mount.Place)
	}
	if err := c.whileFrozen(ctx, places, c.settle); err != nil {
		return err
	}
	for _, mount := range mounts {
		if err := c.copier.Seal(ctx, mount); err != nil {
			return err
		}
	}
	return nil
}

func (c *capture) settle(ctx context.Context) (err error) {
	for i, place := range c.places {
		if !place.Live && err == nil {
			c.places[i].Files, err = c.copier.Settle(ctx, c.mounts[place.Source])
		}
	}
	return err
}

// running lists the running containers in the order of their start, and marks by id those that write to some places.
func (w *work) running(ctx context.Context, places []history.Place) (ids []string, writes map[string]bool, err error) {
	writers, err := attempt.Writers(places, w.Record.Generation(0))
	own, problem := w.Own(ctx)
	nodes, _, unsorted := w.Record.Graph.Sorted()
	position := func(c api.Container) int {
		return slices.IndexFunc(nodes, func(n engine.Node) bool {
			return n.Kind == topology.KindContainer && n.Name == c.Labels[store.LabelName]
		})
	}
	slices.SortFunc(own, func(a, b api.Container) int { return position(a) - position(b) })
	writes = map[string]bool{}
	for _, c := range own {
		if c.Running() {
			ids, writes[c.ID] = append(ids, c.ID), writers[c.Labels[store.LabelName]]
		}
	}
	return ids, writes, cmp.Or(err, problem, unsorted)
}

// whileFrozen does some work while nothing of the topology writes to some places. A Podman that cannot freeze stops the writers.
func (w *work) whileFrozen(ctx context.Context, places []history.Place, do func(context.Context) error) error {
	ids, writes, err := w.running(ctx, places)
	if err != nil {
		return err
	}
	if ids = slices.DeleteFunc(ids, func(id string) bool { return !writes[id] }); len(ids) == 0 {
		return do(ctx)
	}
	w.Journal.Lease = &history.Lease{Containers: ids}
	if err := w.Journal.Save(); err != nil {
		return err
	}
	began := time.Now()
	var refusal error
	for _, id := range slices.Backward(ids) {
		refusal = cmp.Or(refusal, w.Client.Pause(ctx, id))
	}
	if refusal == nil {
		err = do(ctx)
	}
	err = errors.Join(err, w.EndLease(context.WithoutCancel(ctx)))
	w.reply.Frozen = time.Since(began).Seconds()
	if err != nil || refusal == nil {
		return err
	}
	w.notef("Its containers were stopped for the snapshot, since Podman cannot freeze them (%s).", refusal)
	return w.whileStopped(ctx, places, do)
}

// whileStopped does some work while the writers of some places are stopped, with all that depends on them.
func (w *work) whileStopped(ctx context.Context, places []history.Place, do func(context.Context) error) error {
	ids, writes, err := w.running(ctx, places)
	if err != nil {
		return err
	}
	w.Journal.Lease = &history.Lease{Containers: ids, Stopped: true}
	if err := w.Journal.Save(); err != nil {
		return err
	}
	began, lasting := time.Now(), context.WithoutCancel(ctx)
	if err = w.Stop(ctx, func(_ string, c api.Container) bool { return writes[c.ID] }); err == nil {
		err = do(ctx)
	}
	if !w.Record.Paused {
		if problem := rollout.StartRecorded(lasting, w.Topology); problem != nil {
			w.notef("It did not come up again, and is left to the watcher: %s", problem)
		}
	}
	w.reply.Frozen, w.reply.Stopped = time.Since(began).Seconds(), true
	return errors.Join(err, w.EndLease(lasting), w.Record.Save())
}

// requireFilled refuses a place that is empty and should not be, and notes those that hold files.
func (c *capture) requireFilled(isDatabase func(string) bool) error {
	c.reply.Filled = nil
	for _, place := range c.places {
		switch {
		case place.Files > 0:
			c.reply.Filled = append(c.reply.Filled, place.Source)
		case slices.Contains(c.request.Filled, place.Source) || isDatabase(place.Source):
			return engine.FinalFault(backup.DataEmpty,
				fmt.Errorf("%s is empty, and should hold data, so nothing was backed up, and the earlier backups stay", place.Place))
		}
	}
	return nil
}

// requireOutside refuses a repository inside the data: a backup would hold itself, and a restore would rewind it.
func (c *capture) requireOutside(targets []backup.Target) error {
	for _, target := range targets {
		for _, place := range c.places {
			if folder, path := target.Access.Folder(), c.mounts[place.Source].Path; folder != "" && path != "" && topology.Within(folder, path) {
				return fmt.Errorf("the repository %s lies in %s, which the app writes to: move it, or mark that mount nobackup", folder, place.Place)
			}
		}
		if folder := target.Access.Folder(); folder != "" {
			if _, err := os.Stat(folder); err != nil {
				return err
			}
		}
	}
	return nil
}
