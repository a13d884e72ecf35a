// Package rollout takes a topology from its recorded graph to another, and back if that fails.
package rollout

import (
	"context"
	"errors"
	"slices"
	"time"

	"mothership/internal/controller/podman/driver"
	"mothership/internal/engine"
	"mothership/internal/proxy"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/topology"
)

// A state is where a rollout stands:
//
//	planned -> committing -> recording -> finished
//	       \-> undoing ----/
type state int

const (
	planned    state = iota // secrets are read, and the plan is made; nothing runs differently yet
	committing              // keep what came up, and remove the replaced containers
	undoing                 // put the replaced containers back
	recording               // save the faults, and remove secrets that nothing uses
	finished
)

// A Rollout is one graph on its way to being the recorded graph.
type Rollout struct {
	*driver.Topology
	Driver *driver.Driver
	// Deferred tells of images that could not be checked.
	Deferred []string

	options runner.Options
	plan    *driver.Plan
	result  engine.Result
	routes  engine.Result // what the proxy has done
	err     error
}

// New reads the graph's secrets, chooses its images and plans.
func New(ctx context.Context, t *driver.Topology, g engine.Graph, options runner.Options) (*Rollout, error) {
	r, err := prepare(ctx, t, g, options)
	switch {
	case err != nil:
	case options.Pull:
		err = r.Driver.PullAll(ctx)
	case options.Images == runner.Following:
		r.Deferred, err = r.Driver.FollowTags(ctx)
	}
	if err != nil {
		return nil, err
	}
	r.Deferred = append(r.Deferred, t.Deferred...)
	r.plan, err = r.Driver.Plan(ctx)
	return r, err
}

func prepare(ctx context.Context, t *driver.Topology, g engine.Graph, options runner.Options) (*Rollout, error) {
	if err := t.Client.CheckVersion(); err != nil { // what runs is still healed
		return nil, err
	}
	d, err := t.Prepare(ctx, g, driver.Options{
		Settle: options.Settle, SettleNew: options.SettleNew, SettleAll: options.SettleAll, KeepsOutput: true,
		GuardMoves: !options.Unguarded, Consent: options.Consent, Refill: options.Refill, Adopt: options.Adopt, RunsJobs: !options.Back,
	})
	if err == nil && options.Images == runner.Kept {
		err = d.KeepImages(ctx, func(string) bool { return true })
	}
	return &Rollout{Topology: t, Driver: d, options: options}, err
}

// Check pulls what is missing, and returns the steps that would fail. It stops nothing.
func (r *Rollout) Check(ctx context.Context) engine.Result {
	result := r.plan.Check(ctx, engine.Options{Log: r.Env.Log})
	routes, err := r.PlanRoutes(ctx, r.Driver.Graph())
	if err != nil {
		key := engine.Key{Kind: proxy.KindRoute, Name: r.Record.Name}
		routes.Steps = []engine.Step{engine.NewStep(key, engine.Manual, engine.Describe(engine.Harmless, "%s", err))}
	}
	result.Steps = append(result.Steps, slices.DeleteFunc(routes.Steps, func(step engine.Step) bool { return step.Problem() == "" })...)
	result.Deferred = r.Deferred
	return result
}

// Changes reports whether the graph is another than the recorded graph, or takes something over.
func (r *Rollout) Changes() bool {
	return r.Driver.Differs() || slices.ContainsFunc(r.plan.Work(), func(w driver.Work) bool { return w.Adopt })
}

// IsIdle reports whether the recorded graph runs, and the plan has no step.
func (r *Rollout) IsIdle() bool {
	return !r.Changes() && !slices.ContainsFunc(r.plan.Work(), func(w driver.Work) bool { return w.Action != "" })
}

// MakesContainers reports whether a step starts a new container.
func (r *Rollout) MakesContainers() bool {
	return slices.ContainsFunc(r.plan.Work(), func(w driver.Work) bool {
		return w.Kind == topology.KindContainer && (w.Action == engine.Create || w.Action == engine.Replace)
	})
}

// Run reaches the graph, and records it for the watcher. If that fails, the previous containers are put back and the
// previous graph stands. Where there is nothing to go back to, what came up stays, and the watcher goes on from there.
func (r *Rollout) Run(ctx context.Context) (engine.Result, error) {
	// Once the steps have begun, the rollout is seen to its end.
	lasting := context.WithoutCancel(ctx)
	for current := planned; current != finished; {
		switch current {
		case planned:
			current = r.apply(ctx)
		case committing:
			current = r.commit(lasting)
		case undoing:
			current = r.undo(lasting)
		case recording:
			r.record(lasting)
			current = finished
		}
	}
	if !r.result.RolledBack && r.err == nil {
		r.result = withRoutes(r.result, r.routes)
	}
	return r.result, r.err
}

// Moves is that of runner.Rollout.
func (r *Rollout) Moves() map[string]string { return r.Driver.Moves }

// Pin also notes the containers that there are, and protects the images of both graphs.
func (r *Rollout) Pin(ctx context.Context, a *history.Attempt) (err error) {
	for name, c := range r.Record.Containers {
		a.Containers[name] = c.ID
	}
	if a.Graph, err = r.Driver.Pin(ctx); err != nil {
		return err
	}
	a.Fresh = r.Driver.FreshVolumes()
	if a.Changed {
		if err := r.ProtectImages(ctx); err != nil {
			return err
		}
	}
	r.count()
	return nil
}

// count moves the journal's serial on, in memory. It must be on disk before a container bears it.
func (r *Rollout) count() {
	if r.options.Adopt {
		r.Journal.Serial = max(r.Journal.Serial, r.Driver.NewestSerial)
	}
	if r.MakesContainers() && r.Driver.NewestSerial <= r.Journal.Serial {
		r.Journal.Serial++
	}
}

func (r *Rollout) apply(ctx context.Context) state {
	// The routes come first, so that a release never runs behind a route that is more open than its own.
	if r.routes, r.err = r.ServeRoutes(ctx, r.Driver.Graph()); r.err != nil && !r.options.Back {
		return finished
	}
	r.err = nil
	if r.Journal.Attempt == nil { // an attempt has counted already
		r.count()
		if r.err = r.Journal.Save(); r.err != nil {
			return finished
		}
	}
	notes := r.Driver.Notes()
	atomic := allOrNothing(r.plan.Work(), r.Record.Proven)
	r.result = r.plan.Apply(ctx, engine.Options{Log: r.Env.Log, StopEarly: atomic, AwaitAll: true})
	r.result.Notes, r.result.Deferred = notes, r.Deferred
	r.Driver.KeepOutput(context.WithoutCancel(ctx), r.result.Steps)
	if atomic && !runner.Reached(r.result) {
		return undoing
	}
	return committing
}

// allOrNothing reports whether a plan changes something that worked, and so has a way back.
func allOrNothing(work []driver.Work, proven bool) bool {
	return slices.ContainsFunc(work, func(w driver.Work) bool {
		return w.Destroys() || w.Action == engine.Manual || w.Action == engine.Create && proven
	})
}

func (r *Rollout) commit(ctx context.Context) state {
	if runner.Reached(r.result) || !r.Record.Proven {
		r.err = r.Driver.RecordGraph(runner.Reached(r.result))
	}
	r.err = errors.Join(r.err, r.Driver.Commit(ctx))
	return recording
}

func (r *Rollout) undo(ctx context.Context) state {
	err := engine.Retry(ctx, 6, nil, func() error { return r.Driver.PutBack(ctx) })
	if r.Driver.Touched() && !r.options.LeaveDown {
		err = errors.Join(err, StartRecorded(ctx, r.Topology))
	}
	r.result.RolledBack, r.result.Notes = err == nil, nil // they told of the graph that was not reached
	if err != nil {
		r.result.Notes = append(r.result.Notes, "Putting the previous containers back failed: "+err.Error())
	}
	return recording
}

// StartRecorded starts the containers of the recorded graph, in order.
func StartRecorded(ctx context.Context, t *driver.Topology) error {
	recorded := t.Record.Graph
	recorded.Name = t.Record.Name
	back, err := t.NewDriver(recorded)
	if err != nil {
		return err
	}
	plan, err := back.Plan(ctx)
	if err != nil {
		return err
	}
	plan.Block(func(w driver.Work) string {
		if len(recorded.Nodes) == 0 && w.Kind == topology.KindContainer {
			return "left as found" // it is of an apply that was killed, and so was never recorded
		}
		if t.Record.FaultState(w.Kind, w.Name).Is(driver.FaultJobFailed) {
			return "it has failed, and is not tried again by itself"
		}
		return ""
	})
	err = plan.Apply(ctx, engine.Options{Log: t.Env.Log}).Err()
	return errors.Join(err, back.Commit(ctx))
}

func (r *Rollout) record(ctx context.Context) {
	if len(r.Record.Graph.Nodes) == 0 {
		return // a first apply that was refused leaves nothing to remember
	}
	recordFaults(r.Record, r.result, time.Now())
	r.Journal.Removed = nil
	if !r.result.RolledBack {
		r.Journal.Runtime = r.Client.Runtime()
	}
	r.err = errors.Join(r.err, r.Save())
	if r.err == nil && r.Driver.UsesSecrets() {
		r.err = r.TidySecrets(ctx)
	}
}

// withRoutes adds the proxy's steps to those of the containers.
func withRoutes(result, routes engine.Result) engine.Result {
	result.Steps = append(result.Steps, slices.DeleteFunc(routes.Steps, func(step engine.Step) bool { return step.Kind != proxy.KindRoute })...)
	result.Notes, result.Warnings = append(result.Notes, routes.Notes...), append(result.Warnings, routes.Warnings...)
	return result
}
