package driver

import (
	"fmt"
	"maps"
	"testing"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/guest"
)

func TestEdits(t *testing.T) {
	id := guest.Identity{Module: "shop", VMID: 300, Name: "shop-vm", Type: guest.VM}
	m := machine{Guest: guest.Guest{Identity: id, Cores: 2, Memory: 512, Disk: 8 << 30, NICs: []guest.NIC{{Bridge: "lan", Tag: 5}}}}
	for name, c := range map[string]struct {
		differs          api.Fields
		stopped, allowed bool
		want             string
	}{
		"as declared":            {want: "[] [] false"},
		"a reboot waits":         {differs: api.Fields{"cores": "1"}, want: "[] [cores: 1 -> 2] false"},
		"a reboot is allowed":    {differs: api.Fields{"cores": "1"}, allowed: true, want: "[cores: 1 -> 2] [] true"},
		"a stopped guest":        {differs: api.Fields{"cores": "1"}, stopped: true, want: "[cores: 1 -> 2 state: stopped -> running] [] false"},
		"a name needs no reboot": {differs: api.Fields{"name": "old"}, want: "[name: old -> shop-vm] [] false"},
		"a disk grows":           {differs: api.Fields{"scsi0": "a,size=4G"}, want: "[scsi0: 4GiB -> 8GiB] [] false"},
		"a disk never shrinks":   {differs: api.Fields{"scsi0": "a,size=9G"}, want: "[] [] false"},
		"a template stays down":  {differs: api.Fields{"template": "1"}, stopped: true, want: "[] [] false"},
		"a card moves": {
			differs: api.Fields{"net0": "virtio=A,bridge=lan"}, want: "[] [net0: virtio=A,bridge=lan -> virtio=A,bridge=lan,tag=5] false",
		},
	} {
		config := api.Fields{
			"name": id.Name, "cores": "2", "description": mark(id), "onboot": "1", "scsi0": "a,size=8G", "net0": "virtio=A,bridge=lan,tag=5",
		}
		maps.Copy(config, c.differs)
		e := m.edits(Options{AllowDisruption: c.allowed}, config, !c.stopped)
		if got := fmt.Sprint(e.changes, e.deferred, e.reboot); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
