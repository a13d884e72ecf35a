package driver

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"mothership/internal/engine"
	"mothership/internal/network/firewall"
)

// diffSubnet compares a Manual zone's subnet with that of its interface. Access lists and other zones' rules rely on it.
// A module's service only warns, since the app still works from the other zones.
func (d *driver) diffSubnet(link firewall.Link, declared string) engine.Diff {
	live := d.interfaceOf(link)
	var subnet netip.Prefix
	for _, ip := range slices.Backward(live.IPv4) {
		address, _ := netip.ParsePrefix(ip.IPAddr)
		subnet = address.Masked()
		if zone, _ := netip.ParsePrefix(declared); zone.Overlaps(subnet) {
			return engine.Diff{}
		}
	}
	if !subnet.IsValid() {
		return engine.Diff{}
	}
	text := fmt.Sprintf("the firewall's %s is %s and zone %s is %s, so rules and the proxy's access lists miss that network: "+
		"run 'mothership network modify %[3]s --set ip=%[2]s', or renumber the interface", live.Description, subnet, link.Zone, declared)
	if d.graph.Name != firewall.ZonesOwner {
		return engine.Diff{Warnings: []string{text}}
	}
	return engine.ByHand("%s", text)
}

// openRules lists other people's rules that pass all IPv4 traffic, such as the factory's "allow LAN to any".
func (d *driver) openRules() (open []firewall.Fields) {
	for _, rule := range d.items[firewall.KindRule] {
		owner, _ := firewall.OwnerOf(firewall.KindRule, rule["description"])
		everything := rule["protocol"] == "any" && rule["ipprotocol"] != "inet6" && rule["destination_not"] != "1" && rule["source_not"] != "1"
		active := rule["enabled"] == "1" && rule["direction"] != "out" && rule["interfacenot"] != "1"
		if owner == "" && active && everything && firewall.PassesAnywhere(rule) {
			open = append(open, rule)
		}
	}
	slices.SortFunc(open, func(a, b firewall.Fields) int { return cmp.Compare(a["description"], b["description"]) })
	return open
}

// diffConfined finds a rule that lets a zone reach everything, whatever its access-to says.
// It is left to a person, since it may be that person's own way in.
func (d *driver) diffConfined(item firewall.Item) engine.Diff {
	on := d.interfaceOf(*item.On).Identifier
	last, noLast := strconv.Atoi(item.Fields["last"])
	for _, rule := range d.open {
		sequence, _ := strconv.Atoi(rule["sequence"])
		here := on != "" && (rule["interface"] == "" || slices.Contains(split(rule["interface"]), on))
		wholeZone := slices.Contains([]string{"any", on, item.Fields["subnet"]}, rule["source_net"])
		if here && wholeZone && (noLast != nil || sequence < last && rule["quick"] == "1") {
			return engine.ByHand("the rule %q lets zone %s reach everything: once the zone's own rules are applied, disable it under Firewall > Rules",
				rule["description"], item.On.Zone)
		}
	}
	return engine.Diff{}
}
