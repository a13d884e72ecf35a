package rollout

import (
	"context"
	"errors"
	"slices"
	"time"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/engine"
	"mothership/internal/site"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// Preview compares a graph with what exists. It changes nothing, and needs no lock.
func Preview(ctx context.Context, t *driver.Topology, g engine.Graph, options runner.Options) (engine.Result, error) {
	r, err := prepare(ctx, t, g, options)
	if err != nil {
		return engine.Result{}, err
	}
	result, err := engine.Preview[api.Container](ctx, r.Driver, engine.Request{Graph: g, Adopt: options.Adopt})
	result.Notes = r.Driver.Notes()
	if err != nil {
		return result, err
	}
	routes, err := t.PlanRoutes(ctx, g)
	return withRoutes(result, routes), err
}

// Restart restarts the named containers, or all but the jobs, each once the containers that it needs are ready.
func Restart(ctx context.Context, t *driver.Topology, given []string) (engine.Result, error) {
	names, err := t.Record.ChooseApps(given)
	if err != nil {
		return engine.Result{}, err
	}
	return runRecorded(ctx, t, restart{names: names, isWhole: len(given) == 0})
}

// A restart names the containers to restart. isWhole says that these are all.
type restart struct {
	names   []string
	isWhole bool
}

// Stop stops every container, each before the containers that it needs. They stay stopped until Start.
func Stop(ctx context.Context, t *driver.Topology, stop *site.Stop) error {
	if err := t.Record.MarkStopped(stop); err != nil {
		return err
	}
	return stopAll(ctx, t)
}

// stopAll also ends the runs of jobs.
func stopAll(ctx context.Context, t *driver.Topology) error {
	if err := t.Stop(ctx, func(string, api.Container) bool { return true }); err != nil {
		return err
	}
	_, err := t.CollectJobs(ctx)
	return err
}

// Start ends a stop or a pause, and starts the containers in order. If one fails, the watcher goes on trying.
func Start(ctx context.Context, t *driver.Topology) (engine.Result, error) {
	t.Record.Stopped, t.Record.Paused = nil, false
	if err := t.Record.Save(); err != nil {
		return engine.Result{}, err
	}
	return runRecorded(ctx, t, restart{})
}

// runRecorded makes the recorded graph run, and restarts the named containers.
func runRecorded(ctx context.Context, t *driver.Topology, again restart) (engine.Result, error) {
	d, err := t.NewDriver(t.Record.Graph)
	if err != nil {
		return engine.Result{}, err
	}
	for _, name := range again.names {
		d.Restart[name] = "restart"
		if fault := t.Record.FaultState(topology.KindContainer, name).Fault; fault != nil && !fault.Recovered {
			d.Settle, d.SettleAll = failingSettle, true
		}
	}
	plan, err := d.Plan(ctx)
	if err != nil {
		return engine.Result{}, err
	}
	// All stop first, which is partly side by side, but only if nothing is known to keep one from starting again.
	isUnsure := func(w driver.Work) bool {
		return w.Action != engine.Update || w.Live != nil && w.Live.State.State == "paused"
	}
	if again.isWhole && !slices.ContainsFunc(plan.Work(), isUnsure) && plan.Check(ctx, engine.Options{Log: t.Env.Log}).OK() {
		if err := stopAll(ctx, t); err != nil {
			t.Env.Log.Warnf("%s; trying again", err)
		}
	}
	result := plan.Apply(ctx, engine.Options{Log: t.Env.Log})
	recordFaults(t.Record, result, time.Now())
	return result, errors.Join(d.Commit(ctx), t.Record.Save())
}

// Remove takes the topology's containers and networks away. Its volumes stay, and the journal remembers them.
func Remove(ctx context.Context, t *driver.Topology) (engine.Result, error) {
	nothing := engine.Graph{Name: t.Record.Name}
	d, err := t.NewDriver(nothing)
	if err != nil {
		return engine.Result{}, err
	}
	plan, err := d.Plan(ctx)
	if err != nil {
		return engine.Result{}, err
	}
	if !t.Record.Exists() && len(plan.Work()) == 0 {
		return engine.Result{}, store.NotApplied(t.Env.Config, topology.Podman, t.Record.Name)
	}
	// Should this be cut short, the watcher must not bring back what is half gone.
	t.Record.Paused = true
	if err := t.Record.Save(); err != nil {
		return engine.Result{}, err
	}
	result := plan.Apply(ctx, engine.Options{Log: t.Env.Log})
	result.Notes = d.Notes()
	if !result.OK() {
		return result, nil
	}
	return result, t.MarkRemoved()
}

// failingSettle is how long a restart watches containers that have been failing, before it calls them restarted.
const failingSettle = 2 * time.Second
