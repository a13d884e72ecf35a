package driver

import (
	"fmt"
	"maps"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/files/jsondoc"
	"mothership/internal/network"
	"mothership/internal/network/equipment"
)

// diffByHand compares an access point's SSIDs with those that were last confirmed.
func diffByHand(name string, wanted map[string]equipment.SSID, inventory equipment.Inventory, addOnly bool) engine.Diff {
	var steps []engine.Change
	confirmed, adds := map[string]equipment.SSID{}, false
	for _, entry := range equipment.Entries(inventory.Actual.Object(equipment.AccessPoints).Object(name), "ssids") {
		if confirmed[entry.Name] = equipment.SSIDOf(entry); confirmed[entry.Name].Enabled && !wanted[entry.Name].Enabled {
			steps = append(steps, engine.Describe(engine.DropsVLAN, "remove the SSID %q", entry.Name))
		}
	}
	for _, ssid := range slices.Sorted(maps.Keys(wanted)) {
		want, have := wanted[ssid], confirmed[ssid]
		if have.Zone = want.Zone; want.Enabled && have != want {
			step := engine.Describe(engine.Harmless, "offer the SSID %q as %s on VLAN %d", ssid, want.Security, max(want.VLAN, 1))
			if want.CaptivePortal {
				step.Text += ", with a captive portal"
			}
			steps, adds = append(steps, step), adds || !have.Enabled
		}
	}
	if steps == nil || addOnly && !adds {
		return engine.Diff{}
	}
	return engine.Diff{Action: engine.Manual, Changes: append(steps, engine.Describe(engine.Harmless, "then run: ap-controller confirm %q", name))}
}

// Confirm records the wanted SSIDs as set, on the access points that are set by hand.
func Confirm(n *network.Network, actual *jsondoc.Object, only string) (names []string, err error) {
	for _, node := range n.Inventory.WirelessGraph(n.Zones).Nodes {
		if node.Kind != equipment.KindAP || only != "" && only != node.Name {
			continue
		}
		set, err := jsondoc.Parse(node.ID, node.Spec)
		if err != nil {
			return nil, err
		}
		jsondoc.Child(jsondoc.Child(actual, equipment.AccessPoints), node.Name).Set("ssids", set)
		names = append(names, node.Name)
	}
	if names == nil {
		return nil, fmt.Errorf("no access point %sis set by hand; see 'ap-controller list'", only+" ")
	}
	return names, nil
}
