package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/site/local"
)

// Preview compares a graph with what exists. It takes no lock, and writes nothing.
func Preview(ctx context.Context, env local.Env, client *api.Client, g engine.Graph, adopt bool) (engine.Result, error) {
	t, err := driver.Look(ctx, env, client, g.Name)
	if err != nil {
		return engine.Result{}, err
	}
	d, err := t.Prepare(ctx, g)
	if err != nil {
		return engine.Result{}, err
	}
	result, err := engine.Preview[api.Container](ctx, d, engine.Request{Graph: g, Adopt: adopt})
	result.Notes = d.Notes()
	return result, err
}

// Restart restarts the named containers, or all, each once the containers that it needs are ready.
func Restart(ctx context.Context, t *driver.Topology, names []string) (engine.Result, error) {
	d, err := t.NewDriver(t.Record.Graph)
	if err != nil {
		return engine.Result{}, err
	}
	known := slices.Sorted(maps.Keys(d.Specs))
	if len(names) == 0 {
		names = known
	}
	for _, name := range names {
		if d.Specs[name] == nil {
			return engine.Result{}, fmt.Errorf("topology %q has no container %q%s", t.Record.Name, name, finding.Choices(name, known))
		}
		d.Restart[name] = "restart"
	}
	plan, err := d.Plan(ctx, false)
	if err != nil {
		return engine.Result{}, err
	}
	result := plan.Apply(ctx, engine.Options{Log: t.Env.Log})
	recordFaults(t.Record, result, time.Now())
	return result, errors.Join(d.Commit(ctx), t.Record.Save())
}

// Remove takes the topology's containers, networks and secrets away. Its volumes stay.
func Remove(ctx context.Context, t *driver.Topology) (engine.Result, error) {
	nothing := engine.Graph{Name: t.Record.Name}
	d, err := t.NewDriver(nothing)
	if err != nil {
		return engine.Result{}, err
	}
	plan, err := d.Plan(ctx, false)
	if err != nil {
		return engine.Result{}, err
	}
	if !t.Record.Exists() && len(plan.Work()) == 0 {
		return engine.Result{}, store.NotApplied(t.Env.Config, t.Record.Name)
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
	t.Record.Graph, t.Record.Snapshot = nothing, nil
	return result, errors.Join(t.TidySecrets(ctx), t.Record.Delete())
}
