package podman

import (
	"strings"
	"testing"

	"mothership/internal/proxy"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
	"mothership/tests/harness"
)

// recordRoute gives a module's only container a route as an apply does, but without Caddy.
func (f *fixture) recordRoute(module, name string) {
	root := site.Root{Dir: f.Path("config")}
	file, label := topology.RecordFile(root, name), `.graph.labels["route:`+name+`"] = ({port: 8080, host: "wiki.example.org"} | tojson)`
	f.Write(strings.TrimPrefix(file, f.Path("")), f.Run("jq", label, file).Stdout)
	route := proxy.Route{Route: topology.Route{Port: 8080, Host: "wiki.example.org"}, Owner: name, Module: module, Container: name}
	harness.Must(f.T, proxy.Table{Routes: map[string]proxy.Route{route.Host: route}}.Save(root))
}

func TestRequestsForAPausedDependantWaitWhileItsProvidersDataMayGoBack(t *testing.T) {
	s := newShopModule(t)
	s.publishModule("front", "1", `"dependsOn": ["shop", "podman:topology"]`, app("front", ""))
	s.says(0, "update-tappaas refresh")
	s.says(0, "module-manager add front")
	s.recordRoute("front", s.own("@-front"))
	s.says(0, "container-manager restart @-front") // this opens its gate
	s.says(0, "container-manager pause @-front")
	gate, root := proxy.Gate{Topology: s.own("@-front"), Container: s.own("@-front")}, site.Root{Dir: s.Path("config")}
	if !gate.HasAddress(root) {
		t.Fatal("its gate is not open")
	}
	s.release(2, "deleted")
	s.ship(2, "update.sh", `cp "$WORK/config/.state/proxy/gates/@-front/@-front/visitors" "$WORK/seen"; exit 1`)
	s.says(0, "update-tappaas refresh")
	s.says(2, "module-manager update shop", "(config and data)")
	if seen := s.Read("seen"); seen != proxy.Held {
		t.Errorf("during the trial, its visitors were sent to %s", seen)
	}
	if !gate.HasAddress(root) {
		t.Error("its requests still wait")
	}
	s.says(0, "mothership proxy list", "wiki.example.org front private down") // this site has no Caddy
}
