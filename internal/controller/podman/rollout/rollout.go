// Package rollout takes a topology from its recorded graph to another, and back if that fails.
package rollout

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"mothership/internal/controller/podman/driver"
	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// Options steer a rollout.
type Options struct {
	topology.Options
	Adopt bool
	// Release marks a module's update. It takes moved tags where that is safe, and new containers must settle too.
	Release bool
}

// A state is where a rollout stands:
//
//	preparing -> applying -> committing -> recording -> finished
//	                     \-> undoing ----/
type state int

const (
	preparing  state = iota // read secrets, pull and plan; nothing runs differently yet
	applying                // do the steps; replaced containers are kept
	committing              // keep what came up, and remove the replaced containers
	undoing                 // put the replaced containers back
	recording               // save the faults, and remove secrets that nothing uses
	finished
)

type rollout struct {
	*driver.Topology
	graph   engine.Graph
	options Options

	driver *driver.Driver
	plan   *driver.Plan
	result engine.Result
	err    error
}

// Apply reaches a graph, and records it for the watcher. If that fails, the previous containers are put back and the
// previous graph stands. Where there is nothing to go back to, what came up stays, and the watcher goes on from there.
func Apply(ctx context.Context, t *driver.Topology, g engine.Graph, options Options) (engine.Result, error) {
	r := &rollout{Topology: t, graph: g, options: options}
	// Once the steps have begun, the rollout is seen to its end.
	lasting := context.WithoutCancel(ctx)
	for current := preparing; current != finished; {
		switch current {
		case preparing:
			current = r.prepare(ctx)
		case applying:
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
	return r.result, r.err
}

func (r *rollout) prepare(ctx context.Context) state {
	if r.driver, r.err = r.Prepare(ctx, r.graph); r.err != nil {
		return finished
	}
	r.driver.Settle, r.driver.SettleNew = r.options.Settle, r.options.Release
	switch {
	case r.options.Pull:
		r.err = r.driver.PullAll(ctx)
	case r.options.Release:
		r.result.Deferred, r.err = r.driver.FollowTags(ctx)
	}
	if r.err != nil {
		return finished
	}
	if r.plan, r.err = r.driver.Plan(ctx, r.options.Adopt); r.err != nil {
		return finished
	}
	return applying
}

func (r *rollout) apply(ctx context.Context) state {
	notes, deferred := r.driver.Notes(), r.result.Deferred
	atomic := allOrNothing(r.plan.Work(), r.Record.Proven)
	r.result = r.plan.Apply(ctx, engine.Options{Log: r.Env.Log, StopEarly: atomic, AwaitAll: true})
	r.result.Notes, r.result.Deferred = notes, deferred
	if atomic && !reached(r.result) {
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

// reached ignores a deletion that failed, which is no reason to undo the rest.
func reached(result engine.Result) bool {
	return !slices.ContainsFunc(result.Steps, func(s engine.Step) bool { return s.Action != engine.Delete && s.Status != engine.Done })
}

func (r *rollout) commit(ctx context.Context) state {
	if reached(r.result) || !r.Record.Proven {
		r.err = r.driver.RecordGraph(reached(r.result))
	}
	r.err = errors.Join(r.err, r.driver.Commit(ctx))
	return recording
}

func (r *rollout) undo(ctx context.Context) state {
	err := engine.Retry(ctx, 6, nil, func() error { return r.driver.PutBack(ctx) })
	if r.driver.Touched() {
		err = errors.Join(err, r.startRecorded(ctx))
	}
	r.result.RolledBack = err == nil
	if err != nil {
		r.result.Notes = append(r.result.Notes, "Putting the previous containers back failed: "+err.Error())
	}
	return recording
}

// startRecorded starts the containers of the recorded graph, in order.
func (r *rollout) startRecorded(ctx context.Context) error {
	recorded := r.Record.Graph
	recorded.Name = r.Record.Name
	back, err := r.NewDriver(recorded)
	if err != nil {
		return err
	}
	plan, err := back.Plan(ctx, false)
	if err != nil {
		return err
	}
	plan.Block(func(w driver.Work) string {
		if len(recorded.Nodes) == 0 && w.Kind == topology.KindContainer {
			return "left as found" // it is of an apply that was killed, and so was never recorded
		}
		return ""
	})
	if problems := plan.Apply(ctx, engine.Options{Log: r.Env.Log}).Problems(); len(problems) > 0 {
		err = errors.New(strings.Join(problems, "; "))
	}
	return errors.Join(err, back.Commit(ctx))
}

func (r *rollout) record(ctx context.Context) {
	if len(r.Record.Graph.Nodes) == 0 {
		return // a first apply that was refused leaves nothing to remember
	}
	recordFaults(r.Record, r.result, time.Now())
	r.err = errors.Join(r.err, r.Record.Save())
	if r.err == nil && r.driver.UsesSecrets() {
		r.err = r.TidySecrets(ctx)
	}
}
