package network

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mothership/internal/files/jsondoc"
	"mothership/tests/harness"
	"mothership/tests/lansim"
	"mothership/tests/opnsim"
	"mothership/tests/proxmoxsim"
)

const manager = "network-manager"

type site struct{ *lansim.Site }

// converged has the zones test (200), home (310), guest (510) and dmz (610) on every device.
func converged(t *testing.T) site {
	t.Parallel()
	s := site{lansim.NewSite(t, "26.7.2")}
	s.Proxmox.Edit(func() { s.Proxmox.Bridges["tappaas2"]["bridge_vids"] = "7" })
	s.Run(manager, "init")
	s.Converge()
	s.writes()
	return s
}

// writes lists the requests since the last call that were no reads.
func (s site) writes() (list []string) {
	for _, d := range s.Devices() {
		list = append(list, slices.DeleteFunc(d.Requests(), func(r string) bool { return strings.HasPrefix(r, "GET") || strings.HasSuffix(r, "login") })...)
	}
	return list
}

func (s site) editZones(change func(doc *jsondoc.Object)) {
	doc, err := jsondoc.Read(s.Path("config/zones.json"))
	harness.Must(s.T, err)
	change(doc)
	s.Write("config/zones.json", jsondoc.Line(doc))
}

func (s site) carries(want string) {
	s.T.Helper()
	got := fmt.Sprintf("core %s, edge %s, node %s", s.UniFi.Carries(1), s.RouterOS.Carries(1), s.Proxmox.Bridges["tappaas2"]["bridge_vids"])
	if got != want {
		s.T.Errorf("the links carry\n%s, want\n%s", got, want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestFromEmptyToConverged(t *testing.T) {
	for _, version := range opnsim.Versions {
		for _, zones := range []string{"init", "real"} {
			t.Run(version+"/"+zones, func(t *testing.T) {
				t.Parallel()
				s := site{lansim.NewSite(t, version)}
				s.UniFi.Standalone = version < "26"
				if zones == "init" {
					s.Run(manager, "init", "iot")
				} else {
					real, err := os.ReadFile(harness.Corpus(t, "tappaas/TAPPaaS-2026-07/src/foundation/tappaas-cicd/manager/network-manager/zones.json"))
					harness.Must(t, err)
					s.Write("config/zones.json", string(real))
				}
				plan := s.Expect(2, manager, "reconcile").Stdout
				harness.Contains(t, plan, "Zone home -> internet", "port ether2: untagged VLAN 310", "port 1: add tagged [", "in zone home, on hall")
				equal(t, "a plan's writes", len(s.writes()), 0)
				if printed := plan + s.Converge(); strings.Contains(printed, "hush") {
					t.Errorf("a secret is shown:\n%s", printed)
				}
				s.writes()
				harness.Contains(t, s.Run(manager, "reconcile", "--apply").Stdout, "firewall: no changes", "switches: no changes", "access points: no changes")
				equal(t, "a second apply's writes", len(s.writes()), 0)
				equal(t, "rules in effect", len(s.Firewall.InEffect), len(s.Firewall.Items["rule"]))
				equal(t, "access ports", s.UniFi.Carries(2)+s.RouterOS.Carries(2), "310 []310 []")
				equal(t, "trunks", s.UniFi.Carries(1), s.RouterOS.Carries(1))
				equal(t, "the SSID's passphrase", s.UniFi.Find("wlanconf", "name", "Home")["x_passphrase"], any(lansim.Passphrase))
				equal(t, "logins", s.UniFi.Logins, 1)
			})
		}
	}
}

func TestEachDriftIsShownAndMendedAndTheRestIsLeftAlone(t *testing.T) {
	s := converged(t)
	f, foreign := s.Firewall, opnsim.Fields{"description": "my own", "interface": "opt1", "action": "pass", "sequence": "30001"}
	f.Add("rule", maps.Clone(foreign))
	f.Find("rule", "description", "Zone home -> internet")["log"] = "1"
	s.UniFi.Override(2)["poe_mode"] = "off"
	s.RouterOS.VLANs = append(s.RouterOS.VLANs, lansim.Row{".id": "*F0", "bridge": "bridge", "vlan-ids": "77", "tagged": "ether1,ether4"})
	s.Run(manager, "reconcile")
	for shown, meddle := range map[string]func(){
		"action: block -> pass":       func() { f.Find("rule", "description", "Zone home -> internet")["action"] = "block" },
		"enabled: 0 -> 1":             func() { f.Find("rule", "description", "Zone guest block")["enabled"] = "0" },
		"rule is no longer declared":  func() { f.Add("rule", opnsim.Fields{"description": "Zone guest -> home"}) },
		"start_addr: 10.3.10.9 ->":    func() { f.Find("range", "description", "home DHCP")["start_addr"] = "10.3.10.9" },
		"range is missing":            func() { clear(f.Items["range"]) },
		"Dnsmasq does not listen":     func() { f.Listening = "lan" },
		"port 2: untagged VLAN 310":   func() { s.UniFi.Override(2)["native_networkconf_id"] = "default" },
		"port ether1: add tagged":     func() { s.RouterOS.VLANs[0]["tagged"] = "ether3" },
		"its passphrase is not":       func() { s.UniFi.Records["wlanconf"][0]["x_passphrase"] = "hush, another" },
		"VLAN: 0 -> 310":              func() { s.UniFi.Records["wlanconf"][0]["networkconf_id"] = "default" },
		"add VLANs [610 200 310 510]": func() { s.Proxmox.Bridges["tappaas2"]["bridge_vids"] = "7" },
	} {
		meddle()
		plan := s.Expect(2, manager, "reconcile").Stdout
		if harness.Contains(t, plan, shown); strings.Contains(plan, "hush") {
			t.Errorf("a secret is shown:\n%s", plan)
		}
		s.Run(manager, "reconcile", "--apply")
	}
	s.Run(manager, "reconcile")
	equal(t, "the foreign rule is as it was", maps.Equal(f.Find("rule", "description", "my own"), foreign), true)
	equal(t, "a field that is not ours", f.Find("rule", "description", "Zone home -> internet")["log"], "1")
	equal(t, "PoE", s.UniFi.Override(2)["poe_mode"], any("off"))
	s.carries("core 1 [200 310 510 610], edge 1 [200 310 510 610 77], node 7 610 200 310 510")
}

func TestANewZoneReachesEveryPlaneAndNoForeignTrunk(t *testing.T) {
	s := converged(t)
	d := s.UniFi.Records["device"][0]
	d["port_overrides"] = append(d["port_overrides"].([]any), lansim.Record{"port_idx": 7, "tagged_vlan_mgmt": "custom", "excluded_networkconf_ids": []any{}})
	s.Run("switch-controller", "add-switch", "attic", "--vendor", "netgear")
	s.Run("ap-controller", "add", "shed", "--vendor", "other")
	s.Run("ap-controller", "link", "shed", "--switch", "attic", "--port", "8")
	s.Run("switch-controller", "confirm")
	s.Run(manager, "add", "lab")
	s.Run("ap-controller", "ssid", "shed", "add", "Lab", "--zone", "lab")
	harness.Contains(t, s.Expect(2, manager, "reconcile").Stdout, "add VLANs [260]", "port ether1: add tagged [260]", "port 8: add tagged [260]",
		`offer the SSID "Lab" as wpa2-personal on VLAN 260`, "Zone lab -> gateway", "Not as the zones declare: proxmox, switches, access points, firewall.")
	harness.Contains(t, s.Expect(2, manager, "reconcile", "--apply").Stdout, `confirm "attic"`, "Not finished: switches, access points, firewall.")
	s.Run("switch-controller", "confirm", "attic")
	s.Run("ap-controller", "confirm", "shed")
	s.writes()
	s.Converge()
	s.carries("core 1 [200 260 310 510 610], edge 1 [200 260 310 510 610], node 7 610 200 310 510 260")
	equal(t, "the foreign trunk", s.UniFi.Carries(7), "1 [200 310 510 610]")

	s.Run(manager, "delete", "guest")
	harness.Contains(t, s.Expect(2, manager, "reconcile", "--apply").Stdout, "port 8: drop tagged [510]")
	s.Run("switch-controller", "confirm", "attic")
	s.Run(manager, "reconcile", "--apply")
	s.carries("core 1 [200 260 310 610], edge 1 [200 260 310 610], node 7 610 200 310 260")
}

func TestRenameAndRetagAreUpdates(t *testing.T) {
	s := converged(t)
	s.editZones(func(doc *jsondoc.Object) { doc.Set("visitors", doc.Object("guest")); doc.Delete("guest") })
	for _, next := range []func(){func() { s.editZones(func(doc *jsondoc.Object) { doc.Object("visitors").Set("vlantag", "511") }) }, func() {}} {
		plan := s.Expect(2, manager, "reconcile").Stdout
		plan = regexp.MustCompile(`.* forward is .*`).ReplaceAllString(plan, "") // the new name is another domain
		if harness.Contains(t, plan, "update"); strings.Contains(plan, "create") || strings.Contains(plan, "delete") {
			t.Errorf("not only updates:\n%s", plan)
		}
		s.Run(manager, "reconcile", "--apply")
		s.Run(manager, "reconcile")
		next()
	}
	equal(t, "the VLAN's tag", s.Firewall.Find("vlan", "descr", "Zone visitors")["tag"], "511")
	s.carries("core 1 [200 310 511 610], edge 1 [200 310 511 610], node 7 610 200 310 511")
}

func TestWithADeviceOfflineNothingIsRemovedAndASecondRunFinishes(t *testing.T) {
	s := converged(t)
	s.editZones(func(doc *jsondoc.Object) { doc.Object("guest").Set("vlantag", 511) })
	s.Run(manager, "disable", "test")
	s.RouterOS.Offline = true
	harness.Contains(t, s.Expect(1, manager, "reconcile", "--apply").Stdout, "edge", "cannot be read", "once the other steps succeed", "Not finished: proxmox, switches, firewall.")
	s.carries("core 1 [200 310 510 511 610], edge 1 [200 310 510 610], node 7 610 200 310 510 511")
	equal(t, "the firewall's VLANs", s.Firewall.Find("vlan", "descr", "Zone guest")["tag"]+s.Firewall.Find("vlan", "descr", "Zone test")["tag"], "510200")

	s.RouterOS.Offline, s.Firewall.Offline = false, true
	harness.Contains(t, s.Expect(1, manager, "reconcile", "--apply").Stdout, "firewall: FAILED: ", "does not answer")
	s.carries("core 1 [200 310 510 511 610], edge 1 [200 310 510 511 610], node 7 610 200 310 510 511")

	s.Firewall.Offline = false
	s.writes()
	s.Run(manager, "reconcile", "--apply")
	reloads := slices.DeleteFunc(s.writes(), func(r string) bool { return !strings.HasSuffix(r, "apply") && !strings.HasSuffix(r, "reconfigure") })
	equal(t, "reloads", fmt.Sprint(len(reloads), len(slices.Compact(slices.Sorted(slices.Values(reloads))))), "5 5")
	s.carries("core 1 [310 511 610], edge 1 [310 511 610], node 7 610 310 511")
	equal(t, "the disabled zone is gone", s.Firewall.Find("vlan", "tag", "200") == nil && s.Firewall.Find("rule", "description", "Zone test") == nil, true)
}

func TestALockoutIsRefusedBeforeAnyWrite(t *testing.T) {
	s := converged(t)
	zones, inventory := s.Read("config/zones.json"), s.Read("config/switch-configuration-actual.json")
	// The device's address is only compared with the zones. With no port of ours, it is never dialled.
	deviceIn := func(address string) {
		s.Write("config/switch-configuration-actual.json", strings.Replace(inventory, `"core":`, fmt.Sprintf(`"far": {"vendor": "unifi", "managementIp": %q}, "core":`, address), 1))
	}
	for want, change := range map[string]func(doc *jsondoc.Object){
		`far at 10.2.0.9 is in zone "test", which is not live`: func(doc *jsondoc.Object) { deviceIn("10.2.0.9"); doc.Object("test").Set("state", "Inactive") },
		`far at sw.test.internal is in zone "test" (VLAN 200`:  func(doc *jsondoc.Object) { deviceIn("sw.test.internal"); doc.Object("test").Set("vlantag", 201) },
		`far at 10.5.10.9 is in zone "guest" (VLAN 510`:        func(doc *jsondoc.Object) { deviceIn("10.5.10.9"); doc.Delete("guest") },
		`would keep the mothership from far at 10.2.0.9`: func(doc *jsondoc.Object) {
			deviceIn("10.2.0.9")
			doc.Object("mgmt").Set("state", "Active")
			doc.Object("mgmt").Set("access-to", []any{"internet"})
		},
		`mgmt: must exist`: func(doc *jsondoc.Object) { doc.Object("mgmt").Set("state", "Disabled") },
		`leads to tappaas1, and would carry only zone "home"`: func(*jsondoc.Object) {
			s.Run("switch-controller", "update-port", "core", "2", "--target", "tappaas1")
		},
	} {
		s.Write("config/zones.json", zones)
		s.Write("config/switch-configuration-actual.json", inventory)
		s.editZones(change)
		harness.Contains(t, s.Expect(1, manager, "reconcile", "--apply").Stderr, want)
		harness.Contains(t, s.Expect(1, "switch-controller", "reconcile", "--apply").Stderr, want)
	}
	// An existing firewall, of which there is no record yet.
	harness.Must(t, os.Remove(s.Path("config/.state/network.json")))
	s.Write("config/zones.json", zones)
	deviceIn("10.2.0.9")
	s.editZones(func(doc *jsondoc.Object) { doc.Object("test").Set("vlantag", 201) })
	harness.Contains(t, s.Expect(1, manager, "reconcile", "--apply").Stderr, "nothing was written", "tag: 200 -> 201")
	equal(t, "writes", len(s.writes()), 0)
}

func TestWhatTAPPaaSMadeIsTakenOver(t *testing.T) {
	s := converged(t)
	harness.Must(t, os.RemoveAll(s.Path("config/.state")))
	s.Run(manager, "modify", "home", "--set", "description=The family")
	s.Firewall.Find("vlan", "tag", "310")["descr"] = "The family"
	s.Firewall.Find("rule", "description", "Zone test -> dmz")["description"] = "Zone test -> dmz | a comment"
	s.Run(manager, "reconcile")
	s.Firewall.Find("vlan", "tag", "310")["descr"] = "someone else's"
	harness.Contains(t, s.Expect(2, manager, "reconcile").Stdout, "is not ours")
}

func TestSwitchesLeaveWhatIsRiskyToAPerson(t *testing.T) {
	s := converged(t)
	s.RouterOS.Bridge["vlan-filtering"] = "false"
	s.UniFi.Records["portconf"] = []lansim.Record{{"_id": "p", "name": "Phones", "forward": "native", "native_networkconf_id": "default"}}
	s.UniFi.Override(2)["portconf_id"] = "p"
	s.Run("switch-controller", "add-port", "core", "10", "--type", "device", "--zone", "guest")
	harness.Contains(t, s.Expect(1, "switch-controller", "reconcile", "--apply").Stdout, "turn on vlan-filtering", `follows the profile "Phones"`, "port 10 is its uplink")
	equal(t, "writes", len(s.writes()), 0)
}

func TestTheNightlyRunReportsDriftAndLeavesIt(t *testing.T) {
	s := converged(t)
	s.Firewall.Find("rule", "description", "Zone home -> internet")["action"] = "block"
	harness.Contains(t, s.Run("update-tappaas", "run").Stdout, "Not as the zones declare: firewall")
	harness.Contains(t, s.Read("mail"), "Not as the zones declare: firewall")
	equal(t, "writes", len(s.writes()), 0)
}

func TestDeepChecksLeaveNothingBehind(t *testing.T) {
	s := converged(t)
	state := func() string {
		return fmt.Sprint(s.Firewall.Items, s.UniFi.Records["wlanconf"], len(s.UniFi.Records["portconf"]), s.RouterOS.VLANs)
	}
	before := state()
	for controller, writes := range map[string]int{"opnsense-controller": 2, "switch-controller": 4, "ap-controller": 2} {
		s.Run(controller, "component", "test", "--deep")
		equal(t, controller+"'s writes", len(s.writes()), writes)
	}
	equal(t, "the devices", state(), before)
}

func TestAPinnedGuestsTrunkFollowsTheZonesAndDropsLast(t *testing.T) {
	s := converged(t)
	wall := &proxmoxsim.Guest{Type: "qemu", Node: "tappaas1", Config: proxmoxsim.Fields{"name": "wall", "tags": "tappaas", "net0": "virtio=02:00:00:00:00:01,bridge=lan,trunks=510"}}
	s.Proxmox.Guests[110] = wall
	s.Deploy("wall", `"vmid": 110, "trunks0": "ALL", "pinned": "it works", "dependsOn": ["cluster:vm"]`, nil)
	s.Run(manager, "disable", "guest")
	s.RouterOS.Offline = true
	s.Expect(1, manager, "reconcile", "--apply")
	harness.Contains(t, wall.Config["net0"], "trunks=510;200;310;610")
	s.RouterOS.Offline = false
	s.Run(manager, "reconcile", "--apply")
	harness.Contains(t, wall.Config["net0"], "trunks=200;310;610")
}
