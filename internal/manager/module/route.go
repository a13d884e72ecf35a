package module

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/proxy"
	"mothership/internal/site/runlog"
	"mothership/internal/site/zones"
	"mothership/internal/workload/topology"
)

func routeFlags() []cli.Flag {
	return []cli.Flag{
		cli.String("domain", "serve it with HTTPS under the host `NAME`"),
		cli.String("access", "`WHO` may reach it: private (the site's own networks) or public (the internet)"),
	}
}

func asksForRoute(call *cli.Call) bool { return call.IsSet("domain") || call.IsSet("access") }

func asksForPrivate(call *cli.Call) bool {
	return strings.EqualFold(call.String("access"), topology.Private)
}

// isRouteRefused reports whether an update for --domain or --access has failed before it changed anything.
func isRouteRefused(call *cli.Call, m module.Module, result runlog.ModuleResult) bool {
	return asksForRoute(call) && result.IsFailure() && !result.Broken && lifecycle.ReadState(call.Env.Config, m).Edited
}

func copyAccess(to, from *jsondoc.Object) {
	to.Set(proxy.ZonesField, from.Get(proxy.ZonesField))
	to.Delete(module.PublicAgreedField)
}

// enforceAccess applies --access to a module's public routes at once. An update may come much later, or fail.
func enforceAccess(ctx context.Context, call *cli.Call, name string) error {
	env := call.Env
	table, _ := proxy.ReadTable(env.Config) // the update reports a damaged table
	isPublic := func(route proxy.Route) bool { return route.Module == name && route.Public }
	if !call.IsSet("access") || !slices.ContainsFunc(table.Sorted(), isPublic) {
		return nil
	}
	var result engine.Result
	if err := control.Ask(ctx, env, &result, proxy.Controller, "reconcile", "--apply"); err != nil {
		return fmt.Errorf("the change is saved, but %s may still be public: %w", name, err)
	}
	for _, problem := range result.Problems() {
		env.Log.Warnf("the proxy is not up to date: %s", problem)
	}
	return nil
}

// assignRoute writes --domain and --access into a module's fields. A new module with containers gets this machine's proxy.
func assignRoute(call *cli.Call, fields *jsondoc.Object, isNew bool) error {
	m := module.Module{Doc: fields, Fields: fields}
	if asksForRoute(call) && !proxy.HasContainers(m) && !proxy.Needs(m) {
		return fmt.Errorf("--domain and --access are for a module that has containers or depends on %s", proxy.Service)
	}
	newlyServed := isNew && proxy.Needs(m) && !fields.Has(proxy.RouteField)
	if proxy.HasContainers(m) && (newlyServed || asksForRoute(call) && (!proxy.Needs(m) || proxy.Serves(call.Env, m))) {
		fields.Set(proxy.RouteField, true)
	}
	if call.IsSet("domain") {
		host, err := topology.ParseHost(call.String("domain"))
		if err != nil {
			return cli.Usagef("--domain: %s", err)
		}
		fields.Set(proxy.DomainField, host)
	}
	if !call.IsSet("access") {
		return nil
	}
	allowed := slices.DeleteFunc(append([]any{}, fields.Array(proxy.ZonesField)...), func(zone any) bool { return zone == zones.Internet })
	switch strings.ToLower(call.String("access")) {
	case topology.Public:
		allowed = append(allowed, zones.Internet)
		fields.Set(module.PublicAgreedField, true)
	case topology.Private:
		fields.Delete(module.PublicAgreedField)
	default:
		return cli.Usagef("--access: %q is neither private nor public", call.String("access"))
	}
	fields.Set(proxy.ZonesField, allowed)
	return nil
}
