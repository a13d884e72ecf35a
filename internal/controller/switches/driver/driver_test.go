package driver

import (
	"fmt"
	"testing"

	"mothership/internal/engine"
	"mothership/internal/network/equipment"
)

func TestDiff(t *testing.T) {
	trunk, access := equipment.Port{Name: "1"}, equipment.Port{Name: "1", Access: true, VLAN: 20}
	for name, c := range map[string]struct {
		port    equipment.Port
		live    carried
		addOnly bool
		want    string
	}{
		"a trunk as declared":      {port: trunk, live: carried{tagged: []int{10, 20, 99}}, want: " []"},
		"a trunk gains a VLAN":     {port: trunk, live: carried{tagged: []int{10}}, want: "update [harmless]"},
		"a trunk loses a VLAN":     {port: trunk, live: carried{tagged: []int{10, 20, 30}}, want: "update [drops-vlan]"},
		"not while adding":         {port: trunk, live: carried{tagged: []int{10, 20, 30}}, addOnly: true, want: " []"},
		"a port moves":             {port: access, live: carried{untagged: 10}, want: "update [drops-vlan]"},
		"an uplink never moves":    {port: access, live: carried{untagged: 10, uplink: true}, want: "manual [harmless]"},
		"a profile is not changed": {port: access, live: carried{untagged: 10, fixed: "follows a profile"}, want: "manual [drops-vlan harmless]"},
	} {
		spec := equipment.Switch{Vendor: equipment.UniFi, Ports: []equipment.Port{c.port}, Add: []int{10, 20}, Drop: []int{30}}
		d := &driver{addOnly: c.addOnly, units: map[string]*unit{"core": {spec: spec, ports: map[string]carried{"1": c.live}}}}
		diff := d.Diff(engine.Node{Name: "core"}, nil)
		if got := fmt.Sprint(diff.Action, " ", engine.NewStep(engine.Key{}, diff.Action, diff.Changes...).Effects); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
