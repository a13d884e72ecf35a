package firewall

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"mothership/internal/module"
	"mothership/internal/site/zones"
)

var internet = zones.Zone{Name: zones.Internet}

// consent is nil if a pinhole may lead from one zone into another. A module's way out to the internet needs none.
func consent(into, from zones.Zone) error {
	if into.Name == zones.Internet || into.Name == from.Name || into.Lists(zones.PinholeFrom, from.Name) || from.Reaches(into.Name) {
		return nil
	}
	return fmt.Errorf("zone %q allows no pinhole from %q: add that to its %s", into.Name, from.Name, zones.PinholeFrom)
}

// forwardConsent is nil if a port forward may lead to a module.
func (s Site) forwardConsent(m module.Module) error {
	return allOf(s.zonesAt(cmp.Or(m.Fields.String("ip"), m.Host())), func(z zones.Zone) error { return consent(z, internet) })
}

func allOf(peers []zones.Zone, check func(zones.Zone) error) (err error) {
	for _, peer := range peers {
		err = cmp.Or(err, check(peer))
	}
	return err
}

// Refusals say why the zones do not allow some of the modules' items. A rule's key is how its description starts, and a port forward's its owner.
type Refusals map[string]string

// Refused finds what the modules ask for without the consent of a zone. They may have had it when their items were made.
func (s Site) Refused(modules []module.Module) Refusals {
	refused := Refusals{}
	for _, m := range modules {
		if Uses(m, ServiceRules) {
			p, _ := s.PinholesOf(m) // the module's own update tells its errors
			maps.Copy(refused, p.refused)
		}
		if Uses(m, ServiceNAT) {
			if err := s.forwardConsent(m); err != nil {
				refused[Owner(m.Name, ServiceNAT)] = err.Error()
			}
		}
	}
	return refused
}

// RefusedToMothership is Refused for the mothership alone.
func (s Site) RefusedToMothership(modules []module.Module) Refusals {
	return s.Refused(slices.DeleteFunc(slices.Clone(modules), func(m module.Module) bool { return m.Name != module.ControlPlane }))
}

// SparedByUpdate is what a module's update does not close, since nobody reads its plan: the mothership's own pinholes,
// and egress, which existing sites opened without asking a zone.
func (s Site) SparedByUpdate(m module.Module) Refusals {
	refused := s.Refused([]module.Module{m})
	maps.DeleteFunc(refused, func(prefix, _ string) bool {
		return m.Name != module.ControlPlane && !strings.HasPrefix(prefix, egressPrefix(m))
	})
	return refused
}

// Of says why an item on the firewall is not allowed, or is "".
func (r Refusals) Of(kind, description string) string {
	switch identity := Identity(description); kind {
	case KindNAT:
		owner, _ := OwnerOf(kind, description)
		return r[owner]
	case KindRule:
		for at, letter := range identity {
			if letter == ':' && r[identity[:at]] != "" {
				return r[identity[:at]]
			}
		}
	}
	return ""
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
		if named := zones.NamesZone(address, z.Name); routed(z) && (named || z.Subnet().Overlaps(network)) {
			touched, inside = append(touched, z), inside || named || z.Subnet().Bits() <= network.Bits()
		}
	}
	if !inside {
		touched = append(touched, internet)
	}
	return touched
}
