// Package network compiles the zones into a request for each plane, and refuses what would lock the mothership out.
package network

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/finding"
	"mothership/internal/firewall"
	"mothership/internal/guest"
	"mothership/internal/host"
	"mothership/internal/jsondoc"
	"mothership/internal/lan"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/zones"
)

// ReadZones reads a zones file, which must exist.
func ReadZones(path string) (*jsondoc.Object, error) {
	doc, err := jsondoc.Read(path)
	if isAbsent(err) {
		err = fmt.Errorf("there is no %s: make one with 'network-manager init'", path)
	}
	return doc, err
}

// Zones reads the site's zones in their effective view. A file with errors gives none.
func Zones(root site.Root) (firewall.Site, error) { return ZonesAt(root, root.Path(zones.File)) }

// ZonesAt is Zones for a file in any place.
func ZonesAt(root site.Root, path string) (s firewall.Site, err error) {
	doc, err := ReadZones(path)
	if err != nil {
		return s, err
	}
	effective, found := zones.Effective(root, path, doc)
	if err := append(zones.Validate(path, doc), found...).Err(); err != nil {
		return s, err
	}
	s = firewall.Site{Root: root, Zones: zones.Of(effective)}
	s.Site, err = root.SiteIfAny()
	return s, err
}

// A Network is all that the planes' requests are made from.
type Network struct {
	firewall.Site
	Inventory lan.Inventory
	Modules   []module.Module
	record    record
}

// Load reads the network, and refuses one with errors or one that would cut the mothership's way to a device.
func Load(h host.Host) (*Network, error) {
	n, root := &Network{}, h.Config
	var err error
	if n.Site, err = Zones(root); err != nil {
		return nil, err
	}
	if n.Inventory, err = lan.Read(root); err != nil {
		return nil, err
	}
	if n.record, err = readRecord(root); err != nil {
		return nil, err
	}
	var unreadable []module.Unreadable
	if n.Modules, unreadable, err = module.List(root); err != nil {
		return nil, err
	}
	for _, m := range unreadable {
		h.Log.Warnf("a module's trunks are left alone: %s", m.Err)
	}
	if err := n.Inventory.Check(root, n.Zones).Err(); err != nil {
		return nil, err
	}
	return n, n.checkPaths(h.Settings)
}

// CheckModules finds the modules whose zones are missing or not live.
func CheckModules(root site.Root, modules []module.Module, all zones.Zones) (found finding.List) {
	for _, m := range modules {
		for _, field := range []string{"zone0", "zone1"} {
			name := m.Fields.String(field)
			if z, _ := all.Find(name); name != "" && !z.Live() && !m.Archived() {
				found.Errorf(root.Path(module.File(m.Name)), field, "there is no live zone %q: enable it, or move the module", name)
			}
		}
	}
	return found
}

// A Plane is one controller's share of the network.
type Plane struct {
	Name    string
	Request engine.Request
	// Adding is the request that removes no path.
	Adding engine.Request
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
		p.Request.Graph, err = n.proxmoxGraph(n.dropped())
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
		p.Request.Options, err = json.Marshal(options)
	}
	if p.Adding = p.Request; name == Proxmox {
		p.Adding.Graph, _ = n.proxmoxGraph(nil)
	}
	p.Adding.AddOnly = true
	return p, err
}

func (n *Network) proxmoxGraph(drop []int) (engine.Graph, error) {
	g, bridges := engine.Graph{Name: "proxmox"}, map[string][]int{}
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
		if !m.HasGuest() || m.Dormant() != "" || m.Fields.String("trunks0")+m.Fields.String("trunks1") == "" {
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
