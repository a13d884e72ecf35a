// Package driver is the OPNsense driver of the engine.
//
// It counts on no savepoint or automatic revert, which 26.7 no longer has: what would cut the way to the firewall is refused beforehand.
package driver

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"mothership/internal/controller/opnsense/api"
	"mothership/internal/device/https"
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
	statuses       map[string]string // by service
	open           []firewall.Fields
	resolver       resolver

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
		specs: map[engine.Key]firewall.Item{}, ids: map[engine.Key]string{}, statuses: map[string]string{},
	}
	return engine.Converge[string](ctx, d, request, apply, engine.Options{Log: env.Log, Locks: env.Config, Jobs: 1, Tries: 1})
}

// Locks gives every graph the same lock, since modules share aliases.
func (d *driver) Locks(engine.Graph) []string { return []string{"opnsense"} }

var kinds = append(slices.Sorted(maps.Keys(collections)), firewall.KindAllVLANs, firewall.KindAssignment, firewall.KindAddress, firewall.KindListen,
	firewall.KindSignIn, firewall.KindService, firewall.KindName, firewall.KindSubnet, firewall.KindConfined)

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
	models, err := d.read(ctx, g)
	if err != nil {
		return nil, err
	}
	d.items = map[string]map[string]firewall.Fields{}
	for kind, c := range collections {
		if models[c.controller] == nil {
			continue
		}
		if d.items[kind], err = models[c.controller].Items(c.path); err != nil {
			return nil, err
		}
	}
	dnsmasq := models[collections[firewall.KindRange].controller]
	d.listening = dnsmasq.Field("interface")
	d.signInEnforced = enforcesSignIn(models[collections[firewall.KindHandler].controller])
	d.open = d.openRules()
	d.readResolver(dnsmasq, models[collections[firewall.KindForward].controller])
	return d.objects(), nil
}

// read makes all requests at once, and returns the models by their controllers. One that is not available is nil.
func (d *driver) read(ctx context.Context, g engine.Graph) (map[string]api.Model, error) {
	var reads errgroup.Group
	models, started := map[string]api.Model{}, map[string]bool{}
	for _, c := range collections {
		if started[c.controller] || !d.concerns(c) {
			continue
		}
		started[c.controller] = true
		reads.Go(func() error {
			model, err := d.api.Model(ctx, c.controller, c.model)
			if d.canDoWithout(c, err) {
				return nil
			}
			d.mu.Lock()
			defer d.mu.Unlock()
			models[c.controller] = model
			return err
		})
	}
	for _, node := range g.Nodes {
		if node.Kind == firewall.KindService {
			reads.Go(func() error {
				status, err := d.readStatus(ctx, node.Name)
				d.mu.Lock()
				defer d.mu.Unlock()
				d.statuses[node.Name] = status
				return err
			})
		}
	}
	reads.Go(func() (err error) { d.interfaces, err = d.api.Interfaces(ctx); return err })
	if g.Name == firewall.ZonesOwner {
		reads.Go(func() error { return d.probeAssignment(ctx) })
	}
	return models, reads.Wait()
}

// concerns spares a plan the models that it has no use for, which a restricted key may not even see.
func (d *driver) concerns(c collection) bool {
	switch c.subsystem {
	case firewall.Caddy:
		return d.options.Service == firewall.ServiceProxy
	case firewall.Unbound:
		return d.options.Service != firewall.ServiceRules && d.options.Service != firewall.ServiceNAT
	}
	return true
}

// canDoWithout reports whether a plan goes on although a model could not be read. Only the proxy requires a key that may read Unbound's.
func (d *driver) canDoWithout(c collection, err error) bool {
	if c.subsystem == firewall.Unbound && d.options.Service != firewall.ServiceProxy {
		return https.Status(err) == http.StatusForbidden
	}
	return c.needs != "" && api.Lacks(err)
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
	case firewall.KindService:
		return d.diffService(node.Name)
	case firewall.KindForward:
		return d.diffForward(node, item, live)
	case firewall.KindName:
		return d.diffName(node.Name)
	case firewall.KindSubnet:
		return d.diffSubnet(*item.On, item.Fields["subnet"])
	case firewall.KindConfined:
		return d.diffConfined(item)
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
	case w.Kind == firewall.KindService: // its reload starts it
		return d.pending.set(w.Name, true)
	case w.Kind == firewall.KindForward:
		return d.forward(ctx, w, item)
	default:
		return d.write(ctx, w, item)
	}
}
