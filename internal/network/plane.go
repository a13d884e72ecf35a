package network

import (
	"encoding/json"
	"maps"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/guest"
	"mothership/internal/module"
	"mothership/internal/network/firewall"
	"mothership/internal/site/zones"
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
		if options.Refused, options.Spared = n.Refused(n.Modules), n.RefusedToMothership(n.Modules); len(options.Refused) > 0 { // an alias goes with the last rule that uses it
			p.Request.Graph.Owners = []string{firewall.AliasesOwner}
		}
		p.Request.Options, err = json.Marshal(options)
	}
	return p, err
}

// bridges says what each bridge carries and drops. One whose last zone has gone or moved is among them.
func (n *Network) bridges(drop []int) map[string]guest.VLANs {
	bridges := map[string]guest.VLANs{}
	of := func(name string) guest.VLANs {
		if vlans, known := bridges[name]; known {
			return vlans
		}
		return guest.VLANs{Drop: slices.Clip(drop)}
	}
	for _, z := range n.Zones {
		if s := segmentOf(z); s.Bridge != "" && (z.Provisioned() || !z.Live()) {
			vlans := of(s.Bridge)
			if z.Provisioned() {
				vlans.Add = append(vlans.Add, s.Tag)
			}
			bridges[s.Bridge] = vlans
		}
	}
	for _, old := range n.record.Segments {
		if old.Bridge == "" {
			continue
		}
		vlans := of(old.Bridge)
		if slices.ContainsFunc(n.Zones, func(z zones.Zone) bool { return z.VLAN() == old.Tag && z.Provisioned() && z.Bridge() != old.Bridge }) && !n.hasCardOn(old) {
			vlans.Drop = append(vlans.Drop, old.Tag)
		}
		bridges[old.Bridge] = vlans
	}
	return bridges
}

// hasCardOn reports whether a guest is still on the bridge that a zone has left.
func (n *Network) hasCardOn(old segment) bool {
	return slices.ContainsFunc(n.Modules, func(m module.Module) bool {
		spec, _ := guest.Of(m, n.Zones) // the module's own update tells its errors
		return slices.ContainsFunc(spec.NICs, func(nic guest.NIC) bool { return nic.Bridge == old.Bridge && nic.Tag == old.Tag })
	})
}

func (n *Network) proxmoxGraph() (engine.Graph, error) {
	g, drop := engine.Graph{Name: "proxmox"}, n.dropped()
	bridges := n.bridges(drop)
	for _, node := range n.Site.Site.Nodes {
		for _, name := range slices.Sorted(maps.Keys(bridges)) {
			g.Nodes = append(g.Nodes, guest.Bridge{Node: node, Name: name, VLANs: bridges[name]}.AsNode())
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
