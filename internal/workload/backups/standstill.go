package backups

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/docker/go-units"

	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
)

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

// freezeLimit is how long an app may stand still for the copy of so many bytes. It is long enough to copy them all again on a slow disk.
func freezeLimit(bytes int64) time.Duration {
	return time.Hour + time.Duration(bytes/units.GB)*time.Minute
}

// whileFrozen does some work while nothing of the topology writes to some places. A runtime that cannot freeze stops the writers.
// Frozen containers go on as soon as ctx ends, also if the work hangs. The work then counts as failed.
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
	frozen, thaw := context.WithCancel(ctx)
	thawed := make(chan error, 1)
	context.AfterFunc(frozen, func() { thawed <- w.EndLease(context.WithoutCancel(ctx)) })
	if refusal == nil {
		err = do(ctx)
	}
	err = cmp.Or(err, context.Cause(ctx))
	thaw()
	err = errors.Join(err, <-thawed)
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
