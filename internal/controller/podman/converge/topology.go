package converge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

// A Topology is one topology's record, beside Podman.
type Topology struct {
	Record *store.Record
	env    local.Env
	client *api.Client
	key    store.Key
	lock   *engine.Lock
}

// Open waits for the topology's lock, which is held until Close.
func Open(ctx context.Context, env local.Env, client *api.Client, name string) (*Topology, error) {
	lock, err := store.Lock(ctx, env, name)
	if err != nil {
		return nil, err
	}
	t, err := read(ctx, env, client, name, true)
	if err != nil {
		lock.Release()
		return nil, err
	}
	t.lock = lock
	return t, nil
}

// Close releases the lock.
func (t *Topology) Close() { t.lock.Release() }

func read(ctx context.Context, env local.Env, client *api.Client, name string, writing bool) (t *Topology, err error) {
	t = &Topology{env: env, client: client}
	if t.Record, err = store.Read(env.Config, name); err != nil {
		return nil, err
	}
	t.key, err = store.ReadKey(ctx, env.Config, writing)
	return t, err
}

// Plan compares a graph with what exists. It takes no lock, and writes nothing.
func Plan(ctx context.Context, env local.Env, client *api.Client, g engine.Graph, adopt bool) (engine.Result, error) {
	t, err := read(ctx, env, client, g.Name, false)
	if err != nil {
		return engine.Result{}, err
	}
	d, err := t.prepare(ctx, g, false)
	if err != nil {
		return engine.Result{}, err
	}
	result, err := engine.Preview[api.Container](ctx, d, engine.Request{Graph: g, Adopt: adopt})
	result.Notes = d.notes()
	return result, err
}

// prepare makes the driver for a graph that may replace the recorded one.
func (t *Topology) prepare(ctx context.Context, g engine.Graph, writing bool) (*driver, error) {
	if was, is := t.Record.Graph.Labels[topology.LabelNamespace], g.Labels[topology.LabelNamespace]; was != "" && was != is {
		return nil, fmt.Errorf("a topology %q of namespace %q is applied, from %s: give this one another name, or remove that one first",
			g.Name, was, t.Record.Graph.Labels[topology.LabelFile])
	}
	d, err := t.newDriver(g)
	if err != nil {
		return nil, err
	}
	return d, d.readSecrets(ctx, writing)
}

// notes tell of a pause, of probes that cannot be made, and of volumes that stay behind.
func (d *driver) notes() (notes []string) {
	if d.Record.Paused && len(d.specs) > 0 {
		notes = append(notes, fmt.Sprintf("%s is paused: nothing heals it, or starts it after a reboot, until 'container-manager resume %[1]s'", d.Record.Name))
	}
	for _, name := range slices.Sorted(maps.Keys(d.specs)) {
		if spec := d.specs[name]; unreachable(d.client, spec) {
			notes = append(notes, fmt.Sprintf("%s counts as ready once it runs: with a rootless or remote Podman, its probe needs port %d to be published", name, spec.Health.Port))
		}
	}
	left := map[string]bool{}
	for _, node := range d.Record.Graph.Nodes {
		if _, declared := d.volumeSpecs[node.Name]; node.Kind == topology.KindVolume && !declared {
			left[node.Name] = true
		}
	}
	for name := range d.previous {
		for _, volume := range d.Record.Containers[name].Carried {
			left[volume] = d.specs[name] == nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		if left[name] && d.volumes[name] != nil {
			notes = append(notes, fmt.Sprintf("volume %s is kept, with its data; 'container-manager purge %[1]s' deletes it", name))
		}
	}
	return notes
}

// Restart restarts the named containers, or all, each once those that it needs are ready.
func (t *Topology) Restart(ctx context.Context, names []string) (engine.Result, error) {
	d, err := t.newDriver(t.Record.Graph)
	if err != nil {
		return engine.Result{}, err
	}
	known := slices.Sorted(maps.Keys(d.specs))
	if len(names) == 0 {
		names = known
	}
	for _, name := range names {
		if d.restart[name] = "restart"; d.specs[name] == nil {
			return engine.Result{}, fmt.Errorf("topology %q has no container %q%s", t.Record.Name, name, finding.Choices(name, known))
		}
	}
	p, err := d.plan(ctx, false)
	if err != nil {
		return engine.Result{}, err
	}
	result := p.Apply(ctx, engine.Options{Log: t.env.Log})
	t.noteApply(result)
	return result, errors.Join(d.keep(ctx), t.Record.Save())
}

// Remove takes the topology's containers, networks and secrets away. Its volumes stay.
func (t *Topology) Remove(ctx context.Context) (engine.Result, error) {
	d, err := t.newDriver(engine.Graph{Name: t.Record.Name})
	if err != nil {
		return engine.Result{}, err
	}
	p, err := d.plan(ctx, false)
	if err != nil {
		return engine.Result{}, err
	}
	if !t.Record.Exists() && len(p.Work()) == 0 {
		return engine.Result{}, store.NotApplied(t.env.Config, t.Record.Name)
	}
	// Should this be cut short, the watcher must not bring back what is half gone.
	t.Record.Paused = true
	if err := t.Record.Save(); err != nil {
		return engine.Result{}, err
	}
	result := p.Apply(ctx, engine.Options{Log: t.env.Log})
	if result.Notes = d.notes(); !result.OK() {
		return result, nil
	}
	t.Record.Graph, t.Record.Snapshot = d.graph, nil
	return result, errors.Join(t.TidySecrets(ctx), t.Record.Delete())
}
