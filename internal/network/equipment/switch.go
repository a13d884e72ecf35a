package equipment

import (
	"slices"

	"mothership/internal/engine"
	"mothership/internal/site/zones"
)

// KindSwitch is the kind of a Switch's node.
const KindSwitch = "switch"

// A Switch is the spec of one switch. Ports that it does not list are not ours.
type Switch struct {
	Vendor  string `json:"vendor"`
	Address string `json:"address,omitempty"`
	Ports   []Port `json:"ports"`
	// Trunks carry Add and not Drop. Any other VLAN on them, and their untagged one, is left alone.
	Add  []int `json:"add"`
	Drop []int `json:"drop,omitempty"`
	// Zones names the VLANs.
	Zones map[int]string `json:"zones"`
}

// A Port is a trunk, or an access port with one untagged VLAN. 0 is the switch's default VLAN.
type Port struct {
	Name   string `json:"name"`
	Access bool   `json:"access,omitempty"`
	VLAN   int    `json:"vlan,omitempty"`
}

// ZoneNames maps the VLANs of the live zones to their names.
func ZoneNames(all zones.Zones) map[int]string {
	names := map[int]string{}
	for _, z := range all {
		if z.Live() && z.VLAN() != 0 {
			names[z.VLAN()] = z.Name
		}
	}
	return names
}

// SwitchGraph has a node for each switch with ports of ours.
func (in Inventory) SwitchGraph(all zones.Zones, drop []int) engine.Graph {
	g, add, names := engine.Graph{Name: "switches"}, all.VLANs(), ZoneNames(all)
	for _, entry := range Entries(in.Actual, Switches) {
		spec := Switch{Vendor: entry.Vendor(), Address: entry.Address(), Add: add, Drop: drop, Zones: names}
		for _, port := range Entries(entry.Object, "ports") {
			zone, _ := all.Find(port.String("zone"))
			if kind := port.Word("type"); kind == "device" && zone.Live() {
				spec.Ports = append(spec.Ports, Port{port.Name, true, zone.VLAN()})
			} else if kind != "device" && slices.Contains(PortTypes, kind) {
				spec.Ports = append(spec.Ports, Port{Name: port.Name})
			}
		}
		for _, ap := range Entries(in.Desired, AccessPoints) {
			port := Port{Name: ap.String("uplinkPort")}
			if ap.String("uplinkSwitch") == entry.Name && port.Name != "" && !slices.ContainsFunc(spec.Ports, func(p Port) bool { return p.Name == port.Name }) {
				spec.Ports = append(spec.Ports, port)
			}
		}
		if spec.Ports != nil {
			g.Nodes = append(g.Nodes, engine.NewNode(KindSwitch, entry.Name, spec))
		}
	}
	return g
}
