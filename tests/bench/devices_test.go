package bench

import (
	"fmt"
	"testing"
	"time"

	"mothership/tests/authentiksim"
	"mothership/tests/harness"
	"mothership/tests/proxmoxsim"
)

func BenchmarkPlanOf2000Users(b *testing.B) {
	authentik := authentiksim.Start(b)
	s := harness.NewSite(b, authentik.Settings("authentik"))
	s.Write("home/.authentik-credentials.txt", authentiksim.Login)
	for i := range 2000 {
		s.Write(fmt.Sprintf("config/identities/users/u%d.json", i), fmt.Sprintf(`{"name": "u%d", "displayName": "U", "primaryEmail": "u@example.org"}`, i))
	}
	s.Run("identity-manager", "reconcile", "--apply")
	authentik.Requests()
	b.ReportMetric(s.Time("identity-manager", "reconcile").Seconds(), "s")
	b.ReportMetric(float64(len(authentik.Requests())), "requests")
}

func BenchmarkPlanOf100Guests(b *testing.B) {
	pve := proxmoxsim.Start(b, 9)
	s := harness.NewSite(b, pve.Settings("proxmox"))
	s.Write("home/.proxmox-credentials.txt", proxmoxsim.Login)
	for i := range 100 {
		name := fmt.Sprint("m", i)
		s.Deploy(name, fmt.Sprintf(`"vmid": %d, "dependsOn": ["cluster:vm", "cluster:ha", "backup:vm"]`, 200+i), nil)
		pve.Guests[200+i] = &proxmoxsim.Guest{Type: "qemu", Node: proxmoxsim.Nodes[i%3], Config: proxmoxsim.Fields{"name": name, "tags": "tappaas", "ipconfig0": "ip=dhcp"}}
	}
	s.Run("proxmox-controller", "reconcile", "--apply")
	pve.Delay(50 * time.Millisecond)
	pve.Requests()
	plan := s.Time("proxmox-controller", "reconcile")
	// The same reads one after another could not take less than their delays alone.
	b.ReportMetric(harness.Ratio(time.Duration(len(pve.Requests()))*50*time.Millisecond, plan), "x-faster-than-serial-reads")
}
