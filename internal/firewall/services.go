package firewall

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/finding"
	"mothership/internal/jsondoc"
	"mothership/internal/module"
	"mothership/internal/zones"
)

// EmptyGraph is a module's share of a service once it no longer uses it. Aliases that nothing uses go with it.
func EmptyGraph(m module.Module, service string) engine.Graph {
	name := m.Name
	if service == ServiceRules || service == ServiceDNS { // their descriptions have always had the guest's name
		name = m.GuestName()
	}
	return engine.Graph{Name: Owner(name, service), Owners: []string{AliasesOwner}}
}

// ServiceGraph is a module's share of one service, with notes for the operator.
// Ingress that the zones do not allow stops a first install. Later it is left out, so that a consent that was taken back closes it.
func (s Site) ServiceGraph(m module.Module, service string, first bool) (g engine.Graph, notes []string, err error) {
	g = EmptyGraph(m, service)
	switch service {
	case ServiceRules:
		var p *Pinholes
		if p, err = s.PinholesOf(m); err == nil {
			g.Nodes, notes = p.nodes(), p.Notes
			if first {
				err = p.Refused.Err()
			}
		}
	case ServiceDNS:
		g.Nodes, err = hostNodes(m)
	case ServiceNAT:
		g.Nodes, err = s.natNodes(m)
	case ServiceProxy:
		g.Nodes, err = s.proxyNodes(m)
	}
	return g, notes, err
}

func hostNodes(m module.Module) ([]engine.Node, error) {
	address, err := netip.ParseAddr(m.Fields.String("ip"))
	if err != nil {
		return nil, fmt.Errorf("%s: ip: %q is not the module's fixed address, which %s needs", module.File(m.Name), m.Fields.String("ip"), ServiceDNS)
	}
	host, domain, _ := strings.Cut(m.Host(), ".")
	item := Item{Fields: Fields{"host": host, "domain": domain, "ip": address.String()}, Initial: Fields{"descr": "TAPPaaS: " + m.GuestName()}}
	if mac := m.Fields.String("mac0"); mac != "" {
		item.Fields["hwaddr"] = strings.ToLower(mac)
	}
	return []engine.Node{engine.NewNode(KindHost, m.Host(), item)}, nil
}

func (s Site) natNodes(m module.Module) (nodes []engine.Node, err error) {
	var found finding.List
	var needs []string
	target := m.Fields.String("ip")
	if target == "" && len(m.Fields.Objects("natRules")) > 0 {
		nodes = []engine.Node{aliasNode(AliasOf(m), s.aliasItemOf(m))}
		target, needs = AliasOf(m), []string{nodes[0].ID}
	}
	refused := allOf(s.zonesAt(cmp.Or(m.Fields.String("ip"), m.Host())), func(z zones.Zone) error { return consent(z, internet) })
	for i, entry := range m.Fields.Objects("natRules") {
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

func flag(set bool) string { return map[bool]string{false: "0", true: "1"}[set] }

func (s Site) proxyNodes(m module.Module) (nodes []engine.Node, err error) {
	domain, err := m.Domain(s.Root, s.Site)
	port, badPort := portOf(cmp.Or(m.Fields.String("proxyPort"), "80"))
	clients, public, badZone := s.proxyClients(m)
	if err = errors.Join(err, badPort, badZone); err != nil {
		return nil, err
	}
	mark := Fields{"description": "TAPPaaS: " + m.Name}
	front := Item{Fields: Fields{"enabled": "1", "FromDomain": domain}, Initial: mark}
	if certificates, _ := jsondoc.Read(s.Root.Path("cert-refids.json")); !strings.EqualFold(m.Fields.String("proxyTls"), "http01") {
		if id := certificates.String(cmp.Or(m.Environment(), s.Site.DefaultEnvironment)); id != "" {
			front.Fields["CustomCertificate"] = id
		}
	}
	nodes = []engine.Node{engine.NewNode(KindDomain, domain, front)}
	secure := flag(m.Fields.Bool("proxyUpstreamTls", false))
	handler := Item{Initial: mark, Refs: map[string]engine.Key{"reverse": nodes[0].Key()}, Fields: Fields{
		"enabled": "1", "ToDomain": m.Host(), "ToPort": port, "HttpTls": secure, "HttpTlsInsecureSkipVerify": secure, "accesslist": "",
		"ForwardAuth": flag(slices.Contains(m.Dependencies(), "identity:accessControl")),
	}}
	if m.Fields.Bool("proxyUpstreamHttp1", false) {
		handler.Fields["HttpVersion"] = "http1"
	}
	if m.Fields.Bool("proxyPreserveHost", false) {
		header := engine.NewNode(KindHeader, "Host: "+domain, Item{Initial: mark, Fields: Fields{"HeaderUpDown": "header_up", "HeaderType": "Host", "HeaderValue": domain}})
		nodes, handler.Refs["header"] = append(nodes, header), header.Key()
	}
	if !public {
		list := engine.NewNode(KindAccessList, "tappaas-"+m.Name, Item{Initial: mark, Fields: Fields{
			"accesslistName": "tappaas-" + m.Name, "clientIps": strings.Join(clients, ","), "accesslistInvert": "0", "HttpResponseCode": "403",
		}})
		nodes, handler.Refs["accesslist"] = append(nodes, list), list.Key()
	}
	var needs []string
	for _, node := range nodes {
		needs = append(needs, node.ID)
	}
	nodes = append(nodes, engine.NewNode(KindHandler, domain, handler, needs...))
	if address, ok := proxyAddress(s.Zones); ok { // from inside, the name leads to the proxy directly
		host, rest, _ := strings.Cut(domain, ".")
		nodes = append(nodes, engine.NewNode(KindOverride, domain, Item{Initial: mark, Fields: Fields{"enabled": "1", "hostname": host, "domain": rest, "rr": "A", "server": address}}))
	}
	return nodes, nil
}

// proxyClients lists the subnets that may use a module through the proxy. Unless it says otherwise, the internet may not.
func (s Site) proxyClients(m module.Module) (subnets []string, public bool, err error) {
	names := m.Fields.Strings("proxyAllowedZones")
	if text := m.Fields.String("proxyAllowedZones"); text != "" { // the default would let more in than was meant
		return nil, false, fmt.Errorf("%s: proxyAllowedZones: must be a list, such as [%q]", module.File(m.Name), text)
	}
	for _, z := range s.Zones {
		byDefault := z.Provisioned() && z.IsType("Service") || slices.Contains([]string{"home", "work", zones.Management}, z.Name)
		if routed(z) && (slices.Contains(names, z.Name) || len(names) == 0 && byDefault) {
			subnets = append(subnets, z.Subnet().String())
		}
	}
	for _, name := range names {
		if _, known := s.Zones.Find(name); !known && name != zones.Internet {
			err = fmt.Errorf("%s: proxyAllowedZones: no zone %q%s", module.File(m.Name), name, finding.Suggest(name, s.Zones.Names()))
		}
	}
	if public = slices.Contains(names, zones.Internet); !public && subnets == nil && err == nil {
		err = fmt.Errorf("%s: proxyAllowedZones: no live zone may reach it", module.File(m.Name))
	}
	return subnets, public, err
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
