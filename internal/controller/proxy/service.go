package proxy

import (
	"context"

	"mothership/internal/component"
	"mothership/internal/controller/proxy/driver"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/proxy"
	"mothership/internal/site/local"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

func services() []component.Service {
	return []component.Service{component.GraphService(proxy.Service, converge)}
}

// converge checks a module's routes. They are part of its topology, so they come, change, go back and go with that.
func converge(ctx context.Context, env local.Env, request component.ServiceRequest) (engine.Result, error) {
	journal, err := history.OfModule(env.Config, request.Module)
	if err != nil || journal == nil || journal.On != topology.Podman || request.Verb == component.Delete || request.Verb == component.Install {
		return engine.Result{Version: engine.Protocol, Applied: request.Verb.Applies()}, err
	}
	routes, err := proxy.AppliedRoutes(env.Config, journal.Name)
	if a := journal.Attempt; a != nil && request.Verb == component.Update { // the topology may come after this service
		routes = proxy.RoutesOf(journal.Name, request.Module, a.Graph)
	}
	switch {
	case err != nil:
		return engine.Result{}, err
	case len(routes) == 0 && !isNeeded(env, request.Module):
		return engine.Result{Version: engine.Protocol, Applied: request.Verb.Applies()}, nil
	case len(routes) == 0:
		return engine.Result{}, component.Unconfigured("domain for its route: run 'mothership set " + request.Module + " --domain NAME'")
	case request.Verb == component.Update:
		return engine.Result{Version: engine.Protocol, Applied: true}, nil
	}
	result, err := driver.Converge(ctx, env, proxy.Request(journal.Name, routes), false)
	if request.Verb == component.Test { // a proxy that is down is a problem of its own, and no reason to roll an app back
		result.Steps = routeSteps(result.Steps)
	}
	return result, err
}

func routeSteps(steps []engine.Step) (kept []engine.Step) {
	for _, step := range steps {
		if step.Kind == proxy.KindRoute {
			kept = append(kept, step)
		}
	}
	return kept
}

func isNeeded(env local.Env, name string) bool {
	m, err := module.Read(env.Config, name)
	return err != nil || proxy.Needs(m)
}
