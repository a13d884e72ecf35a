package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A Topology is one topology's record, beside Podman.
type Topology struct {
	store.State
	Client *api.Client
	lock   *engine.Lock
	// gating lets one step at a time set a gate. drainFailed says that requests have had their time to finish.
	gating      sync.Mutex
	drainFailed atomic.Bool
}

// An Opener is Open, OpenIdle or Look.
type Opener func(ctx context.Context, env local.Env, client *api.Client, name string) (*Topology, error)

// Open waits for the topology's lock, which is held until Close.
func Open(ctx context.Context, env local.Env, client *api.Client, name string) (*Topology, error) {
	lock, err := store.Lock(ctx, env, name)
	if err != nil {
		return nil, err
	}
	t := &Topology{Client: client, lock: lock}
	if err = t.read(ctx, env, name); err == nil {
		err = t.EndLease(ctx)
	}
	if err != nil {
		lock.Release()
		return nil, err
	}
	return t, nil
}

// Look is Open for a preview. It takes no lock and writes nothing, and no plan of its drivers can be applied.
func Look(ctx context.Context, env local.Env, client *api.Client, name string) (*Topology, error) {
	t := &Topology{Client: client}
	return t, t.read(ctx, env, name)
}

func (t *Topology) read(ctx context.Context, env local.Env, name string) (err error) {
	if t.State, err = store.ReadState(ctx, env, topology.Podman, name, t.lock != nil); err != nil {
		return err
	}
	return t.checkRuntime(ctx)
}

// checkRuntime accepts a new address only if the topology is found there. It records that address,
// since the containers that prove it may be gone the next time.
func (t *Topology) checkRuntime(ctx context.Context) error {
	applied := t.Journal.Runtime
	if applied == "" || applied == t.Client.Runtime() || !t.Record.Exists() {
		return nil
	}
	found, err := t.isHere(ctx)
	if err != nil || found && t.lock == nil {
		return err
	}
	if found {
		t.Journal.Runtime = t.Client.Runtime()
		if err := t.Journal.Save(); err != nil { // a full disk must not keep it from being healed
			t.Env.Log.For(t.Record.Name).Warnf("%s", err)
		}
		return nil
	}
	return engine.PermanentFault(runner.OtherRuntime, fmt.Errorf("topology %q runs on the Podman at %s, and this is the one at %s: "+
		"name that one in CONTAINER_HOST or the settings. If it is gone for good, run 'mothership container remove %[1]s --force'",
		t.Record.Name, applied, t.Client.Runtime()))
}

// isHere reports whether this Podman has a recorded container, under any name, or a recorded volume.
func (t *Topology) isHere(ctx context.Context) (bool, error) {
	own, err := t.Client.Labelled(ctx, label.Topology, t.Record.Name)
	recorded := func(c api.Container) bool { return t.Record.Containers[c.Labels[label.Name]].ID == c.ID }
	if err != nil || slices.ContainsFunc(own, recorded) {
		return err == nil, err
	}
	volumes, err := t.Client.Volumes(ctx)
	for name, known := range t.Record.Volumes {
		if live := volumes[name]; live != nil && live.CreatedAt.Equal(known.Created) {
			return true, nil
		}
	}
	return false, err
}

// Remedy is the command that applies the topology again, with an option. A release says that the option concerns a new release.
func (t *Topology) Remedy(option string, release bool) string {
	return Remedy(t.Record, option, release)
}

// Remedy names the file that is being applied. The record has none after a removal, and the old name after a move.
func (d *Driver) Remedy(option string, release bool) string {
	if file := d.graph.Labels[topology.LabelFile]; file != "" && d.Record.Module == "" {
		return applyCommand(file, option)
	}
	return d.Topology.Remedy(option, release)
}

func applyCommand(file, option string) string {
	return fmt.Sprintf("'mothership container apply %s %s'", file, option)
}

// Remedy is Topology.Remedy for a record.
func Remedy(r *store.Record, option string, release bool) string {
	switch {
	case r.Module == "":
		return applyCommand(cmp.Or(r.Graph.Labels[topology.LabelFile], "FILE"), option)
	case !r.Exists():
		return fmt.Sprintf("'mothership add %s %s'", r.Module, option)
	case release:
		return fmt.Sprintf("'mothership module update %s %s'", r.Module, option)
	}
	return fmt.Sprintf("'mothership module reconcile %s --apply %s'", r.Module, option)
}

// Close sets the gates of the topology's routes, and releases the lock.
func (t *Topology) Close() {
	if t.lock == nil {
		return
	}
	if err := t.settleGates(); err != nil {
		t.Env.Log.For(t.Record.Name).Warnf("%s", err)
	}
	t.lock.Release()
	t.lock = nil // a second Close must not set the routes and gates from a record that is stale by then
}

// Prepare makes the driver for a graph that may replace the recorded one, and reads the graph's secrets.
func (t *Topology) Prepare(ctx context.Context, g engine.Graph, options Options) (*Driver, error) {
	if was, is := t.Record.Graph.Labels[topology.LabelNamespace], g.Labels[topology.LabelNamespace]; was != "" && was != is {
		return nil, fmt.Errorf("a topology %q of namespace %q is applied, from %s: give this one another name, or remove that one first",
			g.Name, was, t.Record.Graph.Labels[topology.LabelFile])
	}
	d, err := t.NewDriver(g)
	if err != nil {
		return nil, err
	}
	for name, spec := range d.Specs {
		if spec.Replicas > 1 {
			return nil, fmt.Errorf("container %s has %d replicas, and Podman runs one: remove replicas, or apply it with --runtime kubernetes", name, spec.Replicas)
		}
	}
	d.Options = options
	return d, d.ReadSecrets(ctx, t.lock != nil)
}
