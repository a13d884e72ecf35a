package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/heal"
	"mothership/internal/controller/podman/probe"
	"mothership/internal/engine"
	"mothership/internal/engine/dag"
	"mothership/internal/module"
	"mothership/internal/workload/runner"
)

// A worker looks after one topology, so that one which is slow to heal holds up no other.
type worker struct {
	*watcher
	name     string
	stop     context.CancelFunc
	wanted   chan struct{}
	modified time.Time // of the record; the watcher's mutex guards it
	// module is the topology's module, or "", and moduleChanged the time of that module's record. The watcher's mutex guards both.
	module        string
	moduleChanged time.Time
	gatesChanged  time.Time

	failures    int // passes running that could not look
	inFluxSince time.Time
	// recoverAt is when an interrupted change may next be taken up.
	recoverAt time.Time
	// passed says that the first pass is over.
	passed bool

	probing  sync.Mutex
	probes   map[string]*probe.Probe
	suspects []string
}

func (w *watcher) startWorker(ctx context.Context, name string) *worker {
	k := &worker{watcher: w, name: name, wanted: make(chan struct{}, 1)}
	ctx, k.stop = context.WithCancel(ctx)
	w.starting.Add(1)
	w.group.Go(func() { k.heal(ctx) })
	w.group.Go(func() { k.probe(ctx) })
	return k
}

// wake asks for a pass. Many requests before it begins make one.
func (k *worker) wake() {
	select {
	case k.wanted <- struct{}{}:
	default:
	}
}

func (k *worker) heal(ctx context.Context) {
	resync := k.env.Settings.Podman.Resync.Duration
	timer := time.NewTimer(resync)
	for {
		select {
		case <-k.wanted:
		case <-timer.C:
		case <-ctx.Done():
			return
		}
		wait := resync
		next, err := k.pass(ctx)
		k.endFirstPass(false)
		switch {
		case err != nil && ctx.Err() == nil:
			if k.failures++; k.failures == 1 {
				k.env.Log.For(k.name).Warnf("%s", err)
			}
			wait = min(wait, engine.Backoff(k.failures))
		case !next.IsZero():
			k.failures, wait = 0, min(wait, time.Until(next))
		default:
			k.failures = 0
		}
		timer.Reset(wait)
	}
}

// pass heals once, and returns when to look again if that is sooner than the resync.
func (k *worker) pass(ctx context.Context) (next time.Time, err error) {
	client := k.client.Load()
	if client == nil {
		return next, nil // the first connection wakes every worker
	}
	if err := k.recoverModule(ctx); err != nil {
		k.env.Log.For(k.name).Warnf("%s", err)
	}
	t, err := driver.Open(ctx, k.env, client, k.name)
	if err != nil && engine.FaultOf(err).Reason == runner.OtherRuntime {
		return next, nil
	} else if err != nil {
		return next, err
	}
	defer t.Close()
	suspects := k.swapProbes(nil)
	k.recoverApply(ctx, t)
	next, uncollected := t.CollectJobs(ctx)
	switch r := t.Record; {
	case r.Module != "" && module.IsBusy(k.env.Config, r.Module):
		// Between the steps of its module's update, a container that is down is that update's business.
		return time.Now().Add(500 * time.Millisecond), nil
	case k.isUnderWay(t.Journal) && k.recoverAt.Before(time.Now()):
		return time.Now(), nil // its update has just died
	case !r.Exists() || r.Paused:
		return next, uncollected
	}
	request := heal.Request{Suspects: suspects}
	if !k.inFluxSince.IsZero() {
		request.Waited = time.Since(k.inFluxSince)
	}
	healed, err := heal.Pass(ctx, t, request)
	k.swapProbes(healed.Probes)
	for _, step := range healed.Steps {
		switch step.Status {
		case engine.Done:
			k.env.Log.For(k.name).Infof("%s %s: %s", step.Action, step.Name, strings.Join(step.Reasons, "; "))
		case engine.Failed:
			k.env.Log.For(k.name).Warnf("%s: %s", step.Name, step.Error)
		}
	}
	k.endFirstPass(len(healed.Steps) > 0)
	if err == nil {
		var due time.Time
		due, err = k.startDueJobs(ctx, t)
		next = earliest(next, due)
	}
	if err := errors.Join(err, uncollected, t.Record.Save()); err != nil {
		return next, err
	}
	if !healed.InFlux {
		k.inFluxSince = time.Time{}
		return earliest(next, healed.Next), nil
	}
	if k.inFluxSince.IsZero() {
		k.inFluxSince = time.Now()
	}
	return time.Now().Add(20*time.Millisecond + time.Since(k.inFluxSince)/4), nil
}

// endFirstPass takes a topology that needed nothing out of the count of those that are starting.
func (k *worker) endFirstPass(hadWork bool) {
	if k.passed || k.client.Load() == nil {
		return
	}
	k.passed = true
	if !hadWork {
		k.starting.Add(-1)
	}
}

// swapProbes says what to probe from now on, and takes the suspects that probing has found.
func (k *worker) swapProbes(probes map[string]*probe.Probe) (suspects []string) {
	k.probing.Lock()
	defer k.probing.Unlock()
	suspects, k.suspects, k.probes = k.suspects, nil, probes
	return suspects
}

// probe asks the running containers whether they work. One miss is tolerated; after a second, a pass looks into it.
func (k *worker) probe(ctx context.Context) {
	missed := map[string]bool{}
	for tick := time.Tick(k.env.Settings.Podman.ProbeInterval.Duration); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		k.probing.Lock()
		probes := k.probes
		k.probing.Unlock()
		if probes == nil {
			continue // a pass is under way, or the topology is paused
		}
		names := slices.Collect(maps.Keys(probes))
		failed := make([]bool, len(names))
		dag.Each(len(names), 16, func(i int) { failed[i] = probes[names[i]].Run(ctx) != nil })
		before := missed
		missed = map[string]bool{}
		for i, name := range names {
			if missed[name] = failed[i]; failed[i] && before[name] {
				k.probing.Lock()
				k.suspects = append(k.suspects, name)
				k.probing.Unlock()
				k.wake()
			}
		}
	}
}
