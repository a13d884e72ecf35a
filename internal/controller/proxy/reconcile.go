package proxy

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/controller/proxy/driver"
	"mothership/internal/engine"
	"mothership/internal/proxy"
	"mothership/internal/site/local"
	"mothership/internal/site/settings"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

func reconcile(ctx context.Context, call *cli.Call) error {
	compile := func() (engine.Request, error) { return siteRequest(call.Env) }
	return call.Converged(driver.Reconcile(ctx, call.Env, compile, call.Bool("apply")))
}

// siteRequest has the routes of every applied topology, and the portal's. A topology that is being changed keeps the routes that it has.
func siteRequest(env local.Env) (engine.Request, error) {
	routes, err := portalRoutes(env.Settings)
	if err != nil {
		return engine.Request{}, err
	}
	table, _ := proxy.ReadTable(env.Config) // a damaged table is made anew
	owners := map[string]bool{proxy.PortalOwner: true}
	for _, route := range table.Routes {
		owners[route.Owner] = true
	}
	names, err := topology.Podman.Applied(env.Config)
	if err != nil {
		return engine.Request{}, err
	}
	for _, name := range names {
		applied, err := proxy.AppliedRoutes(env.Config, name)
		if err != nil {
			return engine.Request{}, err
		}
		routes = append(routes, applied...)
		owners[name] = owners[name] || len(applied) > 0
	}
	request := engine.Request{Graph: engine.Graph{Name: "all routes"}}
	for owner, hasRoutes := range owners {
		if hasRoutes && !isChanging(env, owner) {
			request.Graph.Owners = append(request.Graph.Owners, owner)
		}
	}
	for _, route := range routes {
		if slices.Contains(request.Graph.Owners, route.Owner) {
			node := engine.NewNode(proxy.KindRoute, route.Host, route)
			node.Owner = route.Owner
			request.Graph.Nodes = append(request.Graph.Nodes, node)
		}
	}
	return request, nil
}

func isChanging(env local.Env, owner string) bool {
	if owner == proxy.PortalOwner {
		return false
	}
	journal, err := history.ReadOn(env.Config, topology.Podman, owner)
	return err != nil || journal.Attempt != nil
}

// portalRoutes returns the portal's route, if the settings ask for one.
func portalRoutes(s settings.Settings) ([]proxy.Route, error) {
	if s.Proxy.Portal == "" {
		return nil, nil
	}
	if err := s.Portal.Check(); err != nil {
		return nil, err
	}
	origin, err := url.Parse(s.Portal.Origin())
	if err != nil {
		return nil, err
	}
	host, err := topology.ParseHost(origin.Hostname())
	if err != nil || strings.TrimSuffix(s.Portal.Origin(), ":443") != proxy.URL(s.Proxy, host) {
		return nil, fmt.Errorf("%s: proxy.portal: set portal.url to where the proxy serves it, such as %s",
			settings.Path(), proxy.URL(s.Proxy, "portal.example.org"))
	}
	address, port, _ := net.SplitHostPort(s.Portal.Listen) // Check has read it
	if address == "" || net.ParseIP(address).IsUnspecified() {
		address = "127.0.0.1"
	}
	route := topology.Route{Host: host, Public: s.Proxy.Portal == topology.Public}
	return []proxy.Route{{Route: route, Owner: proxy.PortalOwner, Address: net.JoinHostPort(address, port)}}, nil
}
