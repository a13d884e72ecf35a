package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mothership/internal/files/jsondoc"
	"mothership/tests/authentiksim"
	"mothership/tests/harness"
	"mothership/tests/lansim"
	"mothership/tests/proxmoxsim"
)

// tenfold reports how much longer each command takes on a converged site of a size than on a tenth of it.
// It counts the command's processor time, so that the doubles' own work is left out.
func tenfold(b *testing.B, size int, build func(size int) *harness.Site, commands ...string) {
	small, large := build(size/10), build(size)
	for _, command := range commands {
		words := strings.Fields(command)
		work := func(s *harness.Site) time.Duration {
			return harness.Median(3, func() time.Duration {
				cmd := s.Command(words[0], words[1:]...)
				if out := harness.Capture(b, cmd); out.Status != 0 {
					b.Fatal(out)
				}
				return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			})
		}
		took := work(large)
		b.ReportMetric(took.Seconds(), "s-"+words[1])
		b.ReportMetric(harness.Ratio(took, work(small)), "x-"+words[1])
	}
}

func BenchmarkTenTimesTheZones(b *testing.B) {
	tenfold(b, 1000, func(size int) *harness.Site {
		s := lansim.NewSite(b, "26.7.2")
		s.Run("network-manager", "init")
		doc, err := jsondoc.Read(s.Path("config/zones.json"))
		harness.Must(b, err)
		for n := doc.Len(); n < size; n++ {
			doc.Set(fmt.Sprint("z", n), jsondoc.New("type", "Service", "state", "Active", "vlantag", 1000+n,
				"ip", fmt.Sprintf("10.%d.%d.0/24", 100+n/256, n%256), "access-to", []any{"internet", "dmz"}))
		}
		s.Write("config/zones.json", jsondoc.Line(doc))
		s.Converge()
		return s.Site
	}, "network-manager reconcile", "network-manager validate", "network-manager graph")
}

func BenchmarkTenTimesTheGuests(b *testing.B) {
	tenfold(b, 1000, func(size int) *harness.Site {
		pve := proxmoxsim.Start(b, 9)
		s := harness.NewSite(b, pve.Settings("proxmox"))
		s.Write("home/.proxmox-credentials.txt", proxmoxsim.Login)
		var ids []string
		for n := range size {
			name, id := fmt.Sprint("m", n), fmt.Sprint(200+n)
			s.Deploy(name, `"vmid": `+id+`, "dependsOn": ["cluster:vm", "cluster:ha", "backup:vm"]`, nil)
			pve.Guests[200+n] = &proxmoxsim.Guest{Type: "qemu", Node: "tappaas1", Running: true, Config: proxmoxsim.Fields{
				"name": name, "tags": "tappaas", "description": "Managed by Mothership for module " + name, "cores": "2", "memory": "4096", "onboot": "1", "net0": "virtio,bridge=lan",
			}}
			pve.Sections["/cluster/ha/resources"][id] = proxmoxsim.Fields{"sid": "vm:" + id}
			pve.Sections["/cluster/ha/rules"][id] = proxmoxsim.Fields{"rule": "ha-" + name, "type": "node-affinity", "resources": "vm:" + id, "nodes": "tappaas1,tappaas2"}
			pve.Sections["/cluster/replication"][id] = proxmoxsim.Fields{"id": id + "-0", "type": "local", "guest": id, "jobnum": "0", "target": "tappaas2"}
			ids = append(ids, id)
		}
		pve.Sections["/cluster/backup"]["job"] = proxmoxsim.Fields{"id": "job", "comment": "TAPPaaS-backup-vm-managed", "vmid": strings.Join(ids, ",")}
		return s
	}, "proxmox-controller reconcile", "proxmox-controller inventory --backups")
}

func BenchmarkTenTimesTheUsers(b *testing.B) {
	tenfold(b, 20000, func(size int) *harness.Site {
		authentik := authentiksim.Start(b)
		s := harness.NewSite(b, authentik.Settings("authentik"))
		s.Write("home/.authentik-credentials.txt", authentiksim.Login)
		for n := range size {
			name := fmt.Sprint("u", n)
			s.Write("config/identities/users/"+name+".json", fmt.Sprintf(`{"name": %q, "displayName": "U", "primaryEmail": "u@example.org"}`, name))
			authentik.Add(authentiksim.Users, authentiksim.Object{
				"username": name, "name": "U", "email": "u@example.org", "attributes": authentiksim.Object{"tappaas": authentiksim.Object{"kind": "user"}},
			})
		}
		return s
	}, "identity-manager reconcile", "identity-manager validate")
}
