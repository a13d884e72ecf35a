// Package driver is the proxy's driver of the engine. Its objects are the routes in the table.
// A step only changes the table in memory. One final step then gives Caddy the config for the whole table.
package driver

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"mothership/internal/engine"
	"mothership/internal/proxy"
	"mothership/internal/site/local"
)

type object = engine.Object[proxy.Route]

type options struct {
	apply bool
	// whole says that the graph has every route of the site.
	whole bool
}

type driver struct {
	options
	env  local.Env
	site *siteFacts
	// before is the table on disk.
	before proxy.Table
	// live is Caddy's config, or nil if Caddy does not run.
	live any
	// owners are those that the graph speaks for.
	owners []string

	mu     sync.Mutex
	routes map[string]proxy.Route
	// changed has the routes that steps have made or changed, and stepped says that there was any step.
	changed []proxy.Route
	stepped bool
	// retry says that a certificate is missing. After a reload, Caddy tries again at once.
	retry bool
}

// Converge plans or applies the routes of one owner.
func Converge(ctx context.Context, env local.Env, request engine.Request, apply bool) (engine.Result, error) {
	return converge(ctx, env, func() (engine.Request, error) { return request, nil }, options{apply: apply})
}

// Reconcile plans or applies every route of the site, and tries missing certificates again.
// It calls compile under the lock, so that it never undoes a change that was made in between.
func Reconcile(ctx context.Context, env local.Env, compile func() (engine.Request, error), apply bool) (engine.Result, error) {
	return converge(ctx, env, compile, options{apply: apply, whole: true})
}

func converge(ctx context.Context, env local.Env, compile func() (engine.Request, error), o options) (result engine.Result, err error) {
	var lock *engine.Lock
	if o.apply {
		if lock, err = engine.TakeLock(ctx, env.Config, env.Log, proxy.LockName); err != nil {
			return result, err
		}
		defer lock.Release()
	}
	request, err := compile()
	if err != nil {
		return result, err
	}
	d := &driver{options: o, env: env, owners: append([]string{request.Graph.Name}, request.Graph.Owners...)}
	if !o.apply {
		return engine.Preview[proxy.Route](ctx, d, request)
	}
	plan, err := engine.NewPlan[proxy.Route](ctx, lock, d, request)
	if err != nil {
		return result, err
	}
	result = plan.Apply(ctx, engine.Options{Log: env.Log, Tries: 1})
	lock.Release()
	if result.OK() {
		d.follow(ctx, &result)
	}
	return result, nil
}

func (d *driver) Kinds() []string { return []string{proxy.KindRoute} }

func (d *driver) Locks(engine.Graph) []string { return []string{proxy.LockName} }

func (d *driver) Observe(ctx context.Context, _ engine.Graph) (objects []object, err error) {
	if d.before, err = proxy.ReadTable(d.env.Config); err != nil && !d.whole { // the whole graph replaces a damaged table
		return nil, errors.Join(err, errors.New("make it anew with 'mothership proxy reconcile --apply'"))
	}
	if d.site, err = readSite(d.env); err != nil {
		return nil, err
	}
	if err := d.admin().Get(ctx, "/config/", &d.live); err != nil && !errors.Is(err, proxy.ErrDown) {
		return nil, err
	}
	d.routes = maps.Clone(d.before.Routes)
	for host, route := range d.routes {
		key := engine.Key{Kind: proxy.KindRoute, Name: host}
		objects = append(objects, object{Key: key, Owner: route.Owner, State: route, Removal: engine.Undeclared(engine.Interrupts, proxy.KindRoute)})
	}
	return objects, nil
}

func (d *driver) admin() proxy.Admin { return proxy.Admin{Root: d.env.Config} }

func (d *driver) Diff(node engine.Node, have *object) engine.Diff {
	var route proxy.Route
	if err := node.Decode(&route); err != nil {
		return engine.ByHand("%s", err)
	}
	if err := d.site.check(node, route); err != nil {
		return engine.Alarm("route-refused", "%s", err)
	}
	switch {
	case have == nil:
		return engine.Diff{Action: engine.Create, Changes: []engine.Change{engine.Describe(engine.Harmless, "%s, to %s", route.Access(), target(route))}}
	case have.State.Public != route.Public:
		return engine.UpdateFor(engine.Set(engine.RevokesAccess, "access", have.State.Access(), route.Access()))
	case target(have.State) != target(route):
		return engine.UpdateFor(engine.Set(engine.Harmless, "target", target(have.State), target(route)))
	case !route.Equal(have.State):
		return engine.UpdateFor(engine.Describe(engine.RevokesAccess, "its zones, its sign-in or its options change"))
	}
	return engine.Diff{}
}

func (d *driver) Do(_ context.Context, work engine.Work[proxy.Route]) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stepped = true
	if work.Action == engine.Delete {
		delete(d.routes, work.Name)
		return nil
	}
	var route proxy.Route
	if err := work.Node.Decode(&route); err != nil {
		return err
	}
	d.routes[work.Name], d.changed = route, append(d.changed, route)
	return nil
}

// FinalSteps loads all of an owner's changes, or none. With the whole site, one owner's refusal does not hold up the others.
func (d *driver) FinalSteps(reached bool) []engine.FinalStep {
	if d.apply && !reached && !d.whole {
		return nil
	}
	after := proxy.Table{Routes: d.routes}
	config := d.site.config(after.Sorted())
	settled := !d.stepped && len(d.before.Unsettled) == 0 && d.isCurrent(config)
	d.retry = d.whole && d.apply && slices.ContainsFunc(after.Sorted(), d.lacksCertificate)
	if settled && !d.retry {
		return nil
	}
	return []engine.FinalStep{{
		Key: engine.Key{Kind: "proxy", Name: "caddy"}, Change: engine.Describe(engine.Harmless, "load the routes"),
		Do: func(ctx context.Context) error { return d.load(ctx, after, config) },
	}}
}
