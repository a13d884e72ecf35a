package firewall

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"mothership/internal/module"
	"mothership/internal/zones"
)

var internet = zones.Zone{Name: zones.Internet}

// consent is nil if a pinhole may lead from one zone into another. A module's way out to the internet needs none.
func consent(into, from zones.Zone) error {
	if into.Name == zones.Internet || into.Name == from.Name || into.Lists(zones.PinholeFrom, from.Name) || from.Lists(zones.AccessTo, into.Name) || from.Lists(zones.AccessTo, zones.All) {
		return nil
	}
	return fmt.Errorf("zone %q allows no pinhole from %q: add that to its %s", into.Name, from.Name, zones.PinholeFrom)
}

// zonesAt lists the zones that an address, a network or a name such as nas.home.internal touches. Any other is on the internet.
func (s Site) zonesAt(address string) (touched []zones.Zone) {
	address = strings.TrimSpace(address)
	network, _ := netip.ParsePrefix(address)
	if one, err := netip.ParseAddr(address); err == nil {
		network = netip.PrefixFrom(one, one.BitLen())
	}
	inside := false
	for _, z := range s.Zones {
		if named := strings.HasSuffix(strings.ToLower(address), strings.ToLower("."+z.Name+".internal")); routed(z) && (named || z.Subnet().Overlaps(network)) {
			touched, inside = append(touched, z), inside || named || z.Subnet().Bits() <= network.Bits()
		}
	}
	if !inside {
		touched = append(touched, internet)
	}
	return touched
}

// Uses reports whether a module depends on one of the firewall's services, which older modules call firewall:NAME.
func Uses(m module.Module, service string) bool {
	return slices.ContainsFunc(m.Dependencies(), func(d module.Dependency) bool {
		return slices.Contains(m.ProviderNames(d), "network") && "network:"+d.Service() == service
	})
}
