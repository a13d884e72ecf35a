package converge

import (
	"context"
	"errors"
	"slices"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// Healing is what one pass of the watcher asks for.
type Healing struct {
	// Suspects are the containers that have missed their probes.
	Suspects []string
	// Patient leaves alone a container that someone is in the middle of stopping or removing.
	Patient bool
}

// Healed is what a pass found.
type Healed struct {
	// Next is when a retry or a recovery is due, or zero.
	Next time.Time
	// InFlux says that a container was left alone out of patience.
	InFlux bool
	// Probes has one for each running container that has a probe, by name.
	Probes map[string]*Probe
	Steps  []engine.Step
}

// Heal makes one pass towards the recorded graph. Each step gets one try, when the back-off of its faults allows.
// The caller saves the record.
func (t *Topology) Heal(ctx context.Context, healing Healing) (healed Healed, err error) {
	d, err := t.newDriver(t.Record.Graph)
	if err != nil {
		return healed, err
	}
	d.healing, d.suspects = true, healing.Suspects
	for name := range d.specs {
		if t.Record.Trouble(topology.KindContainer, name).Is(observe.Unhealthy) {
			d.suspects = append(d.suspects, name)
		}
	}
	p, err := d.plan(ctx, false)
	if err != nil {
		return healed, err
	}
	now, ailing := time.Now(), map[string]bool{}
	p.Block(func(w work) string {
		ailing[store.TroubleKey(w.Kind, w.Name)] = true
		if w.Live != nil && healing.Patient && slices.Contains([]string{"stopping", "removing"}, w.Live.State.State) {
			healed.InFlux = true
			return "it is " + w.Live.State.State
		}
		d.noteFinding(ctx, w, now)
		if at, ever := t.Record.Trouble(w.Kind, w.Name).RetryAt(); !ever || at.After(now) {
			return "it is not time to try again"
		}
		return ""
	})
	for key, trouble := range t.Record.Troubles {
		if !ailing[key] {
			trouble.Mend(now)
		}
	}
	if slices.ContainsFunc(p.Work(), func(w work) bool { return w.Status == "" }) {
		if err := t.Record.Save(); err != nil { // so that status shows the fault while the step takes its time
			t.env.Log.Warnf("%s", err)
		}
		healed.Steps = p.Apply(ctx, engine.Options{Log: t.env.Log, Tries: 1}).Steps
		t.noteHealing(ctx, healed.Steps)
		err = errors.Join(d.recordGraph(t.Record.Proven || !t.anyDown()), d.keep(ctx))
	}
	healed.Next, healed.Probes = t.schedule(now, healed.Steps), d.probes(ailing, healed.Steps)
	return healed, err
}

// noteFinding counts what a plan shows as a fault, once.
func (d *driver) noteFinding(ctx context.Context, w work, now time.Time) {
	trouble := d.Record.Trouble(w.Kind, w.Name)
	var cause error
	switch {
	case w.Action == engine.Manual && (!trouble.Is(w.Fault.Reason) || !trouble.Observed):
		d.Record.Fail(w.Kind, w.Name, w.Fault, w.Problem(), now).Observed = true
	case trouble.Down || w.Kind != topology.KindContainer || w.Action == engine.Delete:
	case w.Live == nil && d.Record.Containers[w.Name].ID != "":
		cause = engine.TransientFault("removed", errors.New("it was removed"))
	case w.Action == engine.Replace:
		cause = engine.TransientFault("drift", errors.New(w.Reasons[0]))
	case d.restart[w.Name] != "":
		cause = engine.TransientFault(observe.Unhealthy, errors.New(d.restart[w.Name]))
	case w.Live != nil:
		cause = d.death(ctx, w.Live.State.ID)
	}
	if cause != nil {
		d.Record.Fail(w.Kind, w.Name, engine.FaultOf(cause), cause.Error(), now)
	}
}

func (t *Topology) noteHealing(ctx context.Context, steps []engine.Step) {
	for _, step := range steps {
		switch {
		case step.Status == engine.Done:
			t.Record.Trouble(step.Kind, step.Name).Mend(time.Now())
		case step.Status == engine.Failed && ctx.Err() == nil && step.Action != engine.Delete:
			t.Record.Fail(step.Kind, step.Name, step.Fault, step.Error, time.Now())
		}
	}
}

func (t *Topology) anyDown() bool {
	for _, trouble := range t.Record.Troubles {
		if trouble.Down {
			return true
		}
	}
	return false
}

// schedule marks what has stayed up long enough as recovered, and returns when the next pass is due.
// observed is when this pass saw the containers; only up to then are they known to have been running.
func (t *Topology) schedule(observed time.Time, steps []engine.Step) (next time.Time) {
	due := func(at time.Time) {
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	for _, trouble := range t.Record.Troubles {
		if at, pending := trouble.RecoversAt(t.env.Settings.Podman.Settle.Duration); pending && at.After(observed) {
			due(at)
		} else if pending {
			trouble.Fault.Recovered = true
		}
		// One whose time had come, and that was not tried, waits for another whose time is yet to come.
		if at, ever := trouble.RetryAt(); ever && at.After(observed) {
			due(at)
		}
	}
	if slices.ContainsFunc(steps, func(s engine.Step) bool { return s.Action == engine.Delete && s.Status == engine.Failed }) {
		due(time.Now().Add(time.Minute))
	}
	return next
}

func (d *driver) probes(ailing map[string]bool, steps []engine.Step) map[string]*Probe {
	for _, step := range steps {
		ailing[store.TroubleKey(step.Kind, step.Name)] = step.Status != engine.Done
	}
	probes := map[string]*Probe{}
	for name, spec := range d.specs {
		if id := d.Record.Containers[name].ID; id != "" && !ailing[store.TroubleKey(topology.KindContainer, name)] {
			if probe := newProbe(d.client, id, spec); probe != nil {
				probes[name] = probe
			}
		}
	}
	return probes
}
