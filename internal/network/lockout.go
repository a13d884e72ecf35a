package network

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/network/equipment"
	"mothership/internal/network/firewall"
	"mothership/internal/site/zones"
)

func lockout(format string, args ...any) error {
	return fmt.Errorf("refused, and nothing was written: "+format, args...)
}

// checkPaths refuses zones and ports that would cut the mothership off from a device.
func (n *Network) checkPaths() error {
	devices, mothership := slices.Clip(n.devices), n.home()
	own, near := n.own()
	for _, p := range append(devices, mothership) {
		if z, known := n.Zones.Find(p.zone); !z.Live() && (known || p == mothership) {
			return lockout("%s is in zone %q, which is not live. Enable the zone, or move what is in it first", p.what, p.zone)
		}
	}
	places := slices.Concat(devices, own, []place{mothership})
	for _, old := range n.record.Segments {
		for _, p := range places {
			z, _ := n.Zones.Find(p.zone)
			if (old.Zone == p.zone || old.Subnet.Contains(p.address)) && !old.isStill(z) {
				return lockout("%s is in zone %q (VLAN %d, %s), which would be removed or moved. Move what is in it to another zone first", p.what, old.Zone, old.Tag, old.Subnet)
			}
		}
		if !slices.ContainsFunc(n.Zones, old.isStill) {
			if err := n.requireKnownZones(fmt.Sprintf("zone %q would be removed or moved", old.Zone)); err != nil {
				return err
			}
		}
	}
	home, _ := n.Zones.Find(mothership.zone)
	rules := firewall.ZoneRules(n.Zones)
	for _, p := range devices {
		if z, known := n.Zones.Find(p.zone); known && !p.address.IsValid() {
			p.address = z.Address(2)
		}
		if !home.Provisioned() || !p.address.Is4() || p.zone == home.Name || slices.ContainsFunc(near, func(subnet netip.Prefix) bool { return subnet.Contains(p.address) }) {
			continue // the rules of a Manual zone are not ours
		}
		packet := firewall.Packet{Zone: home.Name, From: firewall.End{Address: home.Address(2)}, To: firewall.End{Address: p.address}, Protocol: "TCP", Port: p.port}
		if rule, found := firewall.Decide(rules, packet); !found || rule.Block {
			return lockout("the rules of zone %q would keep the mothership from %s. Add %q to its %s", home.Name, p.what, cmp.Or(p.zone, zones.All), zones.AccessTo)
		}
	}
	return n.checkPorts(home)
}

// checkPorts refuses to confine the cable of a node, a device or the mothership, which carries the way to everything else.
func (n *Network) checkPorts(home zones.Zone) error {
	switches, points := equipment.Entries(n.Inventory.Actual, equipment.Switches), equipment.Entries(n.Inventory.Desired, equipment.AccessPoints)
	// A host carries the zones of its guests, so its only cable cannot be confined even to the mothership's zone.
	carriers, hosts := map[string]bool{module.ControlPlane: true}, map[string]bool{}
	for _, name := range append([]string{"firewall", "network"}, n.Site.Site.Nodes...) {
		carriers[strings.ToLower(name)], hosts[strings.ToLower(name)] = true, true
	}
	for _, e := range slices.Concat(switches, points) {
		carriers[strings.ToLower(e.Name)] = true
		for _, port := range equipment.Entries(e.Object, "ports") {
			if port.Word("type") != "device" {
				delete(hosts, port.Word("target"))
			}
		}
	}
	for _, s := range switches {
		for _, port := range equipment.Entries(s.Object, "ports") {
			target := port.Word("target")
			cut := hosts[target] || carriers[target] && port.String("zone") != home.Name
			if i := slices.IndexFunc(points, func(ap equipment.Entry) bool {
				return ap.String("uplinkSwitch") == s.Name && ap.String("uplinkPort") == port.Name
			}); i >= 0 {
				target, cut = points[i].Name, true
			}
			if z, _ := n.Zones.Find(port.String("zone")); cut && port.Word("type") == "device" && z.Live() && !z.IsType("WAN") {
				return lockout("port %s of %s leads to %s, and would carry only zone %q. Give it another type than device", port.Name, s.Name, target, z.Name)
			}
		}
	}
	return nil
}

// requireKnownZones refuses a change that takes a path away, while there is a device that may be at its end.
func (n *Network) requireKnownZones(change string) error {
	for _, p := range n.devices {
		if p.unknown != nil {
			return lockout("%s, and the zone of %s is unknown (%s). Give it an IPv4 address, a name that resolves, or one such as NAME.ZONE.internal", change, p.what, p.unknown)
		}
	}
	return nil
}

// CheckPlan refuses a plan that removes or moves the VLAN of the mothership or of a device, or that may.
// It catches what no record shows, as on the first run against existing devices.
func (n *Network) CheckPlan(plan engine.Result) error {
	own, _ := n.own()
	places := slices.Concat(n.devices, own, []place{n.home()})
	for _, step := range plan.Steps {
		if !step.Classified() && step.Action != engine.Manual {
			return lockout("cannot determine the effect of the step %s %s. Bring every component up to date with 'update-tappaas refresh'",
				step.Action, step.Name)
		}
		for _, change := range step.Changes {
			if err := n.checkChange(step, change, places); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *Network) checkChange(step engine.Step, change engine.Change, places []place) error {
	switch change.Effect {
	case engine.MovesVLAN:
		if i := slices.IndexFunc(places, func(p place) bool { return p.zone == change.Zone }); i >= 0 && change.Zone != "" {
			return lockout("%s is in zone %q, whose VLAN would be removed or moved (%s). Move what is in it to another zone first",
				places[i].what, change.Zone, change)
		}
	case engine.NarrowsZone:
		home, _ := n.Zones.Find(n.home().zone)
		if change.Zone != home.Name || home.Lists(zones.AccessTo, zones.All) {
			return nil
		}
	case engine.DropsVLAN:
	default:
		return nil
	}
	return n.requireKnownZones(fmt.Sprintf("%s %s would change (%s)", step.Kind, step.Name, change))
}
