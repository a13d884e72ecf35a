package driver

import (
	"strings"
	"testing"

	"mothership/internal/engine"
	"mothership/internal/files/jsondoc"
	"mothership/internal/network/equipment"
)

func TestDiffByHand(t *testing.T) {
	actual, err := jsondoc.Parse("actual", []byte(`{"accessPoints": {"shed": {"ssids": {"Home": {"zone": "home", "vlan": 10}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	on := func(vlan int) equipment.SSID {
		return equipment.SSID{VLAN: vlan, Security: "wpa2-personal", Enabled: true}
	}
	for name, c := range map[string]struct {
		wanted  map[string]equipment.SSID
		addOnly bool
		want    string
	}{
		"as confirmed":     {wanted: map[string]equipment.SSID{"Home": on(10)}},
		"a new SSID":       {wanted: map[string]equipment.SSID{"Home": on(10), "Lab": on(20)}, addOnly: true, want: `offer the SSID "Lab"`},
		"another VLAN":     {wanted: map[string]equipment.SSID{"Home": on(11)}, want: `offer the SSID "Home" as wpa2-personal on VLAN 11`},
		"a removal":        {want: `remove the SSID "Home"`},
		"not while adding": {addOnly: true},
	} {
		got := strings.Join(engine.Reasons(diffByHand("shed", c.wanted, equipment.Inventory{Actual: actual}, c.addOnly).Changes), "; ")
		if !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
