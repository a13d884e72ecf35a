package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site/outbox"
	"mothership/internal/site/problem"
	"mothership/internal/status"
	"mothership/internal/workload/topology"
)

const (
	// reportPause is the least time between two looks at the site, so that a storm of events costs few.
	reportPause = 250 * time.Millisecond
	// guestsAge is how long an answer of Proxmox is used.
	guestsAge = time.Minute
	// runPatience is how long a run may keep the notices of its modules to itself.
	runPatience = time.Hour
)

// poke asks for a look at the whole site. Many requests before it begins make one.
func (w *watcher) poke() {
	select {
	case w.poked <- struct{}{}:
	default:
	}
}

// report keeps the outbox in line with the site, and delivers it. It looks also when nothing has happened,
// since a frozen Podman causes no event, and neither does an overdue run or a full disk.
func (w *watcher) report(ctx context.Context) {
	box, interval := outbox.Open(w.env), w.env.Settings.Podman.ProbeInterval.Duration
	var retryAt time.Time
	for failures := 0; ctx.Err() == nil; {
		box.RereadRoutes() // the owner sets mail up after the watcher has started
		due := box.Sync(ctx, func(before outbox.Summary) outbox.Report { return w.observe(ctx, before) })
		if !retryAt.After(time.Now()) {
			failures, retryAt = w.deliver(ctx, box, failures)
		}
		wait := interval
		for _, at := range []time.Time{due, retryAt} {
			if !at.IsZero() {
				wait = min(wait, time.Until(at))
			}
		}
		_ = engine.Sleep(ctx, reportPause) // the loop ends with ctx
		select {
		case <-w.poked:
		case <-time.After(wait - reportPause):
		case <-ctx.Done():
		}
	}
}

// deliver returns the number of failures in a row, and when to try again.
func (w *watcher) deliver(ctx context.Context, box *outbox.Outbox, failures int) (int, time.Time) {
	_, err := box.Deliver(ctx)
	if err != nil && failures == 0 && ctx.Err() == nil {
		w.env.Log.Warnf("%s", err)
	}
	if !errors.Is(err, outbox.ErrNotTaken) {
		return 0, time.Time{}
	}
	return failures + 1, time.Now().Add(engine.Backoff(failures + 2))
}

func (w *watcher) observe(ctx context.Context, before outbox.Summary) outbox.Report {
	w.scan(ctx) // a record that has just gone must not pass for a topology that was removed
	now := w.status(ctx, before)
	report := now.Report()
	report.Grace = w.env.Settings.Notify.Grace.Duration
	// A run tells of all its modules in one notice, when it ends.
	if run := now.Running; run != nil && time.Since(run.Started()) < runPatience {
		report.Later = func(p problem.Problem) bool { return p.Source == problem.FromModules || p.Kind == problem.RunFailed }
	}
	return report
}

func (w *watcher) status(ctx context.Context, before outbox.Summary) status.Status {
	workloads := func(ctx context.Context) (observe.WorkloadList, error) {
		v, _, err := w.view(ctx)
		return v.Workloads.AtHome(w.env.Config), err
	}
	guests := func(ctx context.Context) (observe.Inventory, error) { return w.guests(ctx, before) }
	known := &status.Watcher{Workloads: workloads, Cluster: w.clusterWorkloads, Guests: guests, Orphans: w.orphans(ctx, before), Booting: w.isBooting()}
	return status.Read(ctx, w.env, status.Sources{Before: before, Watcher: known})
}

// guests spares Proxmox a request for each look. An answer from before a problem that a run has seen must not close that problem.
func (w *watcher) guests(ctx context.Context, before outbox.Summary) (observe.Inventory, error) {
	w.inventory.Lock()
	defer w.inventory.Unlock()
	outdated := time.Since(w.inventory.at) > guestsAge
	for _, p := range before.Open {
		ofProxmox := p.Source == problem.FromGuests || p.Kind == problem.ProxmoxDown
		outdated = outdated || ofProxmox && p.Since.After(w.inventory.at)
	}
	if outdated {
		w.inventory.Inventory, w.inventory.err = observe.Proxmox(ctx, w.env, false)
		w.inventory.at = time.Now()
	}
	return w.inventory.Inventory, w.inventory.err
}

// isBooting reports whether the watcher has just started, and has found several topologies to start.
func (w *watcher) isBooting() bool {
	return w.starting.Load() > 1 && time.Since(w.started) < w.env.Settings.Notify.Grace.Duration
}

// orphans lists the topologies whose record has gone while their containers have not. Nothing heals them from then on.
func (w *watcher) orphans(ctx context.Context, before outbox.Summary) []string {
	w.mu.Lock()
	for _, p := range before.Open {
		if p.Source == problem.FromWatcher {
			w.vanished[p.Subject] = true
		}
	}
	names := slices.Sorted(maps.Keys(w.vanished))
	w.mu.Unlock()
	return slices.DeleteFunc(names, func(name string) bool {
		if !files.Exists(topology.Podman.RecordFile(w.env.Config, name)) && w.mayHaveContainers(ctx, name) {
			return false
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.vanished, name)
		return true
	})
}

func (w *watcher) mayHaveContainers(ctx context.Context, name string) bool {
	client := w.client.Load()
	if client == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, w.env.Settings.Podman.AnswerTimeout.Duration)
	defer cancel()
	left, err := client.Labelled(ctx, label.Topology, name)
	return err != nil || len(left) > 0
}
