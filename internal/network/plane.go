package network

import (
	"encoding/json"
	"maps"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/firewall"
	"mothership/internal/guest"
)

// A Plane is one controller's share of the network.
type Plane struct {
	Name    string
	Request engine.Request
}

// Adding is the request that removes no path.
func (p Plane) Adding() engine.Request {
	p.Request.AddOnly = true
	return p.Request
}

// Controller names the component that has the plane.
func (p Plane) Controller() string { return p.Name + "-controller" }

// The planes.
const (
	Proxmox  = "proxmox"
	Switch   = "switch"
	AP       = "ap"
	Firewall = "opnsense"
)

// PlaneNames lists them in the order in which paths are added.
var PlaneNames = []string{Proxmox, Switch, AP, Firewall}

// Plane compiles one plane.
func (n *Network) Plane(name string) (p Plane, err error) {
	switch p.Name = name; name {
	case Proxmox:
		p.Request.Graph, err = n.proxmoxGraph()
	case Switch:
		p.Request.Graph = n.Inventory.SwitchGraph(n.Zones, n.dropped())
	case AP:
		p.Request.Graph = n.Inventory.WirelessGraph(n.Zones)
	case Firewall:
		var options firewall.Options
		p.Request.Graph, options = firewall.ZoneGraph(n.Zones)
		for _, old := range n.record.Segments {
			options.Known = append(options.Known, old.Zone)
		}
		if options.Refused = n.Refused(n.Modules); len(options.Refused) > 0 { // an alias goes with the last rule that uses it
			p.Request.Graph.Owners = []string{firewall.AliasesOwner}
		}
		p.Request.Options, err = json.Marshal(options)
	}
	return p, err
}

func (n *Network) proxmoxGraph() (engine.Graph, error) {
	g, bridges, drop := engine.Graph{Name: "proxmox"}, map[string][]int{}, n.dropped()
	for _, z := range n.Zones {
		if z.Provisioned() && z.VLAN() != 0 && !z.IsType("WAN") {
			bridges[z.Bridge()] = append(bridges[z.Bridge()], z.VLAN())
		}
	}
	for _, node := range n.Site.Site.Nodes {
		for _, name := range slices.Sorted(maps.Keys(bridges)) {
			g.Nodes = append(g.Nodes, guest.Bridge{Node: node, Name: name, VLANs: guest.VLANs{Add: bridges[name], Drop: drop}}.AsNode())
		}
	}
	for _, m := range n.Modules {
		// A pin holds a module's release, not the network: a pinned firewall still needs a new zone on its trunk.
		if !m.HasGuest() || !m.Managed() || m.Fields.String("trunks0")+m.Fields.String("trunks1") == "" {
			continue
		}
		spec, err := guest.Of(m, n.Zones)
		if err != nil {
			return g, err
		}
		for i, nic := range spec.NICs {
			if len(nic.Trunks) > 0 {
				g.Nodes = append(g.Nodes, guest.Trunk{Identity: spec.Identity, NIC: i, VLANs: guest.VLANs{Add: nic.Trunks, Drop: drop}}.AsNode())
			}
		}
	}
	return g, nil
}
