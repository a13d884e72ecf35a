// Package watch keeps every applied topology converged.
//
// An event only asks for another pass, which looks at Podman afresh. So events may be lost, late or repeated,
// and a periodic pass covers a stream that has gone silent.
package watch

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/controller/podman/view"
	"mothership/internal/engine"
	"mothership/internal/engine/recent"
	"mothership/internal/files"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

// scanInterval is how often the records are looked at for applies, pauses and removals.
const scanInterval = 500 * time.Millisecond

type watcher struct {
	env    local.Env
	client atomic.Pointer[api.Client] // nil until Podman has answered once
	group  sync.WaitGroup

	started time.Time
	// starting counts the topologies whose first pass is under way, or has had work to do.
	starting atomic.Int32
	poked    chan struct{}
	exits    view.Exits

	cluster     recent.Reading[observe.WorkloadList]
	clusterDown atomic.Bool

	inventory struct {
		sync.Mutex
		observe.Inventory
		err error
		at  time.Time
	}

	mu      sync.Mutex
	workers map[string]*worker
	// vanished marks the topologies whose record has gone.
	vanished map[string]bool
}

// Run watches until ctx ends.
func Run(ctx context.Context, env local.Env) error {
	// The wait is only for a status, which holds the lock for an instant.
	waiting, cancel := context.WithTimeoutCause(ctx, time.Second, errors.New("another watcher is running for this site"))
	lock, err := files.WaitLock(waiting, env.Config.LockFile("watch"), files.Exclusive)
	cancel()
	if err != nil {
		return err
	}
	defer lock.Release()
	w := &watcher{env: env, started: time.Now(), poked: make(chan struct{}, 1), workers: map[string]*worker{}, vanished: map[string]bool{}}
	defer w.group.Wait()
	if stop, err := w.serve(); err != nil {
		env.Log.Warnf("workloads and metrics are not served: %s; set run_dir in the settings to a folder that this user can write", err)
	} else {
		defer stop()
	}
	w.scan(ctx)
	w.group.Go(func() { w.followEvents(ctx) })
	w.group.Go(func() { w.report(ctx) })
	w.group.Go(func() { w.tendCluster(ctx) })
	env.Log.Infof("watching %s", api.Address(env.Settings.Podman))
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady) // there may be no systemd to tell
	interval := scanInterval
	watchdog, _ := daemon.SdWatchdogEnabled(false)
	if watchdog > 0 {
		interval = min(interval, watchdog/3)
	}
	for tick := time.Tick(interval); ; {
		if w.scan(ctx); watchdog > 0 {
			_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

// scan keeps one worker for each record, and wakes one whose record has changed.
func (w *watcher) scan(ctx context.Context) {
	names, err := topology.Podman.Applied(w.env.Config)
	if err != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	applied := map[string]bool{}
	for _, name := range topology.Podman.AtHome(w.env.Config, names) { // what a move has left is never started
		if applied[name] = true; w.workers[name] == nil {
			w.workers[name] = w.startWorker(ctx, name)
		}
		if info, err := os.Stat(topology.Podman.RecordFile(w.env.Config, name)); err == nil && !info.ModTime().Equal(w.workers[name].modified) {
			w.workers[name].modified = info.ModTime()
			w.workers[name].wake()
			w.poke()
		}
		w.workers[name].wakeForUpdate()
		w.workers[name].wakeForGates()
	}
	for name, worker := range w.workers {
		if !applied[name] {
			worker.stop()
			delete(w.workers, name)
			w.vanished[name] = true
			w.poke()
		}
	}
}

// wake asks for a pass over one topology, or with "" over all.
func (w *watcher) wake(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, worker := range w.workers {
		if name == "" || name == worker.name {
			worker.wake()
		}
	}
}

// wakingActions are the events after which something may need mending, or have a new address.
var wakingActions = []string{"died", "remove", "pause", "rename", "disconnect", "connect", "restart"}

func (w *watcher) handle(event api.Event) {
	w.exits.Note(event)
	switch name := event.Labels[label.Topology]; {
	case !slices.Contains(wakingActions, event.Action):
	case event.Type != "container" || event.Action == "rename":
		w.wake("")
	case name != "":
		w.wake(name)
	}
}

func (w *watcher) followEvents(ctx context.Context) {
	warned := false
	for failures := 1; ctx.Err() == nil; failures++ {
		var opened time.Time
		client, err := api.Connect(ctx, w.env.Settings.Podman)
		if err == nil {
			w.client.Store(client)
			err = client.Events(ctx, func() {
				opened, warned = time.Now(), false
				w.wake("") // whatever happened in the gap
				w.poke()
			}, w.handle)
		}
		if ctx.Err() != nil {
			return
		}
		if !opened.IsZero() && time.Since(opened) > time.Second {
			failures = 1
		}
		if !warned {
			warned = true
			w.env.Log.Warnf("%s; connecting again", err)
			w.poke()
		}
		// Asking a local socket costs nothing, and nothing is healed meanwhile, so the pause stays short.
		_ = engine.Sleep(ctx, min(engine.Backoff(failures), 8*time.Second)) // the loop ends with ctx
	}
}
