package firewall

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site/zones"
)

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
	protected := slices.Contains(m.Dependencies(), "identity:accessControl")
	handler := Item{Initial: mark, Refs: map[string]engine.Key{"reverse": nodes[0].Key()}, Fields: Fields{
		"enabled": "1", "ToDomain": m.Host(), "ToPort": port, "HttpTls": secure, "HttpTlsInsecureSkipVerify": secure, "accesslist": "",
		"ForwardAuth": flag(protected),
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
	if protected { // the handler does not wait for this node: a handler that is already open must be closed
		nodes = append(nodes, engine.NewNode(KindSignIn, domain, Item{}))
	}
	if address, ok := proxyAddress(s.Zones); ok { // from inside, the name leads to the proxy directly
		nodes = append(nodes, overrideNode(m.Name, domain, "A", address), serviceNode(Unbound))
	}
	if !public {
		nodes = append(nodes, subnetNodes(s.Zones)...)
	}
	nodes = append(nodes, serviceNode(Caddy), engine.NewNode(KindName, m.Host(), Item{}))
	return nodes, nil
}

// proxyClients lists the subnets that may use a module through the proxy. Unless it says otherwise, the internet may not.
func (s Site) proxyClients(m module.Module) (subnets []string, public bool, err error) {
	names := m.Fields.Strings("proxyAllowedZones")
	if text := m.Fields.String("proxyAllowedZones"); text != "" { // the default would let more in than was meant
		return nil, false, fmt.Errorf("%s: proxyAllowedZones: must be a list, such as [%q]", module.File(m.Name), text)
	}
	for _, z := range s.Zones {
		if routed(z) && (slices.Contains(names, z.Name) || len(names) == 0 && z.UsesProxyByDefault()) {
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

func overrideNode(owner, domain, recordType, address string) engine.Node {
	host, rest, _ := strings.Cut(domain, ".")
	return engine.NewNode(KindOverride, domain, Item{
		Initial: Fields{"description": "TAPPaaS: " + owner},
		Fields:  Fields{"enabled": "1", "hostname": host, "domain": rest, "rr": recordType, "server": address},
	})
}

// NamesRequest is the firewall's share of a module that a proxy at another address serves: its names in the DNS, and no more.
func NamesRequest(owner string, domains []string, address netip.Addr) engine.Request {
	g, recordType := engine.Graph{Name: Owner(owner, ServiceProxy)}, "A"
	if address.Is6() {
		recordType = "AAAA"
	}
	for _, domain := range domains {
		g.Nodes = append(g.Nodes, overrideNode(owner, domain, recordType, address.String()))
	}
	if len(domains) > 0 {
		g.Nodes = append(g.Nodes, serviceNode(Unbound))
	}
	options, _ := json.Marshal(Options{Service: ServiceProxy}) // it is plain data
	return engine.Request{Graph: g, Options: options}
}
