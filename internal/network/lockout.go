package network

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/firewall"
	"mothership/internal/lan"
	"mothership/internal/module"
	"mothership/internal/settings"
	"mothership/internal/unifi"
	"mothership/internal/zones"
)

// A place is where the mothership or a device is on the network. No name is looked up: NAME.ZONE.internal says its zone.
type place struct {
	what    string
	zone    string
	address netip.Addr
	port    int
}

func lockout(format string, args ...any) error {
	return fmt.Errorf("refused, and nothing was written: "+format, args...)
}

func (n *Network) placeOf(what, address string) place {
	u, err := url.Parse(lan.URL(address))
	if err != nil {
		return place{}
	}
	p := place{what: what + " at " + u.Hostname()}
	p.port, _ = strconv.Atoi(cmp.Or(u.Port(), "443"))
	p.address, _ = netip.ParseAddr(u.Hostname())
	if labels := strings.Split(u.Hostname(), "."); len(labels) == 3 && strings.EqualFold(labels[2], "internal") {
		p.zone = labels[1]
	}
	for _, z := range n.Zones {
		if strings.EqualFold(z.Name, p.zone) {
			p.zone = z.Name
		}
	}
	if z, found := n.Zones.Containing(p.address); found {
		p.zone = z.Name
	}
	return p
}

func (n *Network) devices(s settings.Settings) (places []place) {
	s.UniFi.URL = unifi.URL(s.UniFi)
	for name, d := range map[string]settings.Device{"the firewall": s.OPNsense, "Proxmox": s.Proxmox, "the UniFi controller": s.UniFi, "Authentik": s.Authentik} {
		for _, address := range append([]string{d.URL}, d.FallbackURLs...) {
			places = append(places, n.placeOf(name, address))
		}
	}
	for _, e := range slices.Concat(lan.Entries(n.Inventory.Actual, lan.Controllers), lan.Entries(n.Inventory.Actual, lan.Switches), lan.Entries(n.Inventory.Desired, lan.AccessPoints)) {
		if e.Vendor() != lan.ByHand {
			places = append(places, n.placeOf(e.Name, e.Address()))
		}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.what, b.what) })
	return places
}

// home is the mothership's zone by its module's word.
func (n *Network) home() place {
	var own module.Module // without one, it is where a module is by default
	if i := slices.IndexFunc(n.Modules, func(m module.Module) bool { return m.Name == module.ControlPlane }); i >= 0 {
		own = n.Modules[i]
	}
	return place{what: "the mothership", zone: own.Zone(0)}
}

// own lists this machine's addresses, and the subnets that it reaches without the firewall.
func (n *Network) own() (places []place, near []netip.Prefix) {
	addresses, _ := net.InterfaceAddrs() // without them, the module's zone still counts
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
			places, near = append(places, n.placeOf("the mothership", prefix.Addr().String())), append(near, prefix)
		}
	}
	return places, near
}

// checkPaths refuses zones and ports that would cut the mothership off from a device.
func (n *Network) checkPaths(s settings.Settings) error {
	devices := n.devices(s)
	own, near := n.own()
	for _, p := range append(devices, n.home()) {
		if z, known := n.Zones.Find(p.zone); !z.Live() && (known || p == n.home()) {
			return lockout("%s is in zone %q, which is not live. Enable the zone, or move what is in it first", p.what, p.zone)
		}
	}
	for _, p := range slices.Concat(devices, own, []place{n.home()}) {
		for _, old := range n.record.Segments {
			z, _ := n.Zones.Find(p.zone)
			if (old.Zone == p.zone || old.Subnet.Contains(p.address)) && (!z.Live() || z.VLAN() != old.Tag || z.Subnet() != old.Subnet) {
				return lockout("%s is in zone %q (VLAN %d, %s), which would be removed or moved. Move what is in it to another zone first", p.what, old.Zone, old.Tag, old.Subnet)
			}
		}
	}
	home, _ := n.Zones.Find(n.home().zone)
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
	switches, points := lan.Entries(n.Inventory.Actual, lan.Switches), lan.Entries(n.Inventory.Desired, lan.AccessPoints)
	// A host carries the zones of its guests, so its only cable cannot be confined even to the mothership's zone.
	carriers, hosts := map[string]bool{module.ControlPlane: true}, map[string]bool{}
	for _, name := range append([]string{"firewall", "network"}, n.Site.Site.Nodes...) {
		carriers[strings.ToLower(name)], hosts[strings.ToLower(name)] = true, true
	}
	for _, e := range slices.Concat(switches, points) {
		carriers[strings.ToLower(e.Name)] = true
		for _, port := range lan.Entries(e.Object, "ports") {
			if port.Word("type") != "device" {
				delete(hosts, port.Word("target"))
			}
		}
	}
	for _, s := range switches {
		for _, port := range lan.Entries(s.Object, "ports") {
			target := port.Word("target")
			cut := hosts[target] || carriers[target] && port.String("zone") != home.Name
			if i := slices.IndexFunc(points, func(ap lan.Entry) bool {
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

// CheckPlan refuses a firewall plan that removes or moves the VLAN of the mothership or of a device.
// It catches what no record shows, as on the first run against an existing firewall.
func (n *Network) CheckPlan(s settings.Settings, plan engine.Result) error {
	own, _ := n.own()
	places := slices.Concat(n.devices(s), own, []place{n.home()})
	for _, step := range plan.Steps {
		if i := slices.IndexFunc(places, func(p place) bool { return p.zone == step.Name }); i >= 0 && firewall.MovesVLAN(step) {
			return lockout("%s is in zone %q, whose VLAN would be removed or moved (%s). Move what is in it to another zone first", places[i].what, step.Name, strings.Join(step.Reasons, "; "))
		}
	}
	return nil
}
