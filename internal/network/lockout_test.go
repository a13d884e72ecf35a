package network

import (
	"errors"
	"strings"
	"testing"

	"mothership/internal/engine"
	"mothership/internal/files/jsondoc"
	"mothership/internal/network/firewall"
	"mothership/internal/site/zones"
)

func TestCheckPlanGoesByEffects(t *testing.T) {
	doc, err := jsondoc.Parse("zones.json", []byte(`{
		"mgmt": {"type": "Management", "state": "Active", "vlantag": 0, "ip": "198.51.100.0/24", "access-to": ["internet"]},
		"iot": {"type": "IoT", "state": "Active", "vlantag": 410, "ip": "203.0.113.0/24"}}`))
	if err != nil {
		t.Fatal(err)
	}
	known := []place{{what: "the switch", zone: "iot"}}
	unknown := []place{{what: "Authentik", unknown: errors.New("no such host")}}
	step := func(effect engine.Effect, zone string) engine.Step {
		change := engine.Change{Op: engine.OpOther, Effect: effect, Zone: zone, Text: "any wording"}
		return engine.NewStep(engine.Key{Kind: "thing", Name: "x"}, engine.Update, change)
	}
	for name, c := range map[string]struct {
		devices []place
		step    engine.Step
		refusal string
	}{
		"a harmless step":                     {unknown, step(engine.Harmless, ""), ""},
		"a device's VLAN moves":               {known, step(engine.MovesVLAN, "iot"), `the switch is in zone "iot"`},
		"the mothership's VLAN moves":         {nil, step(engine.MovesVLAN, "mgmt"), `the mothership is in zone "mgmt"`},
		"another VLAN moves":                  {known, step(engine.MovesVLAN, "guest"), ""},
		"a VLAN moves near an unknown device": {unknown, step(engine.MovesVLAN, "guest"), "the zone of Authentik"},
		"a port drops a VLAN":                 {known, step(engine.DropsVLAN, ""), ""},
		"the same near an unknown device":     {unknown, step(engine.DropsVLAN, ""), "the zone of Authentik"},
		"the mothership's rules narrow":       {unknown, step(engine.NarrowsZone, "mgmt"), "the zone of Authentik"},
		"another zone's rules narrow":         {unknown, step(engine.NarrowsZone, "iot"), ""},
		"an effect of a later release":        {known, step("teleports", ""), "cannot determine the effect"},
		"a change without an effect":          {known, step("", ""), "cannot determine the effect"},
		"a step with reasons alone":           {known, engine.Step{Action: engine.Update, Reasons: []string{"add VLANs [5]"}}, "cannot determine the effect"},
		"a manual step with reasons alone":    {known, engine.Step{Action: engine.Manual, Reasons: []string{"plug it in"}}, ""},
	} {
		n := &Network{Site: firewall.Site{Zones: zones.Of(doc)}, devices: c.devices}
		err := n.CheckPlan(engine.Result{Steps: []engine.Step{c.step}})
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}
