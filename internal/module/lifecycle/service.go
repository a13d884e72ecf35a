package lifecycle

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/module/hook"
	"mothership/internal/module/provider"
	"mothership/internal/proxy"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// A service is a dependency, with whoever provides it here: an installed module's scripts, or a component.
type service struct {
	module.Dependency
	module  module.Module // the zero value if no such module is installed
	scripts string        // the provider's folder for this service, if it holds scripts
	lib     string        // what goes first on their PATH
	// on is the runtime that is asked, for a topology.
	on      topology.Runtime
	problem error // why the provider cannot be read
}

func (t subject) resolve(d module.Dependency) service {
	found := service{Dependency: d}
	if d == topology.Service {
		found.on = history.RuntimeOf(t.env.Config, t.Module)
	}
	for _, name := range t.ProviderNames(d) {
		m, err := t.installed(name)
		if err != nil && module.CheckName(name) == nil {
			found.problem = err
			break
		}
		if m.Name == "" || m.Archived() || m.FromStore() {
			continue
		}
		found.module = m
		place := t.place
		if m.Name != t.Name {
			place, _ = t.places.Get(generation.File(t.env.Config, m.Name), func() (generation.Place, error) { return t.servingPlace(m) })
		}
		if place.Dir != "" && d.Service() != "" {
			dir := filepath.Join(place.Dir, "services", d.Service())
			if scripts, _ := files.Matching(dir, "*-service.sh"); len(scripts) > 0 {
				found.scripts, found.lib = dir, place.Lib
			}
		}
		break
	}
	return found
}

// installed reads a module that need not be there, and is then the zero value.
func (s *Session) installed(name string) (module.Module, error) {
	return s.providers.Get(s.env.Config.Path(module.File(name)), func() (module.Module, error) {
		m, found, err := module.Find(s.env.Config, name)
		if !found {
			m = module.Module{}
		}
		return m, err
	})
}

func (t subject) resolveAll(dependencies []module.Dependency) []service {
	services := make([]service, len(dependencies))
	for i, d := range dependencies {
		services[i] = t.resolve(d)
	}
	return services
}

var guestVerbs = []component.ServiceVerb{component.Snapshot, component.Stop, component.Start, component.Plan}

// providerOf finds what does a verb for a service, or returns nil. Scripts win over a component, so that an existing site
// behaves as before. Only what such scripts never did for a guest (guestVerbs) may still come from a component.
func (t subject) providerOf(s service, verb component.ServiceVerb) provider.Provider {
	if s.scripts != "" && (s.Service() != "proxy" || !proxy.Needs(t.Module) || !proxy.Serves(t.env, t.Module)) {
		scripts := provider.Scripts{Service: string(s.Dependency), Module: s.module.Name, Dir: s.scripts}
		if scripts.Can(verb) {
			return scripts
		}
		if !s.IsGuest() || !slices.Contains(guestVerbs, verb) {
			return nil
		}
	}
	if s.Service() == "" || s.problem != nil {
		return nil
	}
	if s.on != "" {
		s.Dependency = module.Dependency(s.on.Service())
	}
	for _, name := range t.ProviderNames(s.Dependency) {
		name += ":" + s.Service()
		for _, c := range t.components() {
			if candidate := (provider.Component{Service: name, Path: c.Path, Verbs: c.ServiceVerbs[name]}); candidate.Can(verb) && t.mayProvide(c.Name, name) {
				return candidate
			}
		}
	}
	return nil
}

// serve does a plain verb for a service.
func (t subject) serve(ctx context.Context, s service, verb component.ServiceVerb) provider.Outcome {
	return t.request(ctx, s, component.ServiceRequest{Verb: verb})
}

// serveTest runs a service's test.
func (t subject) serveTest(ctx context.Context, s service, slice component.Slice) provider.Outcome {
	return t.request(ctx, s, component.ServiceRequest{Verb: component.Test}, slice.Environ()...)
}

// serveSnapshot does a snapshot action for a service.
func (t subject) serveSnapshot(ctx context.Context, s service, snapshot component.SnapshotRequest) provider.Outcome {
	return t.request(ctx, s, component.ServiceRequest{Verb: component.Snapshot, Snapshot: snapshot})
}

// request sends a request to a service's provider. If nothing can do the verb, nothing runs, and that is no failure.
func (t subject) request(ctx context.Context, s service, request component.ServiceRequest, variables ...string) provider.Outcome {
	p := t.providerOf(s, request.Verb)
	if p == nil {
		return provider.Outcome{}
	}
	// Whoever adopts a restored volume has not agreed to take over a guest or a firewall's rule.
	request.Module, request.Adopt = t.Name, t.options.Adopt && s.Dependency == topology.Service
	if s.Dependency == topology.Service && request.Detail == nil {
		request.Detail = t.detail(history.Request{})
	}
	outcome := p.Serve(ctx, func(ctx context.Context, shipper string, script hook.Script) hook.Output {
		script.Env, script.Lib = variables, s.lib
		return t.run(ctx, shipper, script)
	}, request)
	if outcome.Skipped != "" {
		t.env.Log.For(t.Name).Infof("%s is skipped: %s", outcome.Name, outcome.Skipped)
	}
	return outcome
}

// checkInstallable says why a service cannot be set up for the module.
func (t subject) checkInstallable(s service) error {
	can := t.providerOf(s, component.Install) != nil
	switch {
	case s.problem != nil:
		return fmt.Errorf("the provider of %s cannot be read: %w", s.Dependency, s.problem)
	case can && s.scripts == "":
		return nil
	case s.module.Name == "":
		return fmt.Errorf("it needs %s, and nothing here provides that: add module %q first", s.Dependency, s.Provider())
	case s.Service() == "":
		return nil
	case !s.module.Provides(s.Service()):
		return fmt.Errorf("it needs %s, and module %q does not list %q under provides", s.Dependency, s.module.Name, s.Service())
	case !can:
		return fmt.Errorf("it needs %s, and module %q has no services/%s/install-service.sh", s.Dependency, s.module.Name, s.Service())
	}
	return nil
}
