// Package driver is the Proxmox driver of the engine, and the work on single guests that is no graph: snapshots and removal.
//
// No guest is ever pruned, and none is touched unless it is provably its module's.
package driver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/device/https"
	"mothership/internal/engine"
	"mothership/internal/guest"
	"mothership/internal/site/local"
)

// The driver keeps what it observed in its own maps, so an object has no state.
type (
	object = engine.Object[struct{}]
	work   = engine.Work[struct{}]
)

// Options steer one pass.
type Options struct {
	// Create lets a missing guest be made. Otherwise it is an alarm, since a new one would lack the data.
	Create bool
	// AllowDisruption permits changes that need a reboot. Otherwise they are deferred.
	AllowDisruption bool
	// AddOnly drops no VLAN from a bridge or a trunk.
	AddOnly bool
	// Leaving are memberships to end, as nodes of KindHA and KindBackup.
	Leaving []engine.Node
}

// A resource is one node's knowledge of itself. Each kind has a file.
type resource interface {
	// observe starts the reads that it needs. One that several need is made once.
	observe(d *Driver, read reader)
	// exists says whether its object is there.
	exists(d *Driver) bool
	diff(d *Driver) engine.Diff
	do(ctx context.Context, d *Driver, action engine.Action) error
}

// A guestResource is a guest, or is attached to one.
type guestResource interface{ identity() guest.Identity }

// A Driver makes one pass.
type Driver struct {
	Options
	env       local.Env
	client    *api.Client
	resources map[engine.Key]resource
	cluster   api.Cluster

	mu       sync.Mutex
	configs  map[int]api.Fields
	statuses map[int]api.Fields
	networks map[string]network // by node
	ha       haState
	jobs     []api.Fields
	// inBackupJob is the selection of the site's own job.
	inBackupJob func(vmid int) bool
}

// New returns a driver.
func New(env local.Env, options Options) (*Driver, error) {
	client, err := api.New(env)
	return &Driver{
		Options: options, env: env, client: client, resources: map[engine.Key]resource{},
		configs: map[int]api.Fields{}, statuses: map[int]api.Fields{}, networks: map[string]network{},
	}, err
}

// Converge plans, and with apply also does the steps.
func (d *Driver) Converge(ctx context.Context, g engine.Graph, adopt, apply bool) (engine.Result, error) {
	for _, node := range d.Leaving {
		g.Owners = append(g.Owners, node.Owner)
	}
	options := engine.Options{Log: d.env.Log, Locks: d.env.Config, Jobs: 4}
	return engine.Converge[struct{}](ctx, d, engine.Request{Graph: g, Adopt: adopt}, apply, options)
}

// Locks has one lock for each guest, so that modules are still updated side by side, and one for each list that guests share.
func (d *Driver) Locks(g engine.Graph) (names []string) {
	for _, node := range slices.Concat(g.Nodes, d.Leaving) {
		r, _ := decode(node) // Observe reports a spec that cannot be read
		if attached, ok := r.(guestResource); ok {
			names = append(names, GuestLock(attached.identity()))
		}
		switch node.Kind {
		case guest.KindBackup: // the job has no digest
			names = append(names, "backup-job")
		case guest.KindBridge: // a node has one set of staged edits, which is applied or discarded whole
			names = append(names, "node-network")
		}
	}
	return names
}

// Kinds lists what the driver writes.
func (d *Driver) Kinds() []string {
	return []string{guest.KindGuest, guest.KindHA, guest.KindBackup, guest.KindTrunk, guest.KindBridge}
}

func decode(node engine.Node) (resource, error) {
	r := map[string]resource{
		guest.KindGuest: new(machine), guest.KindHA: new(failover), guest.KindBackup: new(membership),
		guest.KindTrunk: new(trunk), guest.KindBridge: new(bridge),
	}[node.Kind]
	return r, node.Decode(r)
}

// Observe reads the cluster, and then all that the nodes need, at once.
func (d *Driver) Observe(ctx context.Context, g engine.Graph) (objects []object, err error) {
	if d.cluster, err = d.client.Cluster(ctx); err != nil {
		return nil, err
	}
	nodes := slices.Concat(g.Nodes, d.Leaving)
	for _, node := range nodes {
		if d.resources[node.Key()], err = decode(node); err != nil {
			return nil, err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(https.Parallel)
	read := readOnce(ctx, group)
	for _, r := range d.resources {
		r.observe(d, read)
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if r := d.resources[node.Key()]; r.exists(d) {
			objects = append(objects, object{Key: node.Key(), Owner: d.ownerOf(r, node), Removal: engine.Undeclared(engine.Removes, node.Kind)})
		}
	}
	return objects, nil
}

// ownerOf gives what is attached to a guest the guest's owner. A guest that cannot be read is left for Diff to report.
func (d *Driver) ownerOf(r resource, node engine.Node) string {
	id := r.(guestResource).identity()
	if _, exists := d.cluster.Guests[id.VMID]; !exists || d.configs[id.VMID] == nil {
		return node.Owner
	}
	return d.owner(id)
}

// Diff compares one node.
func (d *Driver) Diff(node engine.Node, _ *object) engine.Diff {
	return d.resources[node.Key()].diff(d)
}

// Do makes one change.
func (d *Driver) Do(ctx context.Context, w work) error {
	return d.resources[engine.Key{Kind: w.Kind, Name: w.Name}].do(ctx, d, w.Action)
}

// A reader starts a read, unless one of the same path has been started.
type reader = func(path string, do func(context.Context) error)

func readOnce(ctx context.Context, group *errgroup.Group) reader {
	started := map[string]bool{}
	return func(path string, do func(context.Context) error) {
		if !started[path] {
			started[path] = true
			group.Go(func() error { return do(ctx) })
		}
	}
}

func find(list []api.Fields, key, value string) api.Fields {
	if i := slices.IndexFunc(list, func(item api.Fields) bool { return item[key] == value }); i >= 0 {
		return list[i]
	}
	return nil
}

func items(list string) []string { return strings.FieldsFunc(list, guest.IsSeparator) }

// GuestLock names the lock of whoever changes a guest.
func GuestLock(id guest.Identity) string { return fmt.Sprint("guest-", id.VMID) }
