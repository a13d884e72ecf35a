package ap

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/engine"
	"mothership/internal/jsondoc"
	"mothership/internal/lan"
	"mothership/internal/network"
)

// diffByHand compares an access point's SSIDs with those that were last confirmed.
func diffByHand(name string, wanted map[string]lan.SSID, inventory lan.Inventory, addOnly bool) engine.Diff {
	var steps []engine.Change
	confirmed, adds := map[string]lan.SSID{}, false
	for _, entry := range lan.Entries(inventory.Actual.Object(lan.AccessPoints).Object(name), "ssids") {
		if confirmed[entry.Name] = lan.SSIDOf(entry); confirmed[entry.Name].Enabled && !wanted[entry.Name].Enabled {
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

func confirm(ctx context.Context, call *cli.Call) error {
	n, err := network.Load(ctx, call.Host)
	if err != nil {
		return err
	}
	var names []string
	err = call.Host.Config.EditOrCreate(ctx, lan.ActualFile, func(doc *jsondoc.Object) error {
		for _, node := range n.Inventory.WirelessGraph(n.Zones).Nodes {
			if node.Kind == lan.KindAP && (call.Arg(0) == "" || call.Arg(0) == node.Name) {
				set, err := jsondoc.Parse(node.ID, node.Spec)
				if err != nil {
					return err
				}
				lan.Child(lan.Child(doc, lan.AccessPoints), node.Name).Set("ssids", set)
				names = append(names, node.Name)
			}
		}
		if names == nil {
			return fmt.Errorf("no access point %sis set by hand; see 'ap-controller list'", call.Arg(0)+" ")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return call.Printf("Recorded as set: %s.", cmp.Or(strings.Join(names, ", "), "nothing"))
}
