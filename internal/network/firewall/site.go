package firewall

import (
	"fmt"
	"sync"

	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/zones"
)

// A Site is what modules' items are compiled against. Zones is the effective view.
type Site struct {
	Root  site.Root
	Site  site.Site
	Zones zones.Zones

	modules func() []module.Module
}

// NewSite returns one that reads the modules once, and only if they are needed.
func NewSite(root site.Root, s site.Site, effective zones.Zones) Site {
	return Site{root, s, effective, sync.OnceValue(func() []module.Module {
		modules, _, _ := module.List(root) // one that cannot be read makes no rules
		return modules
	})}
}

// ZoneOf is the zone that a module lives in.
func (s Site) ZoneOf(m module.Module) (zones.Zone, error) {
	name := m.Zone(0)
	if z, _ := s.Zones.Find(name); z.Live() {
		return z, nil
	}
	return zones.Zone{}, fmt.Errorf("%s: zone0: there is no live zone %q in %s", module.File(m.Name), name, zones.File)
}
