package module

import (
	"cmp"
	"errors"
	"slices"

	"mothership/internal/component/control"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/environments"
	"mothership/internal/site/local"
)

// A checker holds what a module may refer to.
type checker struct {
	environments.References
	env        local.Env
	site       site.Site
	allowFork  bool
	modules    []module.Module
	unreadable []module.Unreadable
	byName     map[string]module.Module
	byVMID     map[int][]string
	// problems says which of the references cannot be read.
	problems finding.List
}

func newChecker(env local.Env, allowFork bool) (c checker, err error) {
	c = checker{env: env, allowFork: allowFork, byName: map[string]module.Module{}, byVMID: map[int][]string{}}
	c.site, _ = env.Config.SiteIfAny() // site-manager reports its faults
	c.References, c.problems = environments.ReadReferences(env.Config)
	c.modules, c.unreadable, err = module.List(env.Config)
	for _, m := range c.modules {
		if c.byName[m.Name] = m; m.VMID() != 0 {
			c.byVMID[m.VMID()] = append(c.byVMID[m.VMID()], m.Name)
		}
	}
	return c, err
}

// sharing names another module that has the guest number, or returns "".
func (c checker) sharing(name string, vmid int) string {
	for _, other := range c.byVMID[vmid] {
		if other != name {
			return other
		}
	}
	return ""
}

// zoneOf returns the zone of the module's environment, or "".
func (c checker) zoneOf(m module.Module) string {
	doc, _ := environments.Read(c.env.Config, cmp.Or(m.Environment(), c.site.DefaultEnvironment)) // checkPlace reports a missing one
	return c.ZoneOf(doc)
}

// provider returns the installed module that serves a dependency, or the zero value.
func (c checker) provider(m module.Module, d module.Dependency) module.Module {
	for _, name := range m.ProviderNames(d) {
		if candidate, ok := c.byName[name]; ok && !candidate.Archived() && !candidate.FromStore() {
			return candidate
		}
	}
	return module.Module{}
}

// known returns the fields that the module's providers define. checkFields reports the error.
func (c checker) known(m module.Module) (known module.Known, problems error) {
	for _, d := range m.Dependencies() {
		if provider := c.provider(m, d); provider.Name != "" {
			if dir, err := provider.Dir(c.site); err == nil { // its update reports a folder that is lost
				known, err = known.With(dir, d.Service())
				problems = errors.Join(problems, err)
			}
		}
	}
	return known, problems
}

func (c checker) checkFields(path string, m module.Module) finding.List {
	known, err := c.known(m)
	found := m.Check(path, known)
	if err != nil {
		found.Warnf(path, "dependsOn", "a provider's fields are not known: %s", err)
	}
	if m.IsFork() && !c.allowFork {
		found.Errorf(path, "source", "a foundation module must be official: pass --allow-fork to accept this one")
	}
	return found
}

// checkPlace checks the module's environment and zones.
func (c checker) checkPlace(path string, m module.Module) finding.List {
	if !m.Managed() {
		return nil
	}
	found := c.CheckEnvironment(path, "environment", m.Doc.String("environment"))
	for _, field := range []string{"zone0", "zone1"} {
		name := m.Fields.String(field)
		if zone, ok := c.Zones.Find(name); ok && !zone.Live() {
			found.Errorf(path, field, "zone %q is switched off: enable it with 'mothership network enable %[1]s'", name)
		} else if !ok && name != "NONE" {
			found = append(found, c.CheckZone(path, field, name)...)
		}
	}
	return found
}

// checkNew checks a config that is about to be written. Two modules must never come to share a guest.
func (c checker) checkNew(path string, m module.Module) finding.List {
	found := append(c.checkFields(path, m), c.checkPlace(path, m)...)
	if other := c.sharing(m.Name, m.VMID()); other != "" && m.HasGuest() {
		found.Errorf(path, "vmid", "module %[2]q has the number %[1]d: choose another number", m.VMID(), other)
	}
	return found
}

func (c checker) checkInstalled(path string, m module.Module, components func() []control.Installed) finding.List {
	found := slices.Concat(c.checkFields(path, m), c.checkPlace(path, m), c.checkProviders(path, m, components))
	if other := c.sharing(m.Name, m.VMID()); other != "" && m.HasGuest() {
		found.Warnf(path, "vmid", "module %[2]q also has the number %[1]d: give each module its own number", m.VMID(), other)
	}
	return found
}

func (c checker) checkProviders(path string, m module.Module, components func() []control.Installed) (found finding.List) {
	for _, d := range m.DependsOn() {
		provider := c.provider(m, d)
		served := func(component control.Installed) bool {
			return slices.ContainsFunc(m.ProviderNames(d), func(name string) bool { return slices.Contains(component.Services, name+":"+d.Service()) })
		}
		switch {
		case !m.Managed() || provider.Name != "" && (d.Service() == "" || provider.Provides(d.Service())) || slices.ContainsFunc(components(), served):
		case provider.Name == "":
			found.Errorf(path, "dependsOn", "nothing here provides %s: add module %q", d, d.Provider())
		default:
			found.Warnf(path, "dependsOn", "module %q does not list %q under provides", provider.Name, d.Service())
		}
	}
	return found
}

// checkWhole looks for dependency cycles, and checks the catalogs.
func (c checker) checkWhole() (found finding.List) {
	_, cycles := module.Order(c.modules)
	for _, cycle := range cycles {
		found.Warnf("", "dependsOn", "dependency cycle: %s", cycle)
	}
	for _, r := range c.site.Repositories {
		if path := module.CatalogFile(r); path != "" {
			doc, err := jsondoc.Read(path)
			if err != nil {
				found.Add(err)
				continue
			}
			found = append(found, module.CheckCatalog(path, doc, r.Path)...)
		}
	}
	return found
}
