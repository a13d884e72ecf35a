// Package driver is the Podman driver of the engine. It compares one topology with Podman, and makes single changes.
//
// A replaced container is only stopped and renamed. Whoever applies a plan then calls Commit or PutBack: see rollout and heal.
package driver

import (
	"context"
	"slices"
	"sync"
	"time"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// Work is a step of this driver. Only a container has state beyond the driver's own lists.
type Work = engine.Work[api.Container]

// Plan is a plan of this driver.
type Plan = engine.Plan[api.Container]

type object = engine.Object[api.Container]

// Options steer one pass. Set them before Plan.
type Options struct {
	// KeepsOutput says that the caller will use KeepOutput, since a container that fails may be removed.
	KeepsOutput bool
	// Restart gives the reason for restarting a container that runs.
	Restart map[string]string
	// Suspects are restarted if they fail one more probe.
	Suspects []string
	// Settle is how long a replaced container, and with SettleNew also a new container, must stay up.
	Settle    time.Duration
	SettleNew bool
	// SharedList makes Observe take the list of all containers, which the passes over other topologies share.
	SharedList bool
	// SettleAll makes every container that is started stay up for Settle.
	SettleAll bool
	// GuardMoves refuses a container that would leave data behind, unless the owner has consented.
	GuardMoves bool
	topology.Consent
	// Refill lists volumes that get their data from a copy, and so may be made anew.
	Refill []string
	// Adopt takes over foreign objects, and containers that are newer than the record.
	Adopt bool
	// RunsJobs runs each job that has changed, or whose dependant is made anew. Without it, only a job runs that has never succeeded.
	RunsJobs bool
	// Launch is a job that is started, and not waited for.
	Launch string
}

// desired is the graph of a pass, decoded.
type desired struct {
	graph engine.Graph
	// Specs and previous are the containers of this graph and of the recorded graph, by name.
	Specs, previous map[string]*topology.Container
	volumeSpecs     map[string]topology.Volume
	networkSpecs    map[string]topology.Network
	writesToHost    bool
	// former are the containers that ran last. They are previous, unless the topology was removed.
	former map[string]*topology.Container
}

// observed is what Observe saw.
type observed struct {
	// containers has the topology's own, and the others where they matter to the plan.
	containers []api.Container
	listsAll   bool // containers has the others too
	volumes    map[string]*api.Volume
	networks   map[string]api.Network
	hashes     map[string]map[string]string // the fieldHashes of each spec
	// NewestSerial is the highest serial that a container of the topology bears.
	NewestSerial int
	// live has the object of each declared container that exists.
	live map[string]*object
	// sharesStacks says that a declared or existing container shares the network stack of another.
	sharesStacks bool
	// dueJobs says why each job runs in this pass, and staleSince which leader a follower has not restarted with.
	dueJobs, staleSince map[string]string
	// starts marks the containers that the plan starts anew.
	starts map[string]bool
}

// A Driver makes one pass over one topology.
type Driver struct {
	*Topology
	Options
	desired
	observed
	secrets secretSet
	images  imageSet

	// mu guards the record and the changes while steps run.
	mu sync.Mutex
	changes
	// Moves maps each volume that is to be filled to the volume or folder whose data it takes over.
	Moves map[string]string
}

// NewDriver makes the driver for a graph whose secrets are digests already, as those of the recorded graph are.
func (t *Topology) NewDriver(g engine.Graph) (d *Driver, err error) {
	d = &Driver{Topology: t}
	d.graph, d.Restart, d.swaps = g, map[string]string{}, map[string]*swap{}
	d.succeeded = map[string]bool{}
	if d.Specs, err = store.Specs(g); err != nil {
		return nil, err
	}
	for _, spec := range d.Specs {
		d.writesToHost = d.writesToHost || len(spec.WrittenFolders()) > 0
	}
	if d.volumeSpecs, err = topology.SpecsOf[topology.Volume](g, topology.KindVolume); err != nil {
		return nil, err
	}
	if d.networkSpecs, err = topology.SpecsOf[topology.Network](g, topology.KindNetwork); err != nil {
		return nil, err
	}
	if d.previous, err = store.Specs(t.Record.Graph); err != nil {
		return nil, err
	}
	d.former, d.Moves = d.previous, map[string]string{}
	if len(d.previous) == 0 {
		d.former, err = store.Specs(t.Former)
	}
	return d, err
}

// Plan observes and compares, under the topology's lock.
func (d *Driver) Plan(ctx context.Context) (*Plan, error) {
	p, err := engine.NewPlan[api.Container](ctx, d.lock, d, engine.Request{Graph: d.graph, Adopt: d.Adopt})
	if err == nil {
		d.outgoing = slices.DeleteFunc(p.Work(), func(w Work) bool { return w.Kind != topology.KindContainer || !w.Destroys() })
		d.unready = map[string]bool{}
		for _, w := range p.Work() {
			d.unready[w.Name] = d.unready[w.Name] || w.Kind == topology.KindContainer && w.Action != engine.Delete
		}
	}
	return p, err
}

func (d *Driver) Locks(engine.Graph) []string { return []string{topology.LockName(d.Record.Name)} }

func (d *Driver) Kinds() []string {
	return []string{topology.KindNetwork, topology.KindVolume, topology.KindContainer}
}

func (d *Driver) Diff(node engine.Node, live *object) engine.Diff {
	switch {
	case node.Kind == topology.KindContainer && d.NewestSerial > d.Journal.Serial && !d.Adopt:
		return engine.Alarm("record-outdated", "the containers are newer than the record in %s, as if an older copy of that folder was put back, "+
			"so nothing is changed or healed: put the newer copy back, or accept what is declared now with %s", d.Env.Config.Dir, d.Remedy("--adopt", true))
	case node.Kind == topology.KindContainer:
		diff := d.diffPassword(node.Name, d.diffContainer(node.Name, live))
		d.noteStart(node.Name, live, diff)
		return diff
	case node.Kind == topology.KindVolume:
		return d.diffVolume(node.Name)
	}
	return d.diffNetwork(node.Name, live)
}

func (d *Driver) Do(ctx context.Context, w Work) error {
	switch {
	case w.Action == engine.Delete:
		return d.delete(ctx, w)
	case w.Kind == topology.KindContainer && d.Specs[w.Name].Job != nil:
		return d.doJob(ctx, w)
	case w.Kind == topology.KindContainer:
		return d.doWithPassword(ctx, w)
	case w.Kind == topology.KindVolume:
		return d.ensureVolume(ctx, w.Name, d.volumeSpecs[w.Name])
	}
	return d.doNetwork(ctx, w)
}

func (d *Driver) delete(ctx context.Context, w Work) error {
	if w.Kind == topology.KindContainer {
		if d.Specs[w.Live.State.Labels[label.Name]] == nil { // else it is a leftover, beside the container that serves
			d.holdFor(ctx, w.Live.State)
		}
		return d.remove(ctx, w.Live.State.ID)
	}
	// Deletions come after everything else has proved itself, so the replaced containers, which are on the network, can go.
	if err := d.discardOld(ctx); err != nil {
		return err
	}
	return d.Client.RemoveNetwork(ctx, w.Name)
}

func (d *Driver) locked(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}
