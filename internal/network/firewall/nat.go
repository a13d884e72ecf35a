package firewall

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/module"
)

func (s Site) natNodes(m module.Module) (nodes []engine.Node, err error) {
	var found finding.List
	var needs []string
	target, entries := m.Fields.String("ip"), entriesOf(m, "natRules", &found)
	if target == "" && len(entries) > 0 {
		nodes = []engine.Node{aliasNode(AliasOf(m), s.aliasItemOf(m))}
		target, needs = AliasOf(m), []string{nodes[0].ID}
	}
	refused := s.forwardConsent(m)
	for i, entry := range entries {
		protocol, err := protocolOf(entry, "TCP", "UDP", "TCP/UDP")
		outside, badOutside := portOf(entry.String("externalPort"))
		inside, badInside := portOf(cmp.Or(entry.String("internalPort"), outside))
		if err = cmp.Or(err, badOutside, badInside, refused); err != nil {
			found.Errorf(module.File(m.Name), fmt.Sprintf("natRules[%d]", i), "%s", err)
		}
		inside, _, _ = strings.Cut(inside, "-") // a range is given by where it starts
		name := fmt.Sprintf("wan:%s/%s", outside, strings.ToLower(protocol))
		nodes = append(nodes, engine.NewNode(KindNAT, name, Item{
			On: wan, Initial: Fields{"sequence": fmt.Sprint(ingressBand + slot(m.Name)), "descr": commented("TAPPaaS: "+m.Name+" "+name, entry.String("description"))},
			Fields: Fields{
				"disabled": "0", "ipprotocol": "inet", "protocol": strings.ToLower(protocol), "destination.network": "wanip", "destination.port": outside,
				"target": target, "local-port": inside, "pass": "pass",
			},
		}, needs...))
	}
	return nodes, found.Err()
}

// ForwardTo names the port forward that takes a packet from the internet to its module, or is "".
func (s Site) ForwardTo(modules []module.Module, p Packet) string {
	for _, m := range modules {
		if p.Zone != "" || !slices.Contains(p.To.Aliases, AliasOf(m)) || !Uses(m, ServiceNAT) {
			continue
		}
		nodes, _ := s.natNodes(m)
		for _, node := range nodes {
			var item Item
			if node.Kind == KindNAT && node.Decode(&item) == nil &&
				(Rule{Source: anywhere, Destination: anywhere, Protocol: strings.ToUpper(item.Fields["protocol"]), Port: item.Fields["destination.port"]}).matches(p) {
				return node.Name
			}
		}
	}
	return ""
}
