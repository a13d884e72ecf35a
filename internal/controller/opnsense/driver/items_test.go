package driver

import (
	"fmt"
	"testing"

	"mothership/internal/controller/opnsense/api"
	"mothership/internal/engine"
	"mothership/internal/network/firewall"
)

func TestDiffItemGivesEffects(t *testing.T) {
	type fields = firewall.Fields
	const zoneRule, pinhole = "Zone home -> dmz", "tappaas-module:wiki:ingress:dmz:80"
	for name, c := range map[string]struct {
		kind, name string
		have, want fields
		effects    string
	}{
		"a new pass":          {firewall.KindRule, zoneRule, nil, fields{"action": "pass"}, "create harmless/"},
		"a new block":         {firewall.KindRule, zoneRule, nil, fields{"action": "block"}, "create narrows-zone/home"},
		"a zone's rule":       {firewall.KindRule, zoneRule, fields{"destination_net": "any"}, fields{"destination_net": "a"}, "update narrows-zone/home"},
		"a module's rule":     {firewall.KindRule, pinhole, fields{"destination_port": "1"}, fields{"destination_port": "80"}, "update harmless/"},
		"another spelling":    {firewall.KindRule, zoneRule, fields{"source_net": "B,a/32"}, fields{"source_net": "a,b"}, ""},
		"a VLAN's tag":        {firewall.KindVLAN, "home", fields{"tag": "1", "if": "vtnet0"}, fields{"tag": "2"}, "update moves-vlan/home"},
		"a VLAN's parent":     {firewall.KindVLAN, "home", fields{"tag": "2", "if": "vtnet9"}, fields{"tag": "2"}, "update moves-vlan/home"},
		"a VLAN that is made": {firewall.KindVLAN, "home", nil, fields{"tag": "2"}, "create harmless/"},
	} {
		description := collections[c.kind].description
		item := firewall.Item{Fields: c.want, Initial: fields{description: c.name}}
		if c.kind == firewall.KindVLAN {
			item.On = &firewall.Link{Bridge: "lan"}
		}
		d := &driver{items: map[string]map[string]fields{c.kind: {}}, interfaces: []api.Interface{{Identifier: "lan", Device: "vtnet0"}}}
		var live *object
		if c.have != nil {
			c.have[description] = c.name
			d.items[c.kind]["id"], live = c.have, &object{Owner: firewall.ZonesOwner, State: "id"}
		}
		diff := d.diffItem(engine.Node{Kind: c.kind, Name: c.name}, item, live)
		got := string(diff.Action)
		for _, change := range diff.Changes {
			got += fmt.Sprintf(" %s/%s", change.Effect, change.Zone)
		}
		if got != c.effects {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
