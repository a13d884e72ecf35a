// Package converge is the Podman driver of the engine, and the applies, rollbacks and healing that use it.
package converge

import (
	"context"
	"slices"
	"sync"
	"time"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// The engine's types for this driver. Only a container has state beyond the driver's own lists.
type (
	object = engine.Object[api.Container]
	work   = engine.Work[api.Container]
	plan   = engine.Plan[api.Container]
)

// A driver makes one pass over one topology.
type driver struct {
	*Topology
	graph engine.Graph
	// specs and previous are the containers of this graph and of the recorded one, by name.
	specs, previous map[string]*topology.Container
	volumeSpecs     map[string]topology.Volume
	networkSpecs    map[string]topology.Network
	writesToHost    bool
	secrets         secretSet
	images          imageSet
	hashes          map[string]map[string]string // the fieldHashes of each container
	// restart gives the reason for restarting a container that runs. suspects are restarted if they fail one more probe.
	restart  map[string]string
	suspects []string
	// settle is how long a replaced container, and with settleNew also a new one, must stay up.
	settle    time.Duration
	settleNew bool

	// healing makes Observe take the list of all containers, which the passes over other topologies share.
	healing bool

	// What Observe saw. containers has the topology's own, and the others where they matter to the plan.
	containers []api.Container
	volumes    map[string]*api.Volume
	networks   map[string]api.Network
	// outgoing are the containers that the plan replaces or deletes.
	outgoing []work
	stopping sync.Map // a mutex for each container, by its id

	// mu guards the record and the swaps while steps run.
	mu    sync.Mutex
	swaps map[string]*swap
	// disturbed says that a container was stopped to make way for another.
	disturbed bool
	deferred  []string
}

func (t *Topology) newDriver(g engine.Graph) (d *driver, err error) {
	d = &driver{Topology: t, graph: g, restart: map[string]string{}, swaps: map[string]*swap{}}
	if d.specs, err = store.Specs(g); err != nil {
		return nil, err
	}
	for _, spec := range d.specs {
		d.writesToHost = d.writesToHost || len(spec.WrittenFolders()) > 0
	}
	if d.volumeSpecs, err = topology.SpecsOf[topology.Volume](g, topology.KindVolume); err != nil {
		return nil, err
	}
	if d.networkSpecs, err = topology.SpecsOf[topology.Network](g, topology.KindNetwork); err != nil {
		return nil, err
	}
	d.previous, err = store.Specs(t.Record.Graph)
	return d, err
}

func (d *driver) plan(ctx context.Context, adopt bool) (*plan, error) {
	p, err := engine.NewPlan[api.Container](ctx, d.lock, d, engine.Request{Graph: d.graph, Adopt: adopt})
	if err == nil {
		d.outgoing = slices.DeleteFunc(p.Work(), func(w work) bool { return w.Kind != topology.KindContainer || !w.Destroys() })
	}
	return p, err
}

func (d *driver) Locks(engine.Graph) []string { return []string{store.LockName(d.Record.Name)} }

func (d *driver) Kinds() []string {
	return []string{topology.KindNetwork, topology.KindVolume, topology.KindContainer}
}

func (d *driver) Diff(node engine.Node, live *object) engine.Diff {
	switch {
	case node.Kind == topology.KindContainer:
		return d.diffContainer(node.Name, live)
	case node.Kind == topology.KindVolume:
		return d.diffVolume(node.Name)
	case live == nil:
		return engine.Missing(node.Kind)
	case d.networks[node.Name].Internal != d.networkSpecs[node.Name].Internal:
		return engine.Alarm("network-changed", "the existing network has internal: %t, which cannot change: say so too, or declare a network of another name",
			d.networks[node.Name].Internal)
	}
	return engine.Diff{}
}

func (d *driver) Do(ctx context.Context, w work) error {
	switch {
	case w.Action == engine.Delete:
		return d.delete(ctx, w)
	case w.Kind == topology.KindContainer:
		return d.doContainer(ctx, w)
	case w.Kind == topology.KindVolume:
		return d.ensureVolume(ctx, w.Name, d.volumeSpecs[w.Name])
	case w.Adopt:
		d.locked(func() { d.Record.AdoptedNetworks[w.Name] = true })
		return nil
	}
	return d.client.CreateNetwork(ctx, w.Name, d.networkSpecs[w.Name].Internal, d.key.Labels(d.Record.Name))
}

func (d *driver) delete(ctx context.Context, w work) error {
	if w.Kind == topology.KindContainer {
		return d.client.Remove(ctx, w.Live.State.ID)
	}
	// Deletions come after everything else has proved itself, so the replaced containers, which are on the network, can go.
	if err := d.discardOld(ctx); err != nil {
		return err
	}
	return d.client.RemoveNetwork(ctx, w.Name)
}

func (d *driver) locked(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}
