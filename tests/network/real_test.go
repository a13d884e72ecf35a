package network

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mothership/internal/jsondoc"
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
