// Package proxmox runs modules' guests against the double of Proxmox VE.
package proxmox

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/engine"
	"mothership/internal/guest"
	"mothership/tests/authentiksim"
	"mothership/tests/harness"
	"mothership/tests/proxmoxsim"
)

type fixture struct {
	*harness.Site
	pve *proxmoxsim.Cluster
}

func newFixture(t testing.TB, version int, settings string) fixture {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	pve := proxmoxsim.Start(t, version)
	// The first address is a node that is down.
	table := strings.Replace(pve.Settings("proxmox"), "url = ", "url = 'https://127.0.0.1:1'\nfallback_urls = [", 1)
	f := fixture{harness.NewSite(t, settings+strings.Replace(table, "\nfingerprint", "]\nfingerprint", 1)), pve}
	f.Write("home/.proxmox-credentials.txt", proxmoxsim.Login)
	f.Write("home/.ssh/id_ed25519.pub", "ssh-ed25519 AAAA+key site\n")
	f.Write("config/zones.json", `{"mgmt": {"state": "Manual", "vlantag": 0}, "srv": {"state": "Active", "vlantag": "210"}, "dmz": {"state": "Mandatory", "vlantag": 610}}`)
	return f
}

// release writes a module's release into a folder of its own.
func (f fixture) release(name, fields string) {
	f.Write(fmt.Sprintf("src/%s/%[1]s.json", name), "{"+fields+"}")
}

func (f fixture) add(status int, name string) string {
	f.T.Helper()
	return f.Expect(status, "sh", "-c", fmt.Sprintf("cd src/%s && module-manager add %[1]s", name)).String()
}

// update waits for a new second first, since that is what names a snapshot.
func (f fixture) update(status int, args ...string) string {
	f.T.Helper()
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	return f.Expect(status, "module-manager", append([]string{"update"}, args...)...).String()
}

// shows requires that a guest, printed, holds the parts.
func (f fixture) shows(vmid int, parts ...string) {
	f.T.Helper()
	var text string
	f.pve.Edit(func() { text = fmt.Sprintf("%+v %v", f.pve.Guests[vmid], f.pve.Sections) })
	harness.Contains(f.T, text, parts...)
}

func (f fixture) writes() []string {
	return slices.DeleteFunc(f.pve.Requests(), func(request string) bool { return strings.HasPrefix(request, "GET") })
}

func (f fixture) converged() {
	f.T.Helper()
	f.pve.Requests()
	if harness.Contains(f.T, f.Run("proxmox-controller", "reconcile", "--apply").Stdout, "no changes"); len(f.writes()) > 0 {
		f.T.Error("a second apply wrote something")
	}
}

const shop = `"vmid": 300, "image": "8080", "zone0": "srv", "dependsOn": ["cluster:vm", "cluster:ha", "backup:vm"], `

func TestAGuestsLife(t *testing.T) {
	for _, version := range []int{8, 9} {
		t.Run(fmt.Sprint("Proxmox ", version), func(t *testing.T) {
			f := newFixture(t, version, "")
			f.release("shop", shop+`"node": "tappaas2", "cores": "4", "diskSize": "16G"`)
			f.add(0, "shop")
			f.shows(300, "Node:tappaas2 Running:true", "cores:4", "memory:4096", "size=16G", "bridge=lan,queues=2,tag=210", "sshkeys:ssh-ed25519%20AAAA%2Bkey",
				"cloudinit", "nodes:tappaas2:2,tappaas1:1", "target:tappaas1", "vmid:300")
			f.converged()

			// A disk grows at once and never shrinks. What needs a reboot waits until that is allowed.
			f.release("shop", shop+`"node": "tappaas2", "cores": 8, "diskSize": "32G"`)
			harness.Contains(t, f.update(0, "shop", "--force"), "DEFERRED: shop needs a reboot for cores: 4 -> 8")
			f.shows(300, "cores:4", "size=32G", "Boots:1", "Pending:map[]")
			f.release("shop", shop+`"node": "tappaas2", "cores": 8, "diskSize": "8G"`)
			f.update(0, "shop", "--allow-disruption")
			f.shows(300, "cores:8", "size=32G", "Boots:2")
			f.converged()

			// After a failover, nothing is moved back.
			f.pve.Edit(func() {
				f.pve.Guests[300].Node, f.pve.Sections["/cluster/replication"]["300-0"]["target"] = "tappaas1", "tappaas2"
			})
			f.converged()

			f.Run("proxmox-controller", "service", "cluster:ha", "delete", "shop")
			f.Run("proxmox-controller", "service", "backup:vm", "delete", "shop")
			f.Run("proxmox-controller", "service", "cluster:vm", "delete", "shop")
			f.shows(300, "Running:false", "onboot:0", "enabled:0", "/cluster/ha/groups:map[]", "/cluster/ha/resources:map[]", "remove_job:full")
			f.Run("proxmox-controller", "service", "cluster:vm", "delete", "shop", "--destroy")
			f.shows(300, "<nil>")

			// A guest that has vanished is an alarm, and is not made again, empty.
			harness.Contains(t, f.update(2, "shop", "--no-snapshot"), "restore it from its backup")
			f.shows(300, "<nil>")
			f.Run("proxmox-controller", "component", "test", "--deep")
			f.shows(100, "<nil>")
		})
	}
}

func TestImagesAndContainers(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("cloud", `"vmid": 301, "imageType": "img", "image": "noble+1.img", "imageLocation": "https://images.example/", "dependsOn": ["cluster:vm"],
		"bridge1": "wan", "mac1": "02:aa:00:00:00:01", "trunks0": "ALL"`)
	harness.Contains(t, f.add(1, "cloud"), "pvesm set local --content backup,iso,vztmpl,import")
	f.storage("local", "dir", "backup,iso,vztmpl,import", 0)
	f.add(0, "cloud")
	f.shows(301, "size=8G", "bridge=lan,trunks=210;610", "net1:virtio=02:AA:00:00:00:01,bridge=wan", "bios:ovmf", "scsi1:tanka1:vm-301-cloudinit")
	f.release("disc", `"vmid": 302, "imageType": "iso", "image": "os.iso", "imageLocation": "https://images.example", "cloudInit": "false", "dependsOn": ["cluster:vm"]`)
	f.add(0, "disc")
	f.shows(302, "local:iso/os.iso,media=cdrom")

	f.release("box", `"vmid": 303, "image": "debian.tar.zst", "zone0": "dmz", "dependsOn": ["cluster:lxc", "cluster:ha"]`)
	harness.Contains(t, f.add(1, "box"), "pveam download local debian.tar.zst")
	f.pve.Edit(func() { f.pve.Volumes = append(f.pve.Volumes, "local:vztmpl/debian.tar.zst") })
	f.add(0, "box")
	f.shows(303, "Type:lxc", "Running:true", "name=eth0,ip=dhcp,bridge=lan,tag=610", "sid:ct:303")
	f.converged()
}

func TestABadUpdateIsRolledBackAndOnlyOurSnapshotsArePruned(t *testing.T) {
	f := newFixture(t, 9, "")
	f.Write("config/site.json", strings.Replace(harness.SiteJSON, `"repositories"`, `"snapshotRetention": 2, "repositories"`, 1))
	f.release("shop", shop+`"version": "1"`)
	f.add(0, "shop")
	f.pve.Edit(func() {
		f.pve.Guests[300].Data = "orders"
		f.pve.Guests[300].Snapshots = []proxmoxsim.Snapshot{{Name: "mine"}, {Name: "tappaas-20200101-020000"}, {Name: "tappaas-20200102-020000"}}
	})
	f.release("shop", shop+`"version": "2", "vmtag": "TAPPaaS,v2"`)
	f.Write("src/shop/update.sh", "#!/bin/sh\ntouch \"$WORK/updating\"; until [ -e \"$WORK/go\" ]; do sleep 0.02; done; exit 1\n")
	run := f.Start("update-tappaas", "sweep")
	harness.Eventually(t, "the script runs", func() bool { _, err := os.Stat(f.Path("updating")); return err == nil })
	f.pve.Edit(func() { f.pve.Guests[300].Data = "wrecked" })
	f.Write("go", "")
	_ = run.Wait()
	harness.Contains(t, f.Read("mail"), "rolled back to version 1 (config and snapshot of cluster:vm)")
	f.shows(300, "Running:true", "tags:tappaas]", "Data:orders Snapshots:[{Name:mine Data: Config:map[]} {Name:tappaas-20200102-020000")

	// A guest whose snapshot fails, in spite of HTTP 200, is not updated.
	f.pve.Edit(func() { f.pve.TaskEnds["/snapshot"] = []string{"zfs error: out of space"} })
	harness.Contains(t, f.update(1, "shop"), "it was not updated", "out of space")

	hostname, _ := os.Hostname()
	f.release("self", fmt.Sprintf(`"vmid": 130, "vmname": %q, "image": "8080", "dependsOn": ["cluster:vm"]`, strings.Split(hostname, ".")[0]))
	f.add(0, "self")
	harness.Contains(t, f.update(0, "self"), "never snapshotted")
	f.pve.Edit(func() { f.pve.Guests[130].Config["cores"] = "1" })
	harness.Contains(t, f.Run("proxmox-controller", "reconcile", "self", "--apply", "--allow-disruption").Stdout, "make the change in Proxmox")
	f.Expect(1, "proxmox-controller", "service", "cluster:vm", "delete", "self", "--destroy")
	f.shows(130, "Running:true", "Snapshots:[]")
}

func TestTasksAndLocks(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("shop", shop+`"version": "1"`)
	f.pve.Edit(func() { f.pve.TaskEnds["/clone"] = []string{"clone failed: no space", "WARNINGS: 1"} })
	harness.Contains(t, f.add(1, "shop"), "clone failed: no space")
	f.pve.Requests()
	f.pve.Edit(func() {
		f.pve.Refusals["/resize"] = slices.Repeat([]string{"can't lock file '/var/lock/qemu-server/lock-300.conf' - got timeout"}, 2)
	})
	harness.Contains(t, f.add(0, "shop"), "WARNINGS: 1", "trying again")
	if writes := strings.Join(f.writes(), "\n"); strings.Count(writes, "/clone") != 1 || strings.Count(writes, "/resize") != 3 || strings.Contains(writes, "unlock") {
		t.Error(writes)
	}
	f.shows(300, "size=8G", "Boots:1")

	f.pve.Edit(func() { f.pve.Down["tappaas1"] = true })
	harness.Contains(t, f.Expect(2, "proxmox-controller", "reconcile").Stdout, "which is down")
	f.Write("home/.proxmox-credentials.txt", "token=mothership@pve!test=hush-wrong")
	if said := f.Expect(1, "proxmox-controller", "reconcile").Stderr; !strings.Contains(said, "401") || strings.Contains(said, "hush") {
		t.Error(said)
	}
}

func TestSomeoneElsesGuestIsNeverTouched(t *testing.T) {
	f := newFixture(t, 9, "")
	f.pve.Edit(func() {
		f.pve.Guests[300] = &proxmoxsim.Guest{Type: "qemu", Node: "tappaas1", Running: true, Config: proxmoxsim.Fields{"name": "shop", "cores": "2", "memory": "4096"}}
	})
	f.release("shop", shop+`"version": "1"`)
	harness.Contains(t, f.add(1, "shop"), "is not ours")
	f.Deploy("shop", shop+`"version": "1"`, nil)
	f.update(1, "shop")
	for _, call := range []string{"cluster:vm delete shop --destroy", "cluster:vm stop shop", "cluster:ha install shop", "backup:vm update shop"} {
		f.Expect(1, "proxmox-controller", append([]string{"service"}, strings.Fields(call)...)...)
	}
	if writes := f.writes(); len(writes) > 0 {
		t.Fatal(writes)
	}

	// One that TAPPaaS made is the module's, and keeps the owner's notes.
	f.pve.Edit(func() {
		f.pve.Guests[300].Config["tags"], f.pve.Guests[300].Config["description"] = "App;TAPPaaS", "my notes"
	})
	f.update(0, "shop")
	f.shows(300, "my notes\n\nManaged by Mothership for module shop", "Boots:0")
}

func TestBridgesTrunksAndInventory(t *testing.T) {
	f := newFixture(t, 8, "")
	f.release("wall", `"vmid": 110, "image": "8080", "trunks0": "srv", "dependsOn": ["cluster:vm", "backup:vm"]`)
	f.add(0, "wall")
	f.pve.Edit(func() {
		f.pve.Bridges["tappaas1"]["bridge_vids"], f.pve.Bridges["tappaas2"]["bridge_vids"] = "2-100 210", "210"
		f.pve.Staged["tappaas2"], f.pve.Guests[110].BackedUp = f.pve.Bridges["tappaas2"], time.Unix(1e9, 0)
	})
	vlans := guest.VLANs{Add: []int{610}, Drop: []int{50, 210}}
	g := engine.Graph{Name: "network", Nodes: []engine.Node{guest.Trunk{Identity: guest.Identity{Module: "wall", VMID: 110, Name: "wall", Type: guest.VM}, VLANs: vlans}.AsNode()}}
	for _, node := range proxmoxsim.Nodes {
		g.Nodes = append(g.Nodes, guest.Bridge{Node: node, Name: "lan", VLANs: vlans}.AsNode())
	}
	request, _ := json.Marshal(engine.Request{Version: engine.Protocol, Graph: g})
	f.Write("request.json", string(request))
	harness.Contains(t, f.Expect(1, "sh", "-c", "proxmox-controller apply <request.json").Stdout, "has network edits that are not applied")
	f.shows(110, "queues=2,trunks=610")
	f.pve.Edit(func() {
		harness.Contains(t, fmt.Sprint(f.pve.Bridges), "bridge_vids:2-100 610 bridge_vlan_aware:1 cidr:10.0.0.10/24", "bridge_vids:210 ", "bridge_vids:2-4094")
		delete(f.pve.Staged, "tappaas2")
	})
	f.Run("sh", "-c", "proxmox-controller apply <request.json && proxmox-controller plan <request.json")

	var inventory observe.Inventory
	harness.Must(t, json.Unmarshal([]byte(f.Run("proxmox-controller", "inventory", "--json", "--backups").Stdout), &inventory))
	if wall := inventory.Guests[0]; wall.Name != "wall" || !wall.InBackupJob || wall.LastBackup.Unix() != 1e9 || len(inventory.Nodes) != 3 || !inventory.Guests[1].Template {
		t.Errorf("%+v", inventory)
	}
}

func TestInstallingAgainLeavesACardThatCarriesEveryVLAN(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("wall", `"vmid": 110, "image": "8080", "trunks0": "srv", "dependsOn": ["cluster:vm"]`)
	f.add(0, "wall")
	f.shows(110, "trunks=210")
	f.pve.Edit(func() { f.pve.Guests[110].Config["net0"] = "virtio=02:AA:00:00:00:01,bridge=lan" })
	for _, verb := range []string{"install", "delete", "install"} {
		f.Run("proxmox-controller", "service", "cluster:vm", verb, "wall")
		f.shows(110, "bridge=lan ")
	}
}

func TestTheDoctorNamesADiskWithoutSnapshots(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("shop", `"vmid": 300, "image": "8080", "dependsOn": ["cluster:vm"]`)
	f.add(0, "shop")
	f.storage("local", "dir", "images", 0)
	f.pve.Edit(func() { f.pve.Guests[300].Config["efidisk0"] = "local:300/vm-300-disk-0.raw,efitype=4m" })
	harness.Contains(t, f.Try("mothership", "doctor").Stdout, "guest 300 has no snapshots", "efidisk0")
}

func TestTheRealVaultwarden(t *testing.T) {
	source := harness.Corpus(t, "tappaas/TAPPaaS-2026-07/src")
	authentik := authentiksim.Start(t)
	f := newFixture(t, 9, authentik.Settings("authentik"))
	f.Write("home/.authentik-credentials.txt", authentiksim.Login)
	f.Write("config/environments/test.json", `{"name": "test", "displayName": "Test", "ownerOrg": "myOrg", "network": {"zone": "srv"}, "domains": {"primary": "example.org"}}`)
	f.Run("cp", "-R", "--no-preserve=mode", source+"/foundation/tappaas-cicd/manager/people-manager/test/fixtures/people", "config/")
	f.Run("identity-manager", "reconcile", "--apply")
	f.Run("identity-manager", "reconcile")
	harness.Contains(t, fmt.Sprint(authentik.GroupsOf("admin")), "[admin myOrg__admins root]")

	// The two services that are not of this test come from modules' scripts.
	f.Deploy("templates", `"provides": ["nixos"]`, map[string]string{"services/nixos/install-service.sh": ""})
	f.Deploy("network", `"provides": ["proxy"]`, map[string]string{"services/proxy/install-service.sh": ""})
	f.Run("cp", "-R", "--no-preserve=mode", source+"/apps/vaultwarden", "src/")
	f.Write("bin/ssh", "#!/bin/sh\n{ echo \"$7 ${8##* deliver.sh }\"; cat; } >\"$WORK/sent\"\n") // stands in for the guest
	f.Env = append(f.Env, "PATH="+f.Path("bin")+":"+harness.Bin()+":"+os.Getenv("PATH"))
	f.add(0, "vaultwarden")
	harness.Contains(t, f.Read("sent"), "tappaas@vaultwarden.dmz.internal /etc/secrets/vaultwarden.env vaultwarden-configure-oidc.service", "OIDC_CLIENT_SECRET=hush")
	f.shows(610, "Running:true", "cores:1", "memory:1024", "tag=610", "tags:app;tappaas", "sid:vm:610", "vmid:610")
	harness.Contains(t, f.Read("config/.state/secrets/.oidc/vaultwarden.env"), "OIDC_CLIENT_SECRET=hush")
	f.converged()
	f.Run("identity-controller", "service", "identity:identity", "plan", "vaultwarden")

	f.Write("src/vaultwarden/update.sh", "#!/bin/sh\nexit 1\n")
	harness.Contains(t, f.update(2, "vaultwarden"), "config and snapshot of cluster:vm")
	f.shows(610, "Running:true", "Boots:2")
}
