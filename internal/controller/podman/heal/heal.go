// Package heal brings a topology back to its recorded graph, one pass at a time, and keeps count of its faults.
package heal

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/probe"
	"mothership/internal/engine"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A Request is what the watcher asks of one pass.
type Request struct {
	// Suspects are the containers that have missed their probes.
	Suspects []string
	// Waited is how long passes have left a container alone that someone else is working on.
	Waited time.Duration
}

// A Result is what a pass found.
type Result struct {
	// Next is when a retry or a recovery is due, or zero.
	Next time.Time
	// InFlux says that a container was left alone out of patience.
	InFlux bool
	// Probes has the probe of each running container that has one, by name.
	Probes map[string]*probe.Probe
	Steps  []engine.Step
}

// patience is how long a container may be in a state before it counts as stuck. A backup script may well freeze one.
var patience = map[string]time.Duration{"stopping": 2 * time.Minute, "removing": 2 * time.Minute, "paused": time.Hour}

type pass struct {
	*driver.Driver
	request Request
	// now is when the containers were observed. Only up to then are they known to have been running.
	now time.Time
	// unhealthy marks the objects that need a step, by their store.FaultKey.
	unhealthy map[string]bool
	result    Result
}

// Pass makes one pass towards the recorded graph. Each step gets one try, when the back-off of its faults allows.
// The caller saves the record.
func Pass(ctx context.Context, t *driver.Topology, request Request) (Result, error) {
	d, err := t.NewDriver(t.Record.Graph)
	if err != nil {
		return Result{}, err
	}
	d.SharedList, d.Suspects = true, request.Suspects
	for name := range d.Specs {
		if t.Record.FaultState(topology.KindContainer, name).Is(observe.Unhealthy) {
			d.Suspects = append(d.Suspects, name)
		}
	}
	plan, err := d.Plan(ctx)
	if err != nil {
		return Result{}, err
	}
	p := &pass{Driver: d, request: request, now: time.Now(), unhealthy: map[string]bool{}}
	for _, state := range t.Record.Faults {
		state.PullTimesBack(p.now)
	}
	plan.Block(func(w driver.Work) string { return p.whyWait(ctx, w) })
	for key, state := range t.Record.Faults {
		if !p.unhealthy[key] {
			state.MarkUp(p.now)
		}
	}
	if slices.ContainsFunc(plan.Work(), func(w driver.Work) bool { return w.Status == "" }) {
		err = p.apply(ctx, plan)
	}
	p.result.Next = schedule(t.Record, p.result.Steps, p.now, t.Env.Settings.Podman.Settle.Duration)
	p.result.Probes = p.probes()
	return p.result, err
}

// whyWait notes the fault behind a step, and says why the step is not tried in this pass, or returns "".
func (p *pass) whyWait(ctx context.Context, w driver.Work) string {
	p.unhealthy[store.FaultKey(w.Kind, w.Name)] = true
	if w.Live != nil && p.request.Waited < patience[w.Live.State.State] {
		p.result.InFlux = true
		return "it is " + w.Live.State.State
	}
	if p.hasFinished(ctx, w) {
		p.noteFinished(ctx, w.Name)
		return "it has finished"
	}
	p.noteFault(ctx, w)
	if at, ever := p.Record.FaultState(w.Kind, w.Name).RetryAt(); !ever || at.After(p.now) {
		return "the next retry is not due yet"
	}
	return ""
}

// noteFault counts what a plan shows as a fault, once.
func (p *pass) noteFault(ctx context.Context, w driver.Work) {
	state := p.Record.FaultState(w.Kind, w.Name)
	if w.Action == engine.Manual && (!state.Is(w.Fault.Reason) || !state.Observed) {
		p.Record.Fail(w.Kind, w.Name, w.Fault, w.Problem(), p.now).Observed = true
		return
	}
	if state.Down || w.Kind != topology.KindContainer || w.Action == engine.Delete || p.Specs[w.Name].Job != nil {
		return
	}
	if cause := p.cause(ctx, w); cause != nil {
		p.Record.Fail(w.Kind, w.Name, engine.FaultOf(cause), cause.Error(), p.now)
		p.keepOutput(ctx, w.Name)
	}
}

// keepOutput keeps a container's last lines for the notice. A first failure needs none unless it lasts, and its repair comes first.
func (p *pass) keepOutput(ctx context.Context, name string) {
	state, id := p.Record.FaultState(topology.KindContainer, name), p.Record.Containers[name].ID
	if spec := p.Specs[name]; spec != nil && id != "" && state.Fault != nil && (state.Fault.Count > 1 || state.Alarm(spec.NoticeAt) > 0) {
		if lines := p.Output(ctx, id, spec); lines != nil {
			state.Output = lines
		}
	}
}

// cause says why a container needs its step. It is nil for a container that has never been made.
func (p *pass) cause(ctx context.Context, w driver.Work) error {
	switch {
	case w.Live == nil && p.Record.Containers[w.Name].ID != "":
		return engine.TransientFault("removed", errors.New("it was removed"))
	case w.Action == engine.Replace:
		return engine.TransientFault("drift", errors.New(w.Changes[0].String()))
	case p.Restart[w.Name] != "":
		return engine.TransientFault(observe.Unhealthy, errors.New(p.Restart[w.Name]))
	case w.Live != nil:
		return p.Death(ctx, w.Live.State.ID)
	}
	return nil
}

func (p *pass) apply(ctx context.Context, plan *driver.Plan) error {
	if err := p.Record.Save(); err != nil { // so that status shows the fault while the step takes its time
		p.Env.Log.Warnf("%s", err)
	}
	p.result.Steps = plan.Apply(ctx, engine.Options{Log: p.Env.Log, Tries: 1}).Steps
	for _, step := range p.result.Steps {
		p.unhealthy[store.FaultKey(step.Kind, step.Name)] = step.Status != engine.Done
		switch {
		case step.Status == engine.Done:
			p.Record.FaultState(step.Kind, step.Name).MarkUp(time.Now())
		case step.Status == engine.Failed && ctx.Err() == nil && step.Action != engine.Delete:
			p.Record.Fail(step.Kind, step.Name, step.Fault, step.Error, time.Now())
			p.keepOutput(ctx, step.Name)
		}
	}
	anyDown := slices.ContainsFunc(slices.Collect(maps.Values(p.Record.Faults)), func(state *store.FaultState) bool { return state.Down })
	return errors.Join(p.RecordGraph(p.Record.Proven || !anyDown && !p.AwaitsJobs()), p.Commit(ctx))
}

func (p *pass) probes() map[string]*probe.Probe {
	probes := map[string]*probe.Probe{}
	for name, spec := range p.Specs {
		id := p.Record.Containers[name].ID
		if id == "" || p.unhealthy[store.FaultKey(topology.KindContainer, name)] {
			continue
		}
		if check := probe.New(p.Client, id, spec); check != nil {
			probes[name] = check
		}
	}
	return probes
}
