package network

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"mothership/internal/files/jsondoc"
	"mothership/tests/harness"
	"mothership/tests/lansim"
	"mothership/tests/opnsim"
)

func TestItemsThatOnlySoundLikeOursStayUntilAdopted(t *testing.T) {
	s := converged(t)
	s.Firewall.Add("range", opnsim.Fields{"description": "LAN DHCP", "interface": "lan", "start_addr": "10.0.0.100"})
	s.Firewall.Add("vlan", opnsim.Fields{"descr": "Zone 2", "if": "vtnet0", "tag": "260", "vlanif": "vlan01"})
	s.Run(manager, "reconcile", "--apply")
	equal(t, "writes", fmt.Sprint(s.writes()), "[]")

	s.Run(manager, "add", "lab")
	harness.Contains(t, s.Expect(2, manager, "reconcile").Stdout, "take it over with --adopt")
	s.Expect(2, manager, "reconcile", "--apply", "--adopt")
	equal(t, "the adopted VLAN", s.Firewall.Find("vlan", "vlanif", "vlan01")["descr"], "Zone lab")

	s.Converge()
	s.Firewall.Add("nat", opnsim.Fields{"descr": "my printer", "interface": s.Firewall.Find("range", "description", "lab DHCP")["interface"]})
	s.Run(manager, "disable", "lab")
	harness.Contains(t, s.Try(manager, "reconcile", "--apply").Stdout, `the nat "my printer" is on its interface`)
}

func TestNoModuleOpensMoreThanTheZonesAllow(t *testing.T) {
	s := converged(t)
	s.editZones(func(doc *jsondoc.Object) {
		doc.Set("vpn", jsondoc.New("type", "Overlay", "state", "Manual", "ip", "100.64.0.0/10"))
	})
	deploy := func(name, fields string) {
		s.Deploy(name, `"zone0": "test", "dependsOn": ["firewall:rules"], `+fields, nil)
	}
	deploy("wiki", `"ingress": [{"from": "dmz", "ports": [80]}], "aliases": {"nodes": {"type": "host", "addresses": ["10.0.0.10"]}},
		"egress": [{"to": "mgmt", "ports": [22]}, {"to": "alias:nodes", "ports": [22]}, {"to": "internet", "ports": [25]}]`)
	harness.Contains(t, s.service(0, "install", "rules"), `no pinhole to mgmt, since zone "mgmt" allows no pinhole from "test"`, "no pinhole to alias:nodes")
	for prefix, want := range map[string]bool{"egress:mgmt": false, "egress:alias": false, "egress:internet": true, "ingress:dmz": true} {
		equal(t, prefix, s.Firewall.Find("rule", "description", "tappaas-module:wiki:"+prefix) != nil, want)
	}
	harness.Contains(t, s.Firewall.Find("alias", "name", "tm_private_ranges")["content"], "100.64.0.0/10")
	for question, answer := range map[string]string{"dmz wiki 80": "passes", "wiki vpn 25": "blocked", "internet 192.168.7.7": "blocked"} {
		harness.Contains(t, s.Run(manager, append([]string{"explain"}, strings.Fields(question)...)...).Stdout, answer)
	}

	s.Run(manager, "modify", "test", "--set", "pinhole-allowed-from=")
	harness.Contains(t, s.service(0, "update", "rules"), "no pinhole from dmz")
	equal(t, "a pinhole without consent is closed", s.Firewall.Find("rule", "description", "tappaas-module:wiki:ingress") == nil, true)

	s.writes()
	deploy("blog", `"aliases": {"feeds": {"type": "host", "addresses": ["198.51.100.1"]}}`)
	for _, c := range [][3]string{
		{"rules", `"ingress": [{"from": "alias:x", "ports": [80]}], "aliases": {"x": {"type": "network", "addresses": ["0.0.0.0/0"]}}`, "allows no pinhole"},
		{"rules", `"egress": [{"to": "alias:feeds", "ports": [80]}], "aliases": {"feeds": {"type": "host", "addresses": ["198.51.100.2"]}}`, `"blog" has an alias "feeds"`},
		{"rules", `"egress": [{"to": "internet", "ports": ["90:80"]}]`, `"90:80" is not a port`},
		{"nat", `"natRules": [{"externalPort": 22}]`, `zone "test" allows no pinhole from "internet"`},
		{"proxy", `"proxyDomain": "wiki.example.org", "proxyAllowedZones": "mgmt"`, `must be a list`},
	} {
		deploy("wiki", c[1])
		harness.Contains(t, s.Expect(1, "opnsense-controller", "service", "network:"+c[0], "install", "wiki").String(), c[2])
	}
	equal(t, "writes", len(s.writes()), 0)
}

func TestTheProxySharesTheFirewallWithOthersItems(t *testing.T) {
	s := converged(t)
	const fields = `"zone0": "test", "proxyDomain": "wiki.example.org"`
	s.Deploy("wiki", fields, nil)
	theirs := s.Firewall.Add("override", opnsim.Fields{"enabled": "1", "hostname": "wiki", "domain": "example.org", "rr": "A", "server": "10.6.10.1", "description": "mine"})
	s.service(0, "install", "proxy")
	s.Firewall.Items["header"]["mine"] = opnsim.Fields{"HeaderType": "X-Mine"}
	s.Firewall.Find("handler", "ToPort", "80")["header"] = "mine"
	s.Deploy("wiki", fields+`, "proxyPreserveHost": "true"`, nil)
	s.service(0, "update", "proxy")
	s.service(0, "test", "proxy")
	_, ours, _ := strings.Cut(s.Firewall.Find("handler", "ToPort", "80")["header"], "mine,")
	equal(t, "the Host header", s.Firewall.Items["header"][ours]["HeaderValue"], "wiki.example.org")
	s.Deploy("wiki", fields, nil)
	s.service(0, "update", "proxy")
	equal(t, "what is left", fmt.Sprint(s.Firewall.Find("handler", "ToPort", "80")["header"], len(s.Firewall.Items["header"])), "mine1")
	s.service(0, "delete", "proxy")
	equal(t, "someone else's override", fmt.Sprint(theirs["description"], len(s.Firewall.Items["override"]), s.Firewall.Find("override", "description", "mine") != nil), "mine1 true")
}

func TestCablesAndUntaggedZonesAreGuarded(t *testing.T) {
	s := converged(t)
	s.editZones(func(doc *jsondoc.Object) {
		doc.Set("vpn", jsondoc.New("type", "Overlay", "state", "Manual", "ip", "100.64.0.0/10"))
	})
	harness.Contains(t, s.Expect(1, manager, "enable", "vpn").Stderr, `untagged network of "mgmt"`)
	saved := map[string]string{}
	for _, name := range []string{"config/switch-configuration-actual.json", "config/switch-configuration-desired.json"} {
		saved[name] = s.Read(name)
	}
	for command, want := range map[string]string{
		"switch-controller update-port core 1 --type device --zone mgmt --target Tappaas1": `leads to tappaas1, and would carry only zone "mgmt"`,
		"ap-controller link hall --switch core --port 2":                                   "port 2 of core leads to hall",
		"switch-controller update-port core 2 --zone vpn":                                  `its clients would be in "mgmt"`,
		"ap-controller ssid hall add Remote --zone vpn --security open":                    `its clients would be in "mgmt"`,
	} {
		words := strings.Fields(command)
		out := s.Try(words[0], words[1:]...)
		if out.Status == 0 {
			out = s.Expect(1, manager, "reconcile", "--apply")
		}
		harness.Contains(t, out.Stderr, want)
		for name, content := range saved {
			s.Write(name, content)
		}
	}
	equal(t, "writes", len(s.writes()), 0)
}

func TestALeakyDevicePortIsDrift(t *testing.T) {
	s := converged(t)
	port, guest := s.RouterOS.Ports[1], lansim.Row{}
	for _, vlan := range s.RouterOS.VLANs {
		if vlan["vlan-ids"] == "510" {
			guest = vlan
		}
	}
	before := maps.Clone(port)
	for _, meddle := range []func(){func() { port["frame-types"] = "admit-all" }, func() { guest["untagged"] = "ether2" }, func() { guest["tagged"] += ",ether2" }} {
		meddle()
		harness.Contains(t, s.Run("switch-controller", "reconcile", "--apply").Stdout, "port ether2")
		equal(t, "the port is mended", maps.Equal(port, before) && !strings.Contains(guest["tagged"]+guest["untagged"], "ether2"), true)
	}
}

func TestMergeBringsBackNoFieldThatTheSiteTookOut(t *testing.T) {
	t.Parallel()
	s := site{lansim.NewSite(t, "26.7.2")}
	s.Run(manager, "init")
	s.Write("release.json", s.Read("config/zones.json"))
	s.Run(manager, "merge", "--template", s.Path("release.json"))
	s.editZones(func(doc *jsondoc.Object) { doc.Object("guest").Delete("access-to") })
	s.Run(manager, "merge", "--template", s.Path("release.json"))
	harness.Contains(t, s.Run(manager, "explain", "guest", "internet").Stdout, "blocked")
}

func TestAControllerNamedOnlyInItsCredentialsIsGuarded(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "") // with no switch and no access point, its address is never dialled
	s.Write("home/.unifi-os-credentials.txt", "url=https://unifi.home.internal\n"+lansim.UniFiLogin)
	s.Run(manager, "init")
	s.Run(manager, "disable", "home")
	harness.Contains(t, s.Expect(1, manager, "reconcile", "--apply").Stderr, `the UniFi controller at unifi.home.internal is in zone "home"`)
}
