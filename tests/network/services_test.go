package network

import (
	"fmt"
	"strings"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/lansim"
	"mothership/tests/opnsim"
)

const wiki = `"zone0": "test", "ip": "10.2.0.20", "proxyDomain": "wiki.example.org", "proxyPort": "8080",
	"dependsOn": ["network:rules", "network:proxy", "network:dns", "network:nat", "mqtt:broker"],
	"ingress": [{"from": "dmz", "ports": [8080, "9000:9010"], "description": "the proxy"}], "egress": [{"to": "internet", "ports": [25]}],
	"natRules": [{"externalPort": 2222, "internalPort": 22}]`

func (s site) service(status int, verb, service string) string {
	s.T.Helper()
	return s.Expect(status, "opnsense-controller", "service", "network:"+service, verb, "wiki").Stdout
}

func TestAModuleGetsItsServicesAndTakesThemAlong(t *testing.T) {
	for _, version := range opnsim.Versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := site{lansim.NewSite(t, version)}
			s.Run(manager, "init", "iot")
			s.Converge()
			s.Run(manager, "modify", "test", "--set", "pinhole-allowed-from=dmz,internet")
			f := s.Firewall
			before := fmt.Sprint(f.Items)
			s.Deploy("mqtt", `"zone0": "iotLocal", "provides": ["broker"]`, nil)
			s.Write("src/mqtt/services/broker/pinhole.json", `{"ports": [{"port": 1883, "protocol": "TCP"}]}`)
			s.Deploy("wiki", wiki, nil)
			services := []string{"rules", "proxy", "dns", "nat"}
			if version < "26" {
				harness.Contains(t, s.service(2, "plan", "nat"), "this takes OPNsense 26.1")
				services = services[:3]
			}
			for _, service := range services {
				s.service(1, "test", service)
				s.service(0, "install", service)
				s.service(0, "test", service)
			}
			pinhole := f.Find("rule", "description", "tappaas-svcdep:wiki:broker:mqtt:1883")
			equal(t, "the pinhole", pinhole["source_net"]+" "+pinhole["destination_net"], "tm_wiki tm_mqtt")
			equal(t, "the upstream", f.Find("handler", "ToPort", "8080")["ToDomain"], "wiki.test.internal")
			equal(t, "the proxy is closed to guests", strings.Contains(f.Find("accesslist", "accesslistName", "tappaas-wiki")["clientIps"], "10.5."), false)
			s.Run(manager, "reconcile")

			for question, answer := range map[string]string{
				"wiki mqtt 1883": "passes: by the rule \"tappaas-svcdep:wiki", "wiki mqtt 1883/udp": "blocked: by the rule \"Zone test block rfc1918-10", "dmz wiki 9005": "passes",
				"internet wiki 2222": "port forward", "internet wiki 22": "blocked: no rule", "10.2.0.20 dmz": "Zone test -> dmz", "iotLocal internet": "blocked", "mgmt guest": "Manual",
			} {
				harness.Contains(t, s.Run(manager, append([]string{"explain"}, strings.Fields(question)...)...).Stdout, answer)
			}

			pinhole["destination_port"] = "1"
			harness.Contains(t, s.service(2, "plan", "rules"), "destination_port: 1 -> 1883")
			f.Find("handler", "ToPort", "8080")["ToPort"], f.Stopped["caddy"] = "1", true
			harness.Contains(t, s.service(1, "update", "proxy"), "caddy is stopped after its reload")
			f.Stopped["caddy"] = false
			s.service(1, "test", "proxy")
			for _, service := range services {
				s.service(0, "delete", service)
			}
			equal(t, "the firewall", fmt.Sprint(f.Items), before)
		})
	}
}

func TestAPinholeNeedsItsZonesConsent(t *testing.T) {
	s := converged(t)
	s.Deploy("wiki", `"zone0": "test", "dependsOn": ["network:rules"], "ingress": [{"from": "guest", "ports": [80]}]`, nil)
	harness.Contains(t, s.Expect(1, "opnsense-controller", "service", "network:rules", "install", "wiki").String(), `ingress[0].from`, `allows no pinhole from "guest"`)
	equal(t, "writes", len(s.writes()), 0)
}

func TestAnUnknownCertificateIsExplained(t *testing.T) {
	s := converged(t)
	s.Write("mothership.toml", strings.ReplaceAll(s.Read("mothership.toml"), "fingerprint", "#"))
	out := s.Expect(1, manager, "reconcile", "--apply").Stdout
	for _, table := range []string{"opnsense", "proxmox", "unifi", "routeros"} {
		harness.Contains(t, out, "under ["+table+"] in the settings: fingerprint = ")
	}
}

func TestAForeignItemIsTakenOverOnlyWhenAsked(t *testing.T) {
	s := converged(t)
	s.Deploy("wiki", wiki, nil)
	s.Firewall.Add("host", opnsim.Fields{"host": "wiki", "domain": "test.internal", "ip": "10.2.0.99", "descr": "mine"})
	_, advice, _ := strings.Cut(s.service(1, "install", "dns"), "To take it over: ")
	equal(t, "writes", len(s.writes()), 0)
	advice, _, _ = strings.Cut(advice, "\n")
	s.Run("sh", "-c", advice)
	equal(t, "the host's address", s.Firewall.Find("host", "host", "wiki")["ip"], "10.2.0.20")
}

func TestReconcileFindsWhatHasLostItsConsent(t *testing.T) {
	s := converged(t)
	s.Run(manager, "modify", "test", "--set", "pinhole-allowed-from=dmz,internet")
	s.Run(manager, "modify", "home", "--set", "pinhole-allowed-from=test")
	s.Deploy("mqtt", `"zone0": "home", "provides": ["broker"]`, nil)
	s.Write("src/mqtt/services/broker/pinhole.json", `{"ports": [{"port": 1883}]}`)
	s.Deploy("wiki", wiki, nil)
	s.service(0, "install", "rules")
	s.service(0, "install", "nat")
	s.Run(manager, "reconcile")
	open := func(rule string) bool { return s.Firewall.Find("rule", "description", rule) != nil }

	s.Run(manager, "modify", "home", "--set", "pinhole-allowed-from=")
	s.Run(manager, "modify", "test", "--set", "pinhole-allowed-from=internet")
	harness.Contains(t, s.Expect(2, manager, "reconcile").Stdout, "tappaas-svcdep:wiki:broker:mqtt:1883", `zone "home" allows no pinhole from "test"`, "ingress:dmz:9000:9010")
	equal(t, "a plan closes nothing", open("tappaas-svcdep:wiki"), true)
	s.Run(manager, "reconcile", "--apply")
	equal(t, "what is open", fmt.Sprint(open("tappaas-svcdep:wiki"), open("tappaas-module:wiki:ingress"), open("tappaas-module:wiki:egress")), "false false true")
	s.service(0, "test", "rules")

	s.Run(manager, "modify", "test", "--set", "pinhole-allowed-from=")
	harness.Contains(t, s.Expect(2, manager, "reconcile", "--apply").Stdout, "wan:2222/tcp", `allows no pinhole from "internet"`)
	equal(t, "a port forward is left to a person", len(s.Firewall.Items["nat"]), 1)

	s.Deploy("wiki", wiki+`, "status": "archived", "vmname": "wiki"`, nil)
	harness.Contains(t, s.Run(manager, "explain", "internet", "10.2.0.20", "2222").Stdout, "blocked")
}

func TestAMisshapenListClosesNothing(t *testing.T) {
	s := converged(t)
	s.Deploy("wiki", `"zone0": "test", "egress": [{"to": "internet", "ports": 25}]`, nil)
	s.service(0, "install", "rules")
	s.writes()
	for _, c := range [][3]string{
		{"rules", `"egress": {"to": "internet", "ports": [25]}`, "wiki.json: egress: must be a list"},
		{"nat", `"natRules": ["2222:22"]`, "wiki.json: natRules: must be a list"},
		{"rules", `"egress": [{"to": "alias:nodes", "ports": [22]}]`, "aliases.json"},
	} {
		s.Deploy("network", `"provides": []`, nil)
		s.Write("src/network/aliases.json", "{")
		s.Deploy("wiki", `"zone0": "test", `+c[1], nil)
		harness.Contains(t, s.Expect(1, "opnsense-controller", "service", "network:"+c[0], "update", "wiki").String(), c[2])
	}
	equal(t, "writes", len(s.writes()), 0)
}
