package driver

import (
	"testing"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/guest"
)

func TestAdjustTrunks(t *testing.T) {
	for name, c := range map[string]struct {
		have, want api.Properties
		vlans      guest.VLANs
	}{
		"an open card is not narrowed":        {"virtio,bridge=lan", "virtio,bridge=lan", guest.VLANs{Add: []int{210}, Drop: []int{50}}},
		"a tagged card gains a trunk":         {"virtio,tag=5", "virtio,tag=5,trunks=210", guest.VLANs{Add: []int{210}}},
		"the last trunk does not open a card": {"virtio,trunks=210", "virtio,trunks=4094", guest.VLANs{Drop: []int{210}}},
		"a tagged card loses its last trunk":  {"virtio,tag=5,trunks=210", "virtio,tag=5", guest.VLANs{Drop: []int{210}}},
		"a range stays whole":                 {"virtio,trunks=2-100", "virtio,trunks=2-100;210", guest.VLANs{Add: []int{50, 210}, Drop: []int{60}}},
	} {
		if got, _, _ := adjustTrunks(c.have, c.vlans); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAnUpdateNarrowsNoCard(t *testing.T) {
	m := machine{Guest: guest.Guest{Identity: guest.Identity{Type: guest.VM}}}
	nic := guest.NIC{Bridge: "lan", Trunks: []int{210}}
	for name, c := range map[string]struct {
		have, want api.Properties
		newGuest   bool
	}{
		"an open card":              {have: "virtio=A,bridge=lan", want: "virtio=A,bridge=lan"},
		"a template's open card":    {have: "virtio=A,bridge=lan", want: "virtio=A,bridge=lan,trunks=210", newGuest: true},
		"a card that loses its tag": {have: "virtio=A,bridge=lan,tag=5", want: "virtio=A,bridge=lan,trunks=210"},
		"a new card":                {want: "virtio,bridge=lan,trunks=210"},
	} {
		if got, _ := m.editNIC(0, nic, c.have, c.newGuest); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
