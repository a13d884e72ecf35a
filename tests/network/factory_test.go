package network

import (
	"fmt"
	"strings"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/lansim"
	"mothership/tests/opnsim"
)

func TestAFactoryFirewallGetsWhatTheSiteReliesOn(t *testing.T) {
	for _, version := range opnsim.Versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := site{lansim.NewFactorySite(t, version)}
			f := s.Firewall
			s.Run(manager, "init")
			_, remedy, _ := strings.Cut(s.Expect(2, manager, "reconcile").Stdout, "access lists miss that network: run '")
			remedy, _, _ = strings.Cut(remedy, "'")
			s.Run("sh", "-c", remedy)
			s.Converge()
			forward := f.Find("forward", "domain", "test.internal")
			equal(t, "the way to Dnsmasq", fmt.Sprint(forward["server"], " ", forward["port"], " ", f.DNSPort), "127.0.0.1 53053 53053")
			equal(t, "a forward for a domain that Dnsmasq lacks", f.Find("forward", "domain", "mgmt.internal") != nil, false)

			s.Deploy("wiki", wiki, nil)
			harness.Contains(t, s.service(1, "install", "proxy"), "Caddy is switched off", "give the web GUI another port")
			harness.Contains(t, s.Expect(1, "mothership", "doctor").Stdout, "Caddy is switched off")
			f.Disabled["caddy"] = false
			s.service(0, "install", "proxy")
			harness.Contains(t, f.Find("accesslist", "accesslistName", "tappaas-wiki")["clientIps"], "192.168.1.0/24")
			f.Stopped["caddy"] = true
			s.service(1, "test", "proxy")

			f.Disabled["dnsmasq"] = true
			harness.Contains(t, s.service(1, "install", "dns")+s.Expect(2, manager, "reconcile").Stdout, "Dnsmasq is switched off")
		})
	}
}

func TestASiteWithItsOwnWayToItsNamesKeepsIt(t *testing.T) {
	s := converged(t)
	f := s.Firewall
	s.Deploy("wiki", wiki, nil)
	clear(f.Items["forward"])
	harness.Contains(t, s.Run("opnsense-controller", "service", "network:proxy", "update", "wiki").String(), "cannot resolve wiki.test.internal")
	s.Expect(2, manager, "reconcile")

	f.Forbidden["unbound/settings"] = true
	harness.Contains(t, s.Run(manager, "reconcile").String(), "may not read Unbound's settings")
	s.service(0, "update", "dns")
	f.Forbidden["unbound/settings"], f.Disabled["unbound"], f.DNSPort = false, true, ""
	s.Run(manager, "reconcile")
	s.service(0, "test", "proxy")
	f.Disabled["unbound"], f.DNSPort = false, "53053"
	f.Add("forward", opnsim.Fields{"enabled": "1", "type": "forward", "domain": "internal", "server": "10.0.0.53"})
	s.Run(manager, "reconcile")
}

func TestTheFactoryRuleThatUndoesOurBlocksIsAStep(t *testing.T) {
	s := converged(t)
	s.Run(manager, "modify", "mgmt", "--set", "state=Active", "--set", "access-to=internet")
	out := s.Expect(2, manager, "reconcile", "--apply").Stdout
	harness.Contains(t, out, `the rule "Default allow LAN to any rule" lets zone mgmt reach everything`)
	harness.Contains(t, s.Expect(1, "mothership", "doctor").Stdout, `the rule "Default allow LAN to any rule"`)
	equal(t, "the zone's own rules are there", s.Firewall.Find("rule", "description", "Zone mgmt -> gateway") != nil, true)
	s.Firewall.Find("rule", "description", "Default allow LAN")["enabled"] = "0"
	s.Run(manager, "reconcile", "--apply")
}

func TestAZoneIsRemovedInOneApply(t *testing.T) {
	s := converged(t)
	s.Run(manager, "disable", "guest")
	s.Run(manager, "reconcile", "--apply")
	equal(t, "what is left", fmt.Sprint(s.Firewall.Find("vlan", "tag", "510"), s.Firewall.Find("forward", "domain", "guest.")), "map[] map[]")
}

func TestAZonesRemovalThatWasCutShortIsFinished(t *testing.T) {
	s := converged(t)
	s.Run(manager, "disable", "guest")
	s.Firewall.Unassigned = []string{s.Firewall.Find("range", "description", "guest DHCP")["interface"]}
	s.Write("config/.state/opnsense-pending.json", `{"subsystems": {"assignments": true}}`)
	s.Run(manager, "reconcile", "--apply")
	equal(t, "the VLAN is left", s.Firewall.Find("vlan", "tag", "510") != nil, false)
}
