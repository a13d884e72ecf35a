package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/workload/store"
)

// jobPause is how long a job that is due, and may not start, waits for the next look. Most causes end with an event before that.
const jobPause = 5 * time.Second

// startDueJobs starts each scheduled job whose time has come. However many runs a job has missed, it runs once.
// It returns when to look again, or zero. The caller saves the record.
func (k *worker) startDueJobs(ctx context.Context, t *driver.Topology) (next time.Time, err error) {
	if len(t.Record.Jobs) == 0 {
		return next, nil
	}
	specs, err := store.Specs(t.Record.Graph)
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		if !specs[name].IsScheduled() || t.Record.Job(name).Running != nil {
			continue
		}
		job := t.Record.Job(name)
		job.Follow(specs[name].Job.Schedule, time.Now())
		due, problem := job.Due()
		if problem == nil && !due.After(time.Now()) {
			due, problem = time.Now().Add(jobPause), k.launch(ctx, t, name)
		}
		next, err = earliest(next, due), errors.Join(err, problem)
	}
	return next, err
}

func (k *worker) launch(ctx context.Context, t *driver.Topology, name string) error {
	if t.Journal.Attempt != nil || k.isUnderWay(t.Journal) || t.WhyNoJobs() != "" {
		return nil
	}
	err := t.LaunchJob(ctx, name, observe.BySchedule)
	if errors.Is(err, driver.ErrJobWaits) {
		return nil
	}
	if err == nil {
		k.env.Log.For(k.name).Infof("run %s: it is due", name)
		k.wake() // that pass notes when its time is up
	}
	return err
}

// earliest takes a zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
