package firewall

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/site/zones"
)

var privateRanges = []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"}

func routed(z zones.Zone) bool { return z.Live() && z.Subnet().Addr().Is4() && !z.IsType("WAN") }

// proxyAddress is where the reverse proxy is reached from inside: the firewall's address in the DMZ.
func proxyAddress(all zones.Zones) (string, bool) {
	dmz, _ := all.Find("dmz")
	return dmz.Address(1).String(), routed(dmz)
}

// publicSubnets are those of the zones that the private ranges do not cover, such as an overlay's.
func publicSubnets(all zones.Zones) (public []string) {
	for _, z := range all {
		if routed(z) && !z.Subnet().Addr().IsPrivate() {
			public = append(public, z.Subnet().String())
		}
	}
	slices.Sort(public)
	return public
}

// ZoneRules are the rules of every provisioned zone. Each reaches its own gateway and what access-to lists, and nothing else.
// One that reaches the internet also reaches the reverse proxy, which is how it would from outside.
func ZoneRules(all zones.Zones) (rules []Rule) {
	byName, public := map[string]zones.Zone{}, publicSubnets(all)
	for _, z := range all {
		byName[z.Name] = z
	}
	proxy, hasProxy := proxyAddress(all)
	for _, z := range all {
		if !z.Provisioned() || !routed(z) {
			continue
		}
		add := func(offset int, what, destination string) *Rule {
			rules = append(rules, Rule{
				Description: fmt.Sprintf("Zone %s %s", z.Name, what), Sequence: zoneBand + slot(z.Name) + offset,
				On: linkOf(z), Source: z.Subnet().String(), Destination: destination,
			})
			return &rules[len(rules)-1]
		}
		add(0, "-> gateway", z.Address(1).String()+"/32")
		if z.Lists(zones.AccessTo, zones.All) {
			add(99, "-> all", anywhere)
			continue
		}
		seen := map[string]bool{z.Name: true}
		for _, name := range z.Doc.Strings(zones.AccessTo) {
			if target := byName[name]; routed(target) && !seen[name] {
				add(min(len(seen), 89), "-> "+name, target.Subnet().String())
				seen[name] = true
			}
		}
		if !z.Lists(zones.AccessTo, zones.Internet) {
			continue
		}
		for i, network := range privateRanges {
			add(90+i, "block rfc1918-"+network[:strings.Index(network, ".")], network).Block = true
		}
		if public != nil {
			add(93, "block other-zones", strings.Join(public, ",")).Block = true
		}
		add(99, "-> internet", anywhere)
		for i, port := range []string{"80", "443"} {
			if hasProxy && z.Name != "dmz" {
				rule := add(0, "-> caddy-"+port, proxy+"/32")
				rule.Sequence, rule.Protocol, rule.Port = proxyBand+i, "TCP", port
			}
		}
	}
	return rules
}

// ZoneGraph is all that the zones ask of the firewall.
func ZoneGraph(all zones.Zones) (engine.Graph, Options) {
	g, options := engine.Graph{Name: ZonesOwner}, Options{Known: all.Names(), Described: map[int][2]string{}}
	ready := map[string][]string{} // what a zone's other items need
	var vlans []string
	for _, z := range all {
		if z.Live() && !z.Provisioned() {
			options.Untouched = append(options.Untouched, z.Name)
		}
		if z.VLAN() != 0 {
			options.Described[z.VLAN()] = [2]string{z.Name, z.Doc.String("description")}
		}
		if z.Provisioned() && routed(z) && z.VLAN() != 0 {
			g.Nodes = append(g.Nodes, engine.NewNode(KindVLAN, z.Name, Item{
				On: linkOf(z), Fields: Fields{"tag": strconv.Itoa(z.VLAN())}, Initial: Fields{"descr": "Zone " + z.Name},
			}))
			vlans = append(vlans, KindVLAN+"/"+z.Name)
		}
	}
	saved := engine.NewNode(KindAllVLANs, "saved", Item{}, vlans...)
	g.Nodes = append(g.Nodes, saved)
	for _, z := range all {
		if !z.Provisioned() || !routed(z) {
			continue
		}
		link := linkOf(z)
		address := engine.NewNode(KindAddress, z.Name, Item{On: link, Fields: Fields{"address": fmt.Sprint(z.Address(1), "/", z.Subnet().Bits())}})
		if link.Tag != 0 { // after every VLAN, so that one reload makes all their devices
			assignment := engine.NewNode(KindAssignment, z.Name, Item{On: link}, saved.ID)
			g.Nodes, address.Needs = append(g.Nodes, assignment), []string{assignment.ID}
		}
		first, last := z.DHCP()
		ready[z.Name] = []string{address.ID}
		g.Nodes = append(g.Nodes, address, engine.NewNode(KindListen, z.Name, Item{On: link}, address.ID), engine.NewNode(KindRange, z.Name+" DHCP", Item{
			On: link, Fields: Fields{"start_addr": first.String(), "end_addr": last.String(), "domain": z.Name + ".internal"}, Initial: Fields{"description": z.Name + " DHCP"},
		}, address.ID))
	}
	// A zone's way to the internet is a pass to anywhere, so it comes only once the blocks before it are there.
	blocks := map[string][]string{}
	for _, rule := range ZoneRules(all) {
		node := rule.node(ready[rule.On.Zone]...)
		if rule.Block {
			blocks[rule.On.Zone] = append(blocks[rule.On.Zone], node.ID)
		} else if rule.Destination == anywhere {
			node.Needs = slices.Concat(node.Needs, blocks[rule.On.Zone])
		}
		g.Nodes = append(g.Nodes, node)
	}
	g.Nodes = slices.Concat(g.Nodes, nameNodes(all), subnetNodes(all), confinedNodes(all))
	return g, options
}
