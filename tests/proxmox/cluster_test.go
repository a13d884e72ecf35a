package proxmox

import (
	"fmt"
	"strings"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/proxmoxsim"
)

func (f fixture) storage(name, kind, content string, shared int) {
	f.pve.Edit(func() { f.pve.Storage[name] = proxmoxsim.Storage{Type: kind, Content: content, Shared: shared} })
}

func TestBackupJobsOutliveTheirLastGuest(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("shop", shop+`"version": "1"`)
	f.add(0, "shop")
	jobs := f.pve.Sections["/cluster/backup"]
	f.pve.Edit(func() {
		jobs["backup-0"]["schedule"] = "03:30"
		jobs["mine"] = proxmoxsim.Fields{"id": "mine", "vmid": "300", "schedule": "sun"}
		jobs["both"] = proxmoxsim.Fields{"id": "both", "vmid": "300,8080"}
		f.pve.Refusals["/mine"] = []string{"no quorum"}
	})
	f.says(1, "module-manager delete shop --remove --yes", "the backup job mine would go with it")
	f.shows(300, "Running:true")
	f.says(0, "module-manager delete shop --remove --yes", "the backup job mine had only guest 300")
	f.shows(300, "<nil>", "schedule:03:30", "enabled:0 id:mine schedule:sun", "map[id:both vmid:8080]")

	f.add(0, "shop")
	f.shows(300, "enabled:1 id:backup-0 mode:snapshot schedule:03:30 storage:tappaas_backup vmid:300]")
}

func TestAHiddenGuestIsNotTakenForGone(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("shop", `"vmid": 300, "image": "8080", "dependsOn": ["cluster:vm"]`)
	f.add(0, "shop")
	f.pve.Edit(func() { f.pve.Lacks = []string{"VM.Audit"} })
	f.says(1, "proxmox-controller component test", "hides every guest from the token")
	f.says(1, "proxmox-controller reconcile", "hides guest 300")
	f.says(1, "module-manager delete shop --remove --yes", "hides guest 300", "PVEVMAdmin")
	harness.Contains(t, f.Read("config/shop.json"), "8080")

	f.pve.Edit(func() { f.pve.Lacks = nil; clear(f.pve.Guests) })
	f.says(0, "proxmox-controller component test")
	f.says(0, "module-manager delete shop --remove --yes")
}

func TestTheDoctorNamesWhatTheTokenMayNotDo(t *testing.T) {
	f := newFixture(t, 9, "")
	f.says(0, "proxmox-controller privileges", "✓ proxmox: the token may use storage")
	f.pve.Edit(func() { f.pve.Lacks = []string{"Sys.Console"} })
	f.says(0, "proxmox-controller privileges", "- proxmox: the token may set up HA: it lacks Sys.Console on /")
	f.pve.Edit(func() { f.pve.Lacks = []string{"VM.Snapshot", "Datastore.AllocateSpace"} })
	f.says(1, "mothership doctor", "✗ proxmox: the token may change guests: it lacks VM.Snapshot on /vms: give the role PVEVMAdmin",
		"✗ proxmox: the token may use storage")
}

func TestAGuestOnFileStorageHasSnapshots(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("box", `"vmid": 310, "storage": "local", "image": "os.tar.zst", "imageLocation": "https://images.example", "dependsOn": ["cluster:lxc"]`)
	harness.Contains(t, f.add(1, "box"), "does not take the content type rootdir")
	f.storage("local", "dir", "iso,vztmpl,import,images,rootdir", 0)
	harness.Contains(t, f.add(0, "box"), "has no snapshots")
	f.says(1, "module-manager snapshot-vm box", "move every disk of guest 310")
	for i, image := range [][2]string{{"clone", "8080"}, {"img", "os.raw"}, {"iso", "os.iso"}} {
		f.release(image[0], fmt.Sprintf(`"vmid": %d, "storage": "local", "imageType": %q, "image": %q, "imageLocation": "https://images.example",
			"dependsOn": ["cluster:vm"]`, 300+i, image[0], image[1]))
		f.add(0, image[0])
		f.says(0, "module-manager snapshot-vm "+image[0], "has the new snapshot")
	}
}

func TestHAFollowsTheStorage(t *testing.T) {
	f := newFixture(t, 8, "")
	f.storage("ceph", "rbd", "images", 1)
	f.pve.Edit(func() { f.pve.Lacks = []string{"Datastore.Allocate"} })
	f.release("shop", shop+`"storage": "ceph", "HANode": "tappaas3"`)
	f.add(0, "shop")
	f.shows(300, "sid:vm:300", "nodes:tappaas1:2,tappaas3:1", "/cluster/replication:map[]")
	f.pve.Edit(func() { f.pve.Guests[300].Node = "tappaas3" })
	f.converged()

	f.release("thin", `"vmid": 301, "image": "8080", "storage": "local-lvm", "dependsOn": ["cluster:vm", "cluster:ha"]`)
	harness.Contains(t, f.add(1, "thin"), "storage local-lvm (lvmthin) is not shared and cannot be replicated")
	f.release("zfs", `"vmid": 302, "image": "8080", "dependsOn": ["cluster:vm", "cluster:ha"]`)
	harness.Contains(t, f.add(1, "zfs"), "needs the privilege Datastore.Allocate on /storage")
	if writes := strings.Join(f.writes(), "\n"); strings.Contains(writes, "/cluster/") {
		t.Error(writes)
	}
}
