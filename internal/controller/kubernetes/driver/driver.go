// Package driver takes the objects of one topology on a cluster to their graph, by server-side apply.
// Kubernetes does the scheduling and the healing.
package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/engine"
	"mothership/internal/engine/dag"
	"mothership/internal/engine/recent"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// Kinds lists the kinds of object that a topology has.
var Kinds = []string{kube.Claim, kube.Secret, kube.Policy, kube.Service, kube.Deployment, kube.Job, kube.CronJob, kube.Ingress}

// requests bounds the dry runs under way.
const requests = 8

// Work is a step of the driver.
type Work = engine.Work[*api.Object]

// Options steer one pass.
type Options struct {
	// Adopt also takes the fields that another manager owns.
	Adopt bool
	// StartEmpty and Refill let a claim be made anew that has held data: any, or those that are named.
	StartEmpty bool
	Refill     []string
	RunsJobs   bool
	// Restart names the containers whose pods are replaced.
	Restart []string
	// NoWait leaves it to Kubernetes to bring the pods up.
	NoWait bool
}

// A Driver makes one pass towards one graph.
type Driver struct {
	Options
	// Live is the namespace, as it was listed before the pass.
	Live api.Inventory
	// Notes tell what works differently on a cluster.
	Notes []string

	state  *store.State
	client *api.Client
	drafts map[engine.Key]*draft
	graph  engine.Graph
	// diffs are worked out in Observe, since some need an answer of the server.
	diffs map[engine.Key]engine.Diff

	progress recent.Reading[view]
	// earlierPods are those from before the first step. They say nothing about a new pod template.
	earlierPods func() (map[types.UID]bool, error)
	// applied has the reply to each apply, and output the last lines of each pod that failed, by key.
	applied, output sync.Map
}

// A Target is a graph whose secrets have their digests, with the content of each, and the namespace that it is compared with.
type Target struct {
	Graph  engine.Graph
	Values map[string][]byte
	Live   api.Inventory
}

// New translates a graph.
func New(ctx context.Context, state *store.State, client *api.Client, target Target, options Options) (*Driver, error) {
	d := &Driver{Options: options, Live: target.Live, state: state, client: client, drafts: map[engine.Key]*draft{}}
	d.earlierPods = sync.OnceValues(func() (map[types.UID]bool, error) { return d.listPods(ctx) })
	target.Graph.Name, d.graph.Name = state.Record.Name, state.Record.Name
	drafts, notes, err := translator{state, target.Graph, target.Values}.translate()
	for _, wanted := range drafts {
		d.drafts[wanted.Key] = wanted
		d.graph.Nodes = append(d.graph.Nodes, engine.NewNode(wanted.Kind, wanted.Name, nil, wanted.needs...))
	}
	d.Notes = notes
	return d, err
}

// Request asks the engine for the driver's graph.
func (d *Driver) Request() engine.Request { return engine.Request{Graph: d.graph, Adopt: d.Adopt} }

// Kinds is that of engine.Driver, as are the methods that follow.
func (d *Driver) Kinds() []string { return Kinds }

func (d *Driver) Locks(g engine.Graph) []string { return []string{topology.LockName(g.Name)} }

func (d *Driver) Observe(ctx context.Context, g engine.Graph) (objects []engine.Object[*api.Object], err error) {
	for key, object := range d.Live {
		effect := engine.Removes
		if object.HasPods() {
			effect = engine.Interrupts
		}
		objects = append(objects, engine.Object[*api.Object]{
			Key: key, Owner: Owner(object), State: object, Removal: engine.Undeclared(effect, key.Kind), Keep: key.Kind == kube.Claim,
		})
	}
	diffs, problems := make([]engine.Diff, len(g.Nodes)), make([]error, len(g.Nodes))
	dag.Each(len(g.Nodes), requests, func(i int) { diffs[i], problems[i] = d.compare(ctx, d.drafts[g.Nodes[i].Key()]) })
	d.diffs = map[engine.Key]engine.Diff{}
	for i, node := range g.Nodes {
		d.diffs[node.Key()] = diffs[i]
	}
	return objects, cmp.Or(problems...)
}

func (d *Driver) Diff(node engine.Node, _ *engine.Object[*api.Object]) engine.Diff {
	return d.diffs[node.Key()]
}

// Check has the server try each new object, so that one that it refuses is found before anything is changed.
func (d *Driver) Check(ctx context.Context, w Work) error {
	if w.Action != engine.Create {
		return nil
	}
	_, err := d.client.Apply(ctx, w.Node.Key(), d.drafts[w.Node.Key()].Object, api.ApplyOptions{DryRun: true})
	return err
}

func (d *Driver) Do(ctx context.Context, w Work) error {
	if _, err := d.earlierPods(); err != nil {
		return engine.FinalFault(engine.FaultOf(err).Reason, err)
	}
	if w.Action == engine.Delete || w.Action == engine.Replace {
		if err := d.remove(ctx, w.Live.State); err != nil || w.Action == engine.Delete {
			return err
		}
	}
	wanted := d.drafts[w.Node.Key()]
	if w.Adopt && w.Kind == kube.Claim {
		delete(wanted.Object, "spec")
	}
	applied, err := d.client.Apply(ctx, wanted.Key, wanted.Object, api.ApplyOptions{Force: d.Adopt})
	if err == nil && d.restarts(wanted) {
		change := kube.Object{}
		child(change, "template", "metadata", "annotations")[restartAnnotation] = time.Now().Format(time.RFC3339Nano)
		applied, err = d.client.Override(ctx, wanted.Key, change)
	}
	if err == nil {
		d.applied.Store(wanted.Key, applied)
	}
	return err
}

// remove waits until the pods have gone too, so that no two of them write to one claim.
func (d *Driver) remove(ctx context.Context, object *api.Object) error {
	if err := d.client.Delete(ctx, object); err != nil || !object.HasPods() {
		return err
	}
	return awaitStop(ctx, func() (bool, error) {
		now, err := d.look(ctx)
		left := now.objects[object.Key()]
		return err == nil && (left == nil || left.UID != object.UID), err
	})
}

func (d *Driver) StartsEarly(node, need engine.Node) bool {
	return api.RunsPods(need.Kind) && slices.Contains(d.drafts[node.Key()].NoWait, need.Name)
}

// MakeClaims makes the claims of some volumes that do not exist, and records them all in memory.
func (d *Driver) MakeClaims(ctx context.Context, volumes []string) error {
	for _, name := range volumes {
		claim, wanted := d.Live.Claim(name), d.drafts[engine.Key{Kind: kube.Claim, Name: kube.Name(name)}]
		var err error
		if claim == nil {
			claim, err = d.client.Apply(ctx, wanted.Key, wanted.Object, api.ApplyOptions{})
		} else if Owner(claim) != d.state.Record.Name {
			err = fmt.Errorf("a claim %s exists, and is not ours", claim.Name)
		}
		if err != nil {
			return err
		}
		d.state.Record.Volumes[name] = store.Volume{Created: claim.CreationTimestamp.Time}
	}
	return nil
}

// Remember notes in the record the claims that there are after the pass. If the graph was reached, its jobs count as finished.
func (d *Driver) Remember(reached bool) {
	r := d.state.Record
	if reached {
		clear(r.Containers)
	}
	for key, wanted := range d.drafts {
		object := d.Live[key]
		if applied, found := d.applied.Load(key); found {
			object = applied.(*api.Object)
		}
		if key.Kind == kube.Claim && object != nil && Owner(object) == r.Name {
			r.Volumes[wanted.origin] = store.Volume{Created: object.CreationTimestamp.Time}
		}
		if key.Kind == kube.Job && reached {
			r.Containers[wanted.origin] = store.Container{ID: wanted.hash()}
		}
	}
}

// Output returns the last lines of the pod at which a step has failed, with the name of its container.
func (d *Driver) Output(step engine.Step) (container string, lines []string) {
	key := engine.Key{Kind: step.Kind, Name: step.Name}
	if kept, found := d.output.Load(key); found {
		return d.drafts[key].origin, kept.([]string)
	}
	return "", nil
}
