package network

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mothership/internal/files/jsondoc"
	"mothership/tests/harness"
	"mothership/tests/lansim"
)

func TestRealModulesGetTheirServices(t *testing.T) {
	t.Parallel()
	src := harness.Corpus(t, "tappaas/TAPPaaS-2026-07/src")
	s := site{lansim.NewSite(t, "26.7.2")}
	zones, err := os.ReadFile(filepath.Join(src, "foundation/tappaas-cicd/manager/network-manager/zones.json"))
	harness.Must(t, err)
	s.Write("config/zones.json", string(zones))
	s.Run(manager, "enable", "srv")
	s.Converge()
	paths, _ := filepath.Glob(filepath.Join(src, "*/*/*.json"))
	var uses [][2]string
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path))
		doc, err := jsondoc.Read(path)
		if err != nil || filepath.Base(path) != name+".json" {
			continue
		}
		doc.Set("moduleSource", filepath.Dir(path))
		doc.Set("proxyDomain", name+".example.org")
		s.Write("config/"+name+".json", jsondoc.Line(doc))
		for _, dependency := range doc.Strings("dependsOn") {
			if service, ok := strings.CutPrefix(strings.Replace(dependency, "firewall:", "network:", 1), "network:"); ok {
				uses = append(uses, [2]string{"network:" + service, name})
			}
		}
	}
	for _, verb := range []string{"install", "test"} {
		for _, use := range uses {
			s.Run("opnsense-controller", "service", use[0], verb, use[1])
		}
	}
	equal(t, "coturn's pinhole", s.Firewall.Find("rule", "description", "tappaas-module:coturn:ingress:internet:3478/UDP")["interface"], "wan")
	s.Run(manager, "reconcile", "--only", "opnsense")
}

func TestRecordedDevicesAreRead(t *testing.T) {
	recorded := func(name string, into any) {
		data, err := os.ReadFile(harness.Corpus(t, "devices", name))
		harness.Must(t, cmp.Or(err, json.Unmarshal(data, into)))
	}
	t.Parallel()
	s := site{lansim.NewSite(t, "26.7.2")}
	var core, hall lansim.Record
	var port, vlan lansim.Row
	recorded("unifi/recorded-usw.json", &core)
	recorded("unifi/recorded-uap.json", &hall)
	recorded("routeros/recorded-bridge-port.json", &port)
	recorded("routeros/recorded-bridge-vlan.json", &vlan)
	core["name"], hall["name"] = "core", "hall"
	overrides := core["port_overrides"].([]any)
	core["port_overrides"] = overrides[2:] // ours are the first two ports, and the others follow profiles
	others := fmt.Sprint(overrides[2:])
	s.UniFi.Records["device"], s.RouterOS.Ports[1], s.RouterOS.VLANs = []lansim.Record{core, hall}, port, []lansim.Row{vlan}
	s.Run(manager, "init")
	s.Converge()
	s.Run(manager, "reconcile")
	equal(t, "ours", fmt.Sprint(s.UniFi.Carries(2), s.RouterOS.Carries(2), s.UniFi.Offers("Home")), "310 []310 [][hall]")
	equal(t, "the other ports", fmt.Sprint(core["port_overrides"].([]any)[:len(overrides)-2]), others)
	equal(t, "the other members of a row", vlan["tagged"], "ether4,ether5,bridge,ether3")
}
