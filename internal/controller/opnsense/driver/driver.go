// Package driver is the OPNsense driver of the engine.
//
// It counts on no savepoint or automatic revert, which 26.7 no longer has: what would cut the way to the firewall is refused beforehand.
package driver

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"mothership/internal/controller/opnsense/api"
	"mothership/internal/engine"
	"mothership/internal/network/firewall"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

// An object's state is the id of its item.
type (
	object = engine.Object[string]
	work   = engine.Work[string]
)

type driver struct {
	api     api.Client
	root    site.Root
	options firewall.Options
	graph   engine.Graph
	addOnly bool
	specs   map[engine.Key]firewall.Item
	pending *pending

	// What Observe saw. A kind whose API is missing has no entry in items.
	items          map[string]map[string]firewall.Fields // by kind and id
	listening      string
	assignable     bool
	signInEnforced bool

	// mu guards these while steps run. It is held for a whole step, since the firewall saves one change at a time anyway.
	mu         sync.Mutex
	interfaces []api.Interface
	ids        map[engine.Key]string
	links      *links // nil once a VLAN has been written
}

// Converge plans a request, and with apply also does its steps and then reloads each subsystem that they touched, once.
func Converge(ctx context.Context, env local.Env, client api.Client, request engine.Request, options firewall.Options, apply bool) (engine.Result, error) {
	d := &driver{
		api: client, root: env.Config, options: options, graph: request.Graph, addOnly: request.AddOnly,
		specs: map[engine.Key]firewall.Item{}, ids: map[engine.Key]string{},
	}
	return engine.Converge[string](ctx, d, request, apply, engine.Options{Log: env.Log, Locks: env.Config, Jobs: 1, Tries: 1})
}

// Locks gives every graph the same lock, since modules share aliases.
func (d *driver) Locks(engine.Graph) []string { return []string{"opnsense"} }

var kinds = append(slices.Sorted(maps.Keys(collections)), firewall.KindAllVLANs, firewall.KindAssignment, firewall.KindAddress, firewall.KindListen, firewall.KindSignIn)

func (d *driver) Kinds() []string { return kinds }

// Observe takes one request for each model, all at once.
func (d *driver) Observe(ctx context.Context, g engine.Graph) (_ []object, err error) {
	if d.pending, err = readPending(d.root); err != nil {
		return nil, err
	}
	for _, node := range g.Nodes {
		var item firewall.Item
		if err := node.Decode(&item); err != nil {
			return nil, err
		}
		d.specs[node.Key()] = item
	}
	var reads errgroup.Group
	models := map[string]func() (api.Model, error){}
	for _, c := range collections {
		if models[c.controller] == nil && d.concerns(c) {
			read := sync.OnceValues(func() (api.Model, error) { return d.api.Model(ctx, c.controller, c.model) })
			models[c.controller] = read
			reads.Go(func() error { _, _ = read(); return nil }) // its error is looked at below
		}
	}
	reads.Go(func() (err error) { d.interfaces, err = d.api.Interfaces(ctx); return err })
	if g.Name == firewall.ZonesOwner {
		reads.Go(func() error { return d.probeAssignment(ctx) })
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	d.items = map[string]map[string]firewall.Fields{}
	for kind, c := range collections {
		if models[c.controller] == nil {
			continue
		}
		model, err := models[c.controller]()
		if c.needs != "" && api.Lacks(err) {
			continue
		}
		if err == nil {
			d.items[kind], err = model.Items(c.path)
		}
		if err != nil {
			return nil, err
		}
		switch kind {
		case firewall.KindRange:
			d.listening = model.Field("interface")
		case firewall.KindHandler:
			d.signInEnforced = enforcesSignIn(model)
		}
	}
	return d.objects(), nil
}

// concerns spares the zones' plan the models of modules' services, which a restricted key may not even see.
func (d *driver) concerns(c collection) bool {
	if c.subsystem == "caddy" || c.subsystem == "unbound" {
		return d.options.Service == firewall.ServiceProxy
	}
	return true
}

func (d *driver) Diff(node engine.Node, live *object) engine.Diff {
	switch item := d.specs[node.Key()]; node.Kind {
	case firewall.KindAllVLANs:
		return engine.Diff{}
	case firewall.KindAssignment:
		return d.diffAssignment(*item.On)
	case firewall.KindAddress:
		return d.diffAddress(*item.On, item.Fields["address"])
	case firewall.KindListen:
		return d.diffListen(*item.On)
	case firewall.KindSignIn:
		return d.diffSignIn()
	default:
		return d.diffItem(node, item, live)
	}
}

func (d *driver) Do(ctx context.Context, w work) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch item := d.specs[w.Node.Key()]; {
	case d.addOnly && w.May(engine.MovesVLAN):
		return engine.NeedsPerson("its VLAN moves once every other device carries the new one: see to those, and run this again")
	case w.Kind == firewall.KindAssignment:
		return d.assign(ctx, *item.On)
	case w.Kind == firewall.KindListen:
		return d.listen(ctx, *item.On)
	case w.Action == engine.Delete:
		return d.delete(ctx, w)
	default:
		return d.write(ctx, w, item)
	}
}
