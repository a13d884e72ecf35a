package network

import (
	"fmt"
	"os"
	"testing"

	"mothership/internal/files/jsondoc"
	"mothership/tests/harness"
	"mothership/tests/opnsim"
)

// No plan dials Authentik. Of its names here, the hosts file has one, and the other is refused before any query is sent.
func TestAuthentikIsGuardedWhereverItIsNamed(t *testing.T) {
	s := converged(t)
	s.editZones(func(doc *jsondoc.Object) {
		doc.Set("near", jsondoc.New("type", "Overlay", "state", "Inactive", "ip", "127.0.0.0/24"))
	})
	s.Run(manager, "disable", "guest")
	for url, want := range map[string]string{
		"https://sso.guest.internal":       `Authentik at sso.guest.internal is in zone "guest"`,
		"https://a.sso.Guest.internal.:90": `is in zone "guest"`,
		"https://localhost":                `Authentik at localhost is in zone "near"`,
	} {
		s.Write("home/.authentik-credentials.txt", "token=hush\nurl="+url)
		harness.Contains(t, s.Expect(1, manager, "reconcile", "--apply").Stderr, want)
	}
	s.Write("home/.authentik-credentials.txt", "")
	s.Env = append(s.Env, "AUTHENTIK_URL=https://10.5.10.9")
	harness.Contains(t, s.Expect(1, manager, "reconcile", "--apply").Stderr, `Authentik at 10.5.10.9 is in zone "guest"`)
	equal(t, "writes", len(s.writes()), 0)
}

func TestNothingIsTakenAwayWhileADevicesZoneCannotBeTold(t *testing.T) {
	s := converged(t)
	s.editZones(func(doc *jsondoc.Object) {
		doc.Object("mgmt").Set("state", "Active")
		doc.Object("mgmt").Set("access-to", []any{"all"})
	})
	s.Converge()
	s.Write("home/.authentik-credentials.txt", "token=hush\nurl=https://sso..invalid")
	s.Run(manager, "add", "lab")
	s.Converge()
	s.writes()
	zones := s.Read("config/zones.json")
	refused := func(change func(doc *jsondoc.Object), programs ...string) {
		t.Helper()
		s.Write("config/zones.json", zones)
		s.editZones(change)
		for _, program := range append(programs, manager) {
			harness.Contains(t, s.Expect(1, program, "reconcile", "--apply").Stderr, "nothing was written", "the zone of Authentik at sso..invalid is unknown")
		}
	}
	for range 2 { // with a record, and as on a first run
		refused(func(doc *jsondoc.Object) { doc.Object("guest").Set("state", "Inactive") }, "switch-controller")
		refused(func(doc *jsondoc.Object) { doc.Object("guest").Set("vlantag", 511) })
		refused(func(doc *jsondoc.Object) { doc.Object("mgmt").Set("access-to", []any{"internet"}) })
		harness.Must(t, os.RemoveAll(s.Path("config/.state/network.json")))
	}
	equal(t, "writes", len(s.writes()), 0)
}

func TestTheMothershipsOwnPinholeIsLeftToAPerson(t *testing.T) {
	s := converged(t)
	s.Run(manager, "modify", "mgmt", "--set", "pinhole-allowed-from=home")
	const fields = `"zone0": "mgmt", "dependsOn": ["network:rules"]`
	s.Deploy("tappaas-cicd", fields+`, "ingress": [{"from": "home", "ports": [22]}]`, nil)
	update := func() string {
		s.Run("opnsense-controller", "service", "network:rules", "update", "tappaas-cicd")
		return fmt.Sprint(s.Firewall.Find("rule", "description", "tappaas-module:tappaas-cicd:ingress") != nil)
	}
	equal(t, "opened", update(), "true")
	s.Run(manager, "modify", "mgmt", "--set", "pinhole-allowed-from=")
	harness.Contains(t, s.Expect(2, manager, "reconcile", "--apply").Stdout, "ingress:home:22", "take this pinhole out of the mothership's module")
	equal(t, "open after an apply and a nightly update", update(), "true")
	s.Deploy("tappaas-cicd", fields, nil)
	equal(t, "open once it is taken out", update(), "false")
	s.Run(manager, "reconcile")
}

func TestNoUpdateClosesTheEgressOfAnExistingSite(t *testing.T) {
	s := converged(t)
	s.Deploy("wiki", `"zone0": "test", "dependsOn": ["network:rules"], "egress": [{"to": "home", "ports": [443]}]`, nil)
	s.Firewall.Add("rule", opnsim.Fields{"description": "tappaas-module:wiki:egress:home:443 | as TAPPaaS made it"})
	open := func() bool { return s.Firewall.Find("rule", "description", "tappaas-module:wiki:egress") != nil }
	s.service(0, "update", "rules")
	s.service(0, "test", "rules")
	equal(t, "open after an update", open(), true)
	harness.Contains(t, s.Expect(2, manager, "reconcile").Stdout, `zone "home" allows no pinhole from "test"`)
	s.Run(manager, "reconcile", "--apply")
	equal(t, "open after an apply", open(), false)
}
