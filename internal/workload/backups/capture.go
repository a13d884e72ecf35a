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
	"mothership/internal/engine"
	"mothership/internal/files/mirror"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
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

// writers lists the running containers in the order of their start, and those of them that write to some places.
func (w *work) writers(ctx context.Context, places []history.Place) (all, writers []runner.Container, err error) {
	writes, err := store.Writers(places, w.Record.Generation(0))
	all, problem := w.Running(ctx)
	return all, slices.DeleteFunc(slices.Clone(all), func(c runner.Container) bool { return !writes[c.Name] }), cmp.Or(err, problem)
}

// lease puts on record that some containers are about to stand still.
func (w *work) lease(containers []runner.Container, stopped bool) error {
	w.Journal.Lease = &history.Lease{Stopped: stopped}
	for _, c := range containers {
		w.Journal.Lease.Containers = append(w.Journal.Lease.Containers, c.ID)
	}
	return w.Journal.Save()
}

// whileFrozen does some work while nothing of the topology writes to some places. A runtime that cannot freeze stops the writers.
func (w *work) whileFrozen(ctx context.Context, places []history.Place, do func(context.Context) error) error {
	_, writers, err := w.writers(ctx, places)
	if err != nil {
		return err
	}
	if len(writers) == 0 {
		return do(ctx)
	}
	if err := w.lease(writers, false); err != nil {
		return err
	}
	began := time.Now()
	var refusal error
	for _, c := range slices.Backward(writers) {
		refusal = cmp.Or(refusal, w.Freeze(ctx, c.ID))
	}
	if refusal == nil {
		err = do(ctx)
	}
	err = errors.Join(err, w.EndLease(context.WithoutCancel(ctx)))
	w.reply.Frozen = time.Since(began).Seconds()
	if err != nil || refusal == nil {
		return err
	}
	w.notef("Its containers were stopped for the snapshot, since %s cannot freeze them (%s).", w.Record.On.Title(), refusal)
	return w.whileStopped(ctx, places, do)
}

// whileStopped does some work while the writers of some places are stopped, with all that depends on them.
func (w *work) whileStopped(ctx context.Context, places []history.Place, do func(context.Context) error) error {
	all, writers, err := w.writers(ctx, places)
	if err != nil {
		return err
	}
	if err := w.lease(all, true); err != nil {
		return err
	}
	choice := runner.Choice{Named: map[string]bool{}}
	for _, c := range writers {
		choice.Named[c.Name] = true
	}
	began, lasting := time.Now(), context.WithoutCancel(ctx)
	if err = w.Halt(ctx, choice); err == nil {
		err = do(ctx)
	}
	if !w.Record.Paused {
		if problem := w.StartRecorded(lasting); problem != nil {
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
