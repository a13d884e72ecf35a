package module

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mothership/internal/cli"
	"mothership/internal/control"
	"mothership/internal/environments"
	"mothership/internal/finding"
	"mothership/internal/host"
	"mothership/internal/jsondoc"
	"mothership/internal/module"
)

func forkFlag() cli.Flag {
	return cli.Bool("allow-fork", "accept a foundation module whose source is not official")
}

func validateCommand() *cli.Command {
	return &cli.Command{
		Name: "validate", Args: "[MODULE|FILE...]", Summary: "Check the installed modules and the catalogs, or files on their own",
		Example: "module-manager validate\nmodule-manager validate website/website.json", Flags: []cli.Flag{forkFlag()}, Complete: installedNames,
		Run: func(ctx context.Context, call *cli.Call) error {
			var found finding.List
			if call.NArg() == 0 {
				found = validateSite(ctx, call.Host, "", call.Bool("allow-fork"))
			}
			for _, arg := range call.Args().Slice() {
				if strings.Contains(arg, "/") || strings.EqualFold(filepath.Ext(arg), ".json") {
					found = append(found, validateFile(arg, call.Bool("allow-fork"))...)
				} else {
					found = append(found, validateSite(ctx, call.Host, arg, call.Bool("allow-fork"))...)
				}
			}
			return call.Report(found)
		},
	}
}

// validateFile checks a module or a catalog without the site.
func validateFile(path string, allowFork bool) (found finding.List) {
	m, err := module.ReadFile(strings.TrimSuffix(filepath.Base(path), ".json"), path)
	if err != nil && !errors.As(err, &found) {
		found.Add(err)
	}
	if module.IsCatalog(m.Doc) {
		return module.CheckCatalog(path, m.Doc, "")
	}
	if m.Doc != nil {
		found = append(found, checker{allowFork: allowFork}.checkAlone(path, m)...)
	}
	return of(m.Name, found)
}

func of(name string, found finding.List) finding.List {
	for i := range found {
		found[i].Module = name
	}
	return found
}

// validateSite checks one installed module, or with "" all of them and the catalogs.
func validateSite(ctx context.Context, h host.Host, name string, allowFork bool) (found finding.List) {
	c, err := newChecker(h, allowFork)
	if err != nil {
		found.Add(err)
		return found
	}
	found = c.problems
	components := sync.OnceValue(func() []control.Installed { return control.Components(ctx, h) })
	for _, m := range c.modules {
		if path := h.Config.Path(module.File(m.Name)); name == "" || name == m.Name {
			own := slices.Concat(c.checkAlone(path, m), c.checkPlace(path, m), c.checkProviders(path, m, components))
			if other := c.sharing(m.Name, m.VMID()); other != "" && m.HasGuest() {
				own.Warnf(path, "vmid", "%d is also that of module %q: give each its own", m.VMID(), other)
			}
			found = append(found, of(m.Name, own)...)
		}
	}
	for _, file := range c.unreadable {
		if name == "" || name == file.Name {
			found = append(found, validateFile(h.Config.Path(module.File(file.Name)), allowFork)...)
			if err := module.CheckName(file.Name); err != nil {
				found.Add(err)
			}
		}
	}
	if name == "" {
		return append(found, c.checkWhole()...)
	}
	if _, installed, err := module.Find(h.Config, name); !installed && (err == nil || module.CheckName(name) != nil) {
		_, err = module.Read(h.Config, name)
		found.Add(err)
	}
	return found
}

// A checker holds what a module may refer to.
type checker struct {
	environments.References
	host       host.Host
	allowFork  bool
	modules    []module.Module
	unreadable []module.Unreadable
	byName     map[string]module.Module
	byVMID     map[int][]string
	// problems says which of the references cannot be read.
	problems finding.List
}

func newChecker(h host.Host, allowFork bool) (c checker, err error) {
	c = checker{host: h, allowFork: allowFork, byName: map[string]module.Module{}, byVMID: map[int][]string{}}
	c.References, c.problems = environments.ReadReferences(h.Config)
	c.modules, c.unreadable, err = module.List(h.Config)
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
	s, _ := c.host.Config.SiteIfAny()
	doc, _ := environments.Read(c.host.Config, cmp.Or(m.Environment(), s.DefaultEnvironment)) // checkPlace reports a missing one
	return c.ZoneOf(doc)
}

func (c checker) checkAlone(path string, m module.Module) finding.List {
	found := m.Check(path)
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
			found.Errorf(path, field, "zone %q is switched off: enable it with 'network-manager enable %[1]s'", name)
		} else if !ok && name != "NONE" {
			found = append(found, c.CheckZone(path, field, name)...)
		}
	}
	return found
}

// checkNew checks a config that is about to be written. Two modules must never come to share a guest.
func (c checker) checkNew(path string, m module.Module) finding.List {
	found := append(c.checkAlone(path, m), c.checkPlace(path, m)...)
	if other := c.sharing(m.Name, m.VMID()); other != "" && m.HasGuest() {
		found.Errorf(path, "vmid", "%d is that of module %q: give another", m.VMID(), other)
	}
	return found
}

func (c checker) checkProviders(path string, m module.Module, components func() []control.Installed) (found finding.List) {
	for _, d := range m.DependsOn() {
		var provider module.Module
		for _, name := range slices.Backward(m.ProviderNames(d)) {
			if candidate, ok := c.byName[name]; ok && !candidate.Archived() {
				provider = candidate
			}
		}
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
	s, _ := c.host.Config.SiteIfAny() // site-manager reports its faults
	for _, r := range s.Repositories {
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
