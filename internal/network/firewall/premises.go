package firewall

import (
	"slices"
	"strconv"

	"mothership/internal/engine"
	"mothership/internal/site/zones"
)

// These nodes stand for the settings of the firewall that our items rely on.

func serviceNode(name string) engine.Node { return engine.NewNode(KindService, name, Item{}) }

// nameNodes make NAME.ZONE.internal resolve. The controller leaves out a forward that the firewall does not need.
func nameNodes(all zones.Zones) (nodes []engine.Node) {
	for _, z := range all {
		if routed(z) {
			nodes = append(nodes, engine.NewNode(KindForward, "Zone "+z.Name, Item{
				Fields:  Fields{"enabled": "1", "type": "forward", "domain": z.Name + ".internal", "server": "127.0.0.1"},
				Initial: Fields{"description": "Zone " + z.Name},
			}))
		}
	}
	if slices.ContainsFunc(all, func(z zones.Zone) bool { return z.Provisioned() && routed(z) }) {
		nodes = append(nodes, serviceNode(Dnsmasq))
	}
	return nodes
}

// subnetNodes check a Manual management zone, which is the firewall's LAN. A provisioned zone has a node of KindAddress instead.
func subnetNodes(all zones.Zones) []engine.Node {
	z, _ := all.Find(zones.Management)
	if !routed(z) || z.Provisioned() {
		return nil
	}
	return []engine.Node{engine.NewNode(KindSubnet, z.Name, Item{On: linkOf(z), Fields: Fields{"subnet": z.Subnet().String()}})}
}

// confinedNodes come after their zones' rules, so that nobody is asked to disable the old way before the new one is there.
// The field "last" is the sequence of a zone's pass to the internet, after which no other rule is reached.
func confinedNodes(all zones.Zones) (nodes []engine.Node) {
	rules := map[string][]Rule{}
	for _, rule := range ZoneRules(all) {
		rules[rule.On.Zone] = append(rules[rule.On.Zone], rule)
	}
	for _, z := range all {
		if rules[z.Name] == nil || z.Lists(zones.AccessTo, zones.All) {
			continue
		}
		item := Item{On: linkOf(z), Fields: Fields{"subnet": z.Subnet().String()}}
		var needs []string
		for _, rule := range rules[z.Name] {
			needs = append(needs, KindRule+"/"+Identity(rule.Description))
			if rule.Destination == anywhere {
				item.Fields["last"] = strconv.Itoa(rule.Sequence)
			}
		}
		nodes = append(nodes, engine.NewNode(KindConfined, z.Name, item, needs...))
	}
	return nodes
}
