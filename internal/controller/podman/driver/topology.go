package driver

import (
	"context"
	"fmt"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

// A Topology is one topology's record, beside Podman.
type Topology struct {
	Record *store.Record
	Env    local.Env
	Client *api.Client
	Key    store.Key
	lock   *engine.Lock
}

// Open waits for the topology's lock, which is held until Close.
func Open(ctx context.Context, env local.Env, client *api.Client, name string) (*Topology, error) {
	lock, err := store.Lock(ctx, env, name)
	if err != nil {
		return nil, err
	}
	t := &Topology{Env: env, Client: client, lock: lock}
	if err := t.read(ctx, name); err != nil {
		lock.Release()
		return nil, err
	}
	return t, nil
}

// Look is Open for a preview. It takes no lock and writes nothing, and no plan of its drivers can be applied.
func Look(ctx context.Context, env local.Env, client *api.Client, name string) (*Topology, error) {
	t := &Topology{Env: env, Client: client}
	return t, t.read(ctx, name)
}

func (t *Topology) read(ctx context.Context, name string) (err error) {
	if t.Record, err = store.Read(t.Env.Config, name); err != nil {
		return err
	}
	t.Key, err = store.ReadKey(ctx, t.Env.Config, t.lock != nil)
	return err
}

// Close releases the lock.
func (t *Topology) Close() { t.lock.Release() }

// Prepare makes the driver for a graph that may replace the recorded one, and reads the graph's secrets.
func (t *Topology) Prepare(ctx context.Context, g engine.Graph) (*Driver, error) {
	if was, is := t.Record.Graph.Labels[topology.LabelNamespace], g.Labels[topology.LabelNamespace]; was != "" && was != is {
		return nil, fmt.Errorf("a topology %q of namespace %q is applied, from %s: give this one another name, or remove that one first",
			g.Name, was, t.Record.Graph.Labels[topology.LabelFile])
	}
	d, err := t.NewDriver(g)
	if err != nil {
		return nil, err
	}
	return d, d.ReadSecrets(ctx, t.lock != nil)
}
