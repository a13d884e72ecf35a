package network

import (
	"strings"
	"testing"

	"mothership/internal/files/jsondoc"
	"mothership/tests/harness"
	"mothership/tests/lansim"
	"mothership/tests/proxmoxsim"
)

func TestABridgesLastZoneTakesItsVLANAlong(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		change        func(lab, doc *jsondoc.Object)
	}{
		"disabled":        {"7", "7", func(lab, _ *jsondoc.Object) { lab.Set("state", "Inactive") }},
		"deleted":         {"7", "7", func(_, doc *jsondoc.Object) { doc.Delete("lab"); doc.Object("mgmt").Delete("access-to") }},
		"moved":           {"7", "7", func(lab, _ *jsondoc.Object) { lab.Set("bridge", "elsewhere") }},
		"nothing is left": {"260", "4094", func(_, doc *jsondoc.Object) { doc.Delete("lab"); doc.Object("mgmt").Delete("access-to") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, pve := oneBridge(t, c.before)
			harness.Contains(t, pve(), "260")
			s.editZones(func(doc *jsondoc.Object) { c.change(doc.Object("lab"), doc) })
			harness.Contains(t, s.Expect(2, manager, "reconcile").Stdout, "drop VLANs [260]")
			if name == "moved" { // the nodes lack the new bridge, so the old path stays until they have it
				s.Expect(2, manager, "reconcile", "--apply")
				harness.Contains(t, pve(), "260")
				return
			}
			s.Run(manager, "reconcile", "--apply")
			equal(t, "the bridge's VLANs", pve(), c.after)
			s.Run(manager, "reconcile")
		})
	}
}

// oneBridge is a site of one node, whose bridge has the one zone lab (260).
func oneBridge(t *testing.T, vids string) (site, func() string) {
	pve := proxmoxsim.Start(t, 9)
	pve.Bridges["tappaas1"]["bridge_vids"] = vids
	s := site{&lansim.Site{Site: harness.NewSite(t, pve.Settings("proxmox"))}}
	s.Write("home/.proxmox-credentials.txt", proxmoxsim.Login)
	s.Write("config/site.json", strings.Replace(harness.SiteJSON, `"repositories"`, `"hardware": {"nodes": [{"name": "tappaas1"}]}, "repositories"`, 1))
	s.Write("config/zones.json", `{"mgmt": {"type": "Management", "state": "Manual", "vlantag": 0, "ip": "10.0.0.0/24"}}`)
	s.Run(manager, "add", "lab")
	s.Run(manager, "reconcile", "--apply")
	return s, func() string { return pve.Bridges["tappaas1"]["bridge_vids"] }
}

func TestABridgeWithADynamicAddressIsLeftToAPerson(t *testing.T) {
	s := converged(t)
	s.Run(manager, "add", "lab")
	for field, method := range map[string]string{"method": "dhcp", "method6": "auto"} {
		bridge := s.Proxmox.Bridges["tappaas2"]
		bridge[field] = method
		harness.Contains(t, s.Expect(2, manager, "reconcile", "--only", "proxmox").Stdout, "by DHCP or SLAAC", "260")
		s.Expect(2, manager, "reconcile", "--only", "proxmox", "--apply")
		equal(t, field, s.Proxmox.Bridges["tappaas2"][field], method)
		bridge[field] = "static"
	}
}
