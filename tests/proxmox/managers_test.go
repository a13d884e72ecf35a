package proxmox

import (
	"strings"
	"testing"

	"mothership/tests/harness"
)

// says runs a command line, and requires its status and the parts of its output, in which spaces count once.
func (f fixture) says(status int, line string, parts ...string) {
	f.T.Helper()
	words := strings.Fields(line)
	harness.Contains(f.T, strings.Join(strings.Fields(f.Expect(status, words[0], words[1:]...).String()), " "), parts...)
}

func TestTheManagersSeeAndSnapshotAGuest(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("shop", shop+`"cores": 4, "memory": "2048", "node": "tappaas2"`)
	f.add(0, "shop")
	const validate = "health-manager validate --threshold 100"
	f.says(0, "module-manager list --diff", "no differences")
	f.says(0, "health-manager list vm", "300 shop tappaas2 qemu running shop")
	f.says(0, "health-manager show vm shop", "memory 2048 2048 2048")
	f.says(0, validate, "✓ backup-status: 1 checked")
	f.says(2, "site-manager node reconcile", "add tappaas3")

	f.pve.Edit(func() { f.pve.Guests[300].Data = "orders" })
	f.says(0, "module-manager snapshot-vm shop", "has the new snapshot")
	f.pve.Edit(func() { f.pve.Guests[300].Data, f.pve.Guests[300].Config["cores"] = "wrecked", "2" })
	f.says(0, "module-manager list --diff", "shop cores 4 4 2 DRIFTED")
	f.says(2, "module-manager reconcile shop", "cores: 2 -> 4; this reboots it")
	f.says(0, "module-manager snapshot-vm shop --cleanup 1")
	f.says(0, "module-manager snapshot-vm shop --list", "1 tappaas-")
	f.says(0, "module-manager snapshot-vm shop --restore 1 --yes")
	f.shows(300, "Running:true", "Data:orders Snapshots")
	f.says(0, "module-manager reconcile shop")

	// A job that holds the guest and never runs for it is no backup, and the advice to reconcile leads to the cause.
	for _, edit := range [][2]string{{"0", "tappaas2"}, {"1", "tappaas1"}} {
		f.pve.Edit(func() {
			job := f.pve.Sections["/cluster/backup"]["backup-0"]
			job["enabled"], job["node"] = edit[0], edit[1]
		})
		f.says(1, validate, "no backup job covers guest 300")
		f.says(0, "module-manager reconcile shop --apply", "guest 300 is not backed up")
	}
	f.pve.Edit(func() { f.pve.Down["tappaas2"] = true })
	f.says(1, validate, "node tappaas2: it is offline")

	// A module without a guest is none of Proxmox's business.
	f.Deploy("notes", `"version": "1"`, nil)
	f.pve.Close()
	f.says(0, "module-manager drift notes", "notes: ok")
}

func TestAnArchivedGuestComesBackAsItWas(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("shop", shop+`"version": "1"`)
	f.add(0, "shop")
	f.pve.Edit(func() { f.pve.Sections["/cluster/backup"]["backup-0"]["schedule"] = "03:30" })
	f.says(0, "module-manager delete shop", "archived shop")
	f.shows(300, "Running:false", "onboot:0", "enabled:0")
	f.pve.Edit(func() { f.pve.Guests[300].Running = true }) // as HA does, which is set up first
	f.says(0, "module-manager add shop", "back from the archive")
	f.shows(300, "onboot:1", "enabled:1", "schedule:03:30", "sid:vm:300", "jobnum:0 schedule:*/15")
	f.converged()
	f.says(0, "module-manager delete shop --remove --yes")
	f.shows(300, "<nil>")
}

func TestACloneGetsTheSitesKeysAndKeepsItsDrives(t *testing.T) {
	f := newFixture(t, 9, "")
	f.pve.Edit(func() {
		template := f.pve.Guests[8080].Config
		template["ipconfig0"], template["scsi1"] = "ip=10.0.0.9/24", "tanka1:base-8080-disk-1,size=1G"
	})
	f.release("shop", shop+`"version": "1"`)
	f.add(0, "shop")
	f.shows(300, "ipconfig0:ip=dhcp", "sshkeys:ssh-ed25519", "scsi1:tanka1:base-8080-disk-1", "scsi2:tanka1:vm-300-cloudinit")
}

func TestAValueAtProxmoxsDefaultNeedsNoReboot(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("shop", shop+`"cores": 1, "memory": 512`)
	f.add(0, "shop")
	f.pve.Edit(func() { delete(f.pve.Guests[300].Config, "cores"); delete(f.pve.Guests[300].Config, "memory") })
	f.says(0, "proxmox-controller reconcile", "no changes")
	f.Write("config/shop.json", "{")
	f.says(0, "proxmox-controller reconcile", "the guest of shop is not compared")
}
