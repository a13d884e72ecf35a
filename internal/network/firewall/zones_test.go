package firewall

import (
	"fmt"
	"net/netip"
	"testing"

	"pgregory.net/rapid"

	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site/zones"
	"mothership/tests/seeded"
)

func TestTheRulesAllowExactlyWhatAccessToAllows(t *testing.T) {
	names := []string{"dmz", "a", "b", "c", "d", "e"}
	seeded.Check(t, func(t *rapid.T) {
		doc := jsondoc.New()
		for i, name := range names {
			access := rapid.SliceOfN(rapid.SampledFrom([]any{"dmz", "a", "b", "c", "d", "e", "internet", "internet", "all"}), 0, 4).Draw(t, "access")
			subnet := rapid.SampledFrom([]string{"10.%d.0.0/24", "172.2%d.0.0/16", "192.168.%d.0/24", "100.7%d.0.0/16"}).Draw(t, "subnet")
			state := rapid.SampledFrom([]string{"Active", "Active", "Mandatory", "Manual", "Inactive"}).Draw(t, "state")
			doc.Set(name, jsondoc.New("state", state, "vlantag", fmt.Sprint(100+i), "ip", fmt.Sprintf(subnet, i), "access-to", access))
		}
		all := zones.Of(doc)
		rules, port := ZoneRules(all), rapid.SampledFrom([]int{22, 80, 443}).Draw(t, "port")
		for _, from := range all {
			passes := func(to netip.Addr) bool {
				rule, found := Decide(rules, Packet{Zone: from.Name, From: End{Address: from.Address(9)}, To: End{Address: to}, Protocol: "TCP", Port: port})
				return found && !rule.Block
			}
			allows := func(name string) bool {
				return from.Provisioned() && (from.Lists("access-to", name) || from.Lists("access-to", "all"))
			}
			if passes(netip.MustParseAddr("198.51.100.7")) != allows("internet") || passes(from.Address(1)) != from.Provisioned() {
				t.Fatalf("from %s to the internet or its gateway", from.Name)
			}
			for _, to := range all {
				if to.Name != from.Name && to.Live() && passes(to.Address(9)) != allows(to.Name) {
					t.Fatalf("from %s to %s", from.Name, to.Name)
				}
			}
		}
	})
}

func TestALongNameGivesAnAliasThatFits(t *testing.T) {
	if got := AliasOf(module.Module{Name: "a-module-with-a-very-long-name"}); len(got) > 31 || got[:25] != "tm_a_module_with_a_very__" {
		t.Error(got)
	}
}

func TestTheGraphGrowsNoFasterThanTheZones(t *testing.T) {
	doc := jsondoc.New()
	for n := range 200 {
		doc.Set(fmt.Sprint("z", n), jsondoc.New("state", "Active", "vlantag", n+1, "ip", fmt.Sprintf("10.1.%d.0/24", n)))
	}
	g, _ := ZoneGraph(zones.Of(doc))
	edges := 0
	for _, node := range g.Nodes {
		edges += len(node.Needs)
	}
	if edges > 2*len(g.Nodes) {
		t.Errorf("%d nodes have %d edges", len(g.Nodes), edges)
	}
}
