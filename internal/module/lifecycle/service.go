package lifecycle

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/hook"
)

// A service is a dependency, with whoever provides it here: an installed module's scripts, or a component.
type service struct {
	module.Dependency
	provider module.Module // the zero value if no such module is installed
	scripts  string        // the provider's folder for this service, if it holds scripts
	problem  error         // why the provider cannot be read
}

func (t subject) resolve(d module.Dependency) service {
	found := service{Dependency: d}
	for _, name := range t.ProviderNames(d) {
		provider, err := t.installed(name)
		if err != nil && module.CheckName(name) == nil {
			found.problem = err
			break
		}
		if provider.Name == "" || provider.Archived() {
			continue
		}
		found.provider = provider
		if dir, err := provider.Dir(t.site); err == nil && d.Service() != "" {
			dir = filepath.Join(dir, "services", d.Service())
			if scripts, _ := files.Matching(dir, "*-service.sh"); len(scripts) > 0 {
				found.scripts = dir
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

var guestVerbs = []component.ServiceVerb{component.Snapshot, component.Stop, component.Plan}

// command finds what does a verb for a service. Scripts win over a component, so that an existing site behaves as before;
// only what such scripts never did for a guest (snapshot, stop and plan) may still come from a component.
func (t subject) command(s service, verb component.ServiceVerb) (script hook.Script, shipper string, ok bool) {
	script.Name = fmt.Sprintf("%s %s-service.sh", s.Dependency, verb)
	if s.scripts != "" {
		script.Path, script.Args = filepath.Join(s.scripts, string(verb)+"-service.sh"), []string{t.Name}
		if ok = files.Exists(script.Path); ok || !s.IsGuest() || !slices.Contains(guestVerbs, verb) {
			return script, s.provider.Name, ok
		}
	}
	if s.Service() == "" || s.problem != nil {
		return script, "", false
	}
	script.Name = fmt.Sprintf("%s %s", s.Dependency, verb)
	for _, provider := range t.ProviderNames(s.Dependency) {
		name := provider + ":" + s.Service()
		for _, c := range t.components() {
			if slices.Contains(c.ServiceVerbs[name], verb) {
				script.Path, script.Args = c.Path, []string{"service", name, string(verb), t.Name}
				return script, "", true
			}
		}
	}
	return script, "", false
}

// serve does a verb for a service. It reports whether anything could: if not, the output is that of a success.
func (t subject) serve(ctx context.Context, s service, verb component.ServiceVerb, environ []string, args ...string) (hook.Output, bool) {
	return t.ask(ctx, s, verb, nil, environ, args...)
}

// ask is serve for a verb whose standard output is its answer.
func (t subject) ask(ctx context.Context, s service, verb component.ServiceVerb, answer io.Writer, environ []string, args ...string) (hook.Output, bool) {
	script, shipper, ok := t.command(s, verb)
	if !ok {
		return hook.Output{}, false
	}
	script.Args, script.Env, script.Stdout = append(script.Args, args...), environ, answer
	output := t.run(ctx, shipper, script)
	if shipper == "" && output.Status == component.ExitAbsent {
		t.env.Log.For(t.Name).Infof("%s is skipped: %s", script.Name, output.LastLine)
		return hook.Output{}, false
	}
	return output, true
}

// checkInstallable says why a service cannot be set up for the module.
func (t subject) checkInstallable(s service) error {
	_, _, can := t.command(s, component.Install)
	switch {
	case s.problem != nil:
		return fmt.Errorf("the provider of %s cannot be read: %w", s.Dependency, s.problem)
	case can && s.scripts == "":
		return nil
	case s.provider.Name == "":
		return fmt.Errorf("it needs %s, and nothing here provides that: add module %q first", s.Dependency, s.Provider())
	case s.Service() == "":
		return nil
	case !s.provider.Provides(s.Service()):
		return fmt.Errorf("it needs %s, and module %q does not list %q under provides", s.Dependency, s.provider.Name, s.Service())
	case !can:
		return fmt.Errorf("it needs %s, and module %q has no services/%s/install-service.sh", s.Dependency, s.provider.Name, s.Service())
	}
	return nil
}
