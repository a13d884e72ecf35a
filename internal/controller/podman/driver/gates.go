package driver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"mothership/internal/component/control"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/proxy"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// Requests are held only under the topology's lock, or for an attempt on record. Close sets every gate from the record, and the
// watcher makes a pass whenever a gate has changed. So when the holder of the lock dies, the watcher's Close ends its hold.

func (t *Topology) routesOf(g engine.Graph) []proxy.Route {
	return proxy.RoutesOf(t.Record.Name, t.Record.Module, g)
}

// isServed reports whether the proxy has just the routes of a graph.
func (t *Topology) isServed(g engine.Graph) bool {
	table, err := proxy.ReadTable(t.Env.Config)
	if err != nil { // a damaged table says nothing against the routes that were served
		return slices.EqualFunc(t.routesOf(g), t.routesOf(t.Record.Graph), proxy.Route.Equal)
	}
	return table.Serves(t.Record.Name, t.routesOf(g))
}

func (t *Topology) usesProxy(g engine.Graph) bool {
	return len(topology.RoutesOf(g))+len(topology.RoutesOf(t.Record.Graph))+len(proxy.Gates(t.Env.Config, t.Record.Name)) > 0
}

// PlanRoutes returns the steps that would give the proxy a graph's routes.
func (t *Topology) PlanRoutes(ctx context.Context, g engine.Graph) (engine.Result, error) {
	if !t.usesProxy(g) || t.isServed(g) {
		return engine.Result{}, nil
	}
	if err := t.checkRoutable(g); err != nil {
		return engine.Result{}, err
	}
	result, err := control.Plan(ctx, t.Env, proxy.Controller, proxy.Request(t.Record.Name, t.routesOf(g)))
	result.Steps = slices.DeleteFunc(result.Steps, func(step engine.Step) bool { return step.Kind != proxy.KindRoute })
	return result, err
}

func (t *Topology) checkRoutable(g engine.Graph) error {
	if len(topology.RoutesOf(g)) == 0 || t.Client.Direct {
		return nil
	}
	without := "publish a port in place of the route"
	if module := t.Record.Module; module != "" && t.Record.Exists() {
		without = fmt.Sprintf("do without the route: run 'mothership set %s %s=false'", module, proxy.RouteField)
	}
	return engine.PermanentFault("route-refused", errors.New("a route needs a Podman that runs as root on this machine: "+
		"with any other, the proxy cannot reach the containers or tell where a client is. Use that Podman, or "+without))
}

// ServeRoutes gives the proxy a graph's routes. If they are new, requests wait from now on: the containers are still the old ones.
func (t *Topology) ServeRoutes(ctx context.Context, g engine.Graph) (engine.Result, error) {
	if !t.usesProxy(g) || t.isServed(g) {
		return engine.Result{}, nil
	}
	if err := t.checkRoutable(g); err != nil {
		return engine.Result{}, err
	}
	if plan, err := t.PlanRoutes(ctx, g); err != nil || len(plan.Problems()) > 0 {
		return plan, routesError(plan, err)
	}
	var gates []proxy.Gate
	for _, route := range t.routesOf(g) {
		if !slices.ContainsFunc(t.routesOf(t.Record.Graph), route.Equal) {
			gates = append(gates, route.Gate())
		}
	}
	if err := t.hold(gates); err != nil {
		return engine.Result{}, err
	}
	result, err := control.Apply(ctx, t.Env, proxy.Controller, proxy.Request(t.Record.Name, t.routesOf(g)))
	return result, routesError(result, err)
}

func routesError(result engine.Result, err error) error {
	var problems []string
	for _, step := range result.Steps {
		if problem := step.Problem(); problem != "" {
			problems = append(problems, step.Name+": "+problem)
		}
	}
	if err == nil && problems != nil {
		err = errors.New(strings.Join(problems, "; "))
	}
	if err != nil {
		return fmt.Errorf("its routes cannot be served: %w", err)
	}
	return nil
}

func (t *Topology) hold(gates []proxy.Gate) (err error) {
	t.gating.Lock()
	defer t.gating.Unlock()
	for _, gate := range gates {
		err = errors.Join(err, gate.Set(t.Env.Config, proxy.Held, proxy.Held))
	}
	return err
}

// holdFor makes the requests wait that need a container, and lets those under way finish. It comes before every stop and restart.
func (t *Topology) holdFor(ctx context.Context, c api.Container) {
	t.holdForName(ctx, c.Labels[label.Name], c.Running())
}

func (t *Topology) holdForName(ctx context.Context, name string, running bool) {
	var gates []proxy.Gate
	for _, gate := range proxy.Gates(t.Env.Config, t.Record.Name) {
		// A container may write through another without saying so, and nothing written now would outlast a rollback.
		if t.Journal.Attempt.MayRewind() || slices.Contains(withNeeds(t.Record.Graph, gate.Container), name) {
			gates = append(gates, gate)
		}
	}
	t.holdAndDrain(ctx, gates, running)
}

// HoldRequests makes all requests wait, and lets those under way finish. They go on at Close, unless a provider's data may still go back.
func (t *Topology) HoldRequests(ctx context.Context) {
	t.holdAndDrain(ctx, proxy.Gates(t.Env.Config, t.Record.Name), true)
}

func (t *Topology) holdAndDrain(ctx context.Context, gates []proxy.Gate, running bool) {
	if len(gates) == 0 {
		return
	}
	log := t.Env.Log.For(t.Record.Name)
	if err := t.hold(gates); err != nil {
		log.Warnf("cannot make requests wait: %s", err)
	}
	if !running || t.drainFailed.Load() {
		return
	}
	if err := (proxy.Admin{Root: t.Env.Config}).Drain(ctx, gates); err != nil && !t.drainFailed.Swap(true) {
		log.Warnf("some requests did not finish within %s, and are cut off", proxy.DrainLimit)
	}
}

// withNeeds lists a container, and the containers that it needs, directly or not.
func withNeeds(g engine.Graph, container string) []string {
	nodes, ids := map[string]engine.Node{}, []string{}
	for _, node := range g.Nodes {
		nodes[node.ID] = node
		if node.Kind == topology.KindContainer && node.Name == container {
			ids = append(ids, node.ID)
		}
	}
	names := []string{container}
	for i := 0; i < len(ids); i++ {
		for _, id := range nodes[ids[i]].Needs {
			if nodes[id].Kind == topology.KindContainer && !slices.Contains(ids, id) {
				ids, names = append(ids, id), append(names, nodes[id].Name)
			}
		}
	}
	return names
}

// holdDown shuts the gates of the containers that do not run. Podman may give their addresses to the next container that starts.
func (d *Driver) holdDown(ctx context.Context) error {
	isUp := map[string]bool{}
	for _, c := range d.containers {
		isUp[c.Name()] = c.Running() || c.State == "paused"
	}
	gates := slices.DeleteFunc(proxy.Gates(d.Env.Config, d.Record.Name), func(gate proxy.Gate) bool { return isUp[gate.Container] })
	if !d.listsAll {
		return d.hold(gates)
	}
	// After a reboot or on a new machine, the gate of another topology may have that address too.
	table, _ := proxy.ReadTable(d.Env.Config) // a damaged table is a problem of its own
	for _, route := range table.Routes {
		if route.Owner == d.Record.Name || isUp[route.Container] || !route.Gate().HasAddress(d.Env.Config) {
			continue
		}
		if data, err := d.Client.Inspect(ctx, route.Container); api.IsMissing(err) || err == nil && !data.State.Running && !data.State.Paused {
			gates = append(gates, route.Gate())
		}
	}
	return d.hold(gates)
}

// openReady follows the step of a container that is ready. It opens each gate that waits for no other step.
func (d *Driver) openReady(ctx context.Context, name string) {
	var ready []proxy.Route
	d.locked(func() {
		delete(d.unready, name)
		for _, route := range d.routesOf(d.graph) {
			needed := withNeeds(d.graph, route.Container)
			if slices.Contains(needed, name) && !slices.ContainsFunc(needed, func(other string) bool { return d.unready[other] }) {
				ready = append(ready, route)
			}
		}
	})
	if len(ready) == 0 || !d.isServed(d.graph) {
		return
	}
	for _, route := range ready {
		if err := d.setGate(ctx, route); err != nil {
			d.Env.Log.For(d.Record.Name).Warnf("%s", err)
		}
	}
}

// setGate sends a route's requests to its container, unless they must wait.
func (t *Topology) setGate(ctx context.Context, route proxy.Route) error {
	t.gating.Lock()
	defer t.gating.Unlock()
	gate, root := route.Gate(), t.Env.Config
	if t.Record.Stopped != nil {
		return gate.Set(root, proxy.Stopped, proxy.Stopped)
	}
	address, err := t.addressOf(ctx, route)
	if err != nil {
		return fmt.Errorf("cannot determine the address of %s: %w", route.Container, err)
	}
	if t.Journal.Attempt.MayRewind() || gate.Visitors(root) != address && t.providerMayRewind() {
		return gate.Set(root, proxy.Held, address)
	}
	return gate.Set(root, address, address)
}

// providerMayRewind reports whether this topology writes through another whose data may still go back.
func (t *Topology) providerMayRewind() bool {
	journals, _ := history.AllOn(t.Env.Config, topology.Podman) // a damaged journal is a problem of its own
	return slices.ContainsFunc(journals, func(j *history.Journal) bool {
		return j.Attempt.MayRewind() && slices.Contains(j.Attempt.Dependants, t.Record.Name)
	})
}

// addressOf returns where a route's container listens, or proxy.Held if it does not run.
func (t *Topology) addressOf(ctx context.Context, route proxy.Route) (string, error) {
	data, err := t.Client.Inspect(ctx, route.Container)
	switch {
	case api.IsMissing(err):
		return proxy.Held, nil
	case err != nil:
		return "", err
	case data.Name != route.Container || label.Owner(t.Key, data.Config.Labels) != t.Record.Name || !data.State.Running && !data.State.Paused:
		return proxy.Held, nil
	}
	host := api.AddressOf(data)
	if data.HostConfig != nil && data.HostConfig.NetworkMode == topology.HostNetwork {
		host = "127.0.0.1"
	}
	if host == "" {
		return proxy.Held, nil
	}
	return net.JoinHostPort(host, strconv.Itoa(int(route.Port))), nil
}

// settleGates brings the routes and the gates in line with the record. A gate opens only behind the route that the record has.
func (t *Topology) settleGates() error {
	if !t.usesProxy(t.Record.Graph) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute) // also after an interrupt
	defer cancel()
	routes, gates := t.routesOf(t.Record.Graph), proxy.Gates(t.Env.Config, t.Record.Name)
	if _, err := t.ServeRoutes(ctx, t.Record.Graph); err != nil {
		return errors.Join(err, t.hold(gates))
	}
	var err error
	for _, gate := range gates {
		if !slices.ContainsFunc(routes, func(route proxy.Route) bool { return route.Gate() == gate }) {
			err = errors.Join(err, gate.Remove(t.Env.Config))
		}
	}
	for _, route := range routes {
		err = errors.Join(err, t.setGate(ctx, route))
	}
	return err
}
