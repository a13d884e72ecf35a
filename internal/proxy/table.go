// Package proxy holds what the components share about the reverse proxy on this machine: its routes, and their gates.
//
// proxy-controller owns the table of routes and Caddy's config. podman-controller owns the gates, since only it knows
// where a container runs. docs/proxy.md is the manual.
package proxy

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/settings"
	"mothership/internal/workload/topology"
)

const (
	// Controller is the program that owns the routes.
	Controller = "proxy-controller"
	// Topology names the topology of Caddy, and its container.
	Topology = "mothership-proxy"
	// KindRoute is the kind of a route's node, whose name is the host name.
	KindRoute = "route"
	// PortalOwner owns the portal's route. No topology can have this name.
	PortalOwner = "the portal"
	// LockName names the lock of the table and of Caddy's config.
	LockName = "proxy"
)

// Dir is the folder that Caddy's container sees. Only its owner may enter it, since it holds the admin socket.
func Dir(root site.Root) string { return root.State("proxy") }

// A Route is the spec of a node of KindRoute.
type Route struct {
	topology.Route
	// Owner is the topology of Container, or PortalOwner. Module is the topology's module, or "".
	Owner     string `json:"owner"`
	Module    string `json:"module,omitempty"`
	Container string `json:"container,omitempty"`
	// Address is where the portal listens. A container's address is in its gate.
	Address string `json:"address,omitempty"`
}

// Equal reports whether two routes are the same.
func (r Route) Equal(other Route) bool { return reflect.DeepEqual(r, other) }

// Subject is the name under which the owner of the site knows what the route leads to.
func (r Route) Subject() string {
	if r.Module != "" {
		return r.Module
	}
	return r.Owner
}

// URL is where a browser reaches a host name.
func URL(s settings.Proxy, host string) string {
	if s.HTTPSPort == 443 {
		return "https://" + host
	}
	return fmt.Sprintf("https://%s:%d", host, s.HTTPSPort)
}

// RoutesOf lists the routes of a topology's graph, sorted by their container.
func RoutesOf(owner, module string, g engine.Graph) (list []Route) {
	routes := topology.RoutesOf(g)
	for _, name := range slices.Sorted(maps.Keys(routes)) {
		list = append(list, Route{Route: routes[name], Owner: owner, Module: module, Container: name})
	}
	return list
}

// Request asks proxy-controller to give an owner these routes and no others.
func Request(owner string, routes []Route) engine.Request {
	g := engine.Graph{Name: owner}
	for _, route := range routes {
		g.Nodes = append(g.Nodes, engine.NewNode(KindRoute, route.Host, route))
	}
	return engine.Request{Graph: g}
}

// A Table has the routes that Caddy serves.
type Table struct {
	// Routes go by their host name.
	Routes map[string]Route `json:"routes"`
	// Unsettled lists the owners whose routes were being changed when an apply ended. Caddy may have the old or the new ones.
	Unsettled []string `json:"unsettled,omitempty"`
}

// TableFile is where the table is kept.
func TableFile(root site.Root) string { return root.State("proxy", "routes.json") }

// ReadTable returns an empty table if there is none.
func ReadTable(root site.Root) (table Table, err error) {
	if _, err = files.ReadJSON(TableFile(root), &table); table.Routes == nil || err != nil {
		table.Routes = map[string]Route{}
	}
	return table, err
}

// Save writes the table.
func (t Table) Save(root site.Root) error {
	text, _ := json.Marshal(t) // it is plain data
	return files.Write(TableFile(root), text, files.Private)
}

// Sorted lists the routes by their host name.
func (t Table) Sorted() []Route {
	list := []Route{}
	for _, host := range slices.Sorted(maps.Keys(t.Routes)) {
		list = append(list, t.Routes[host])
	}
	return list
}

// Of lists the routes of an owner.
func (t Table) Of(owner string) []Route {
	return slices.DeleteFunc(t.Sorted(), func(r Route) bool { return r.Owner != owner })
}

// Serves reports whether Caddy has just these routes for an owner.
func (t Table) Serves(owner string, routes []Route) bool {
	differs := func(r Route) bool { return !r.Equal(t.Routes[r.Host]) }
	return !slices.Contains(t.Unsettled, owner) && len(t.Of(owner)) == len(routes) && !slices.ContainsFunc(routes, differs)
}
