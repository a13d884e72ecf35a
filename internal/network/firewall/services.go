package firewall

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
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
				err = p.refusedIngress.Err()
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

// entriesOf reads a module's list of objects. Anything else would read as an empty list, and close all that was open.
func entriesOf(m module.Module, field string, found *finding.List) []*jsondoc.Object {
	entries, list := m.Fields.Objects(field), m.Fields.Array(field)
	if m.Fields.Get(field) != nil && (list == nil || len(entries) < len(list)) {
		found.Errorf(module.File(m.Name), field, "must be a list of entries, as in [{…}, {…}]")
	}
	return entries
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
	return []engine.Node{engine.NewNode(KindHost, m.Host(), item), serviceNode(Dnsmasq), engine.NewNode(KindName, m.Host(), Item{})}, nil
}

// Uses reports whether a module depends on one of the firewall's services, which older modules call firewall:NAME.
func Uses(m module.Module, service string) bool {
	return slices.ContainsFunc(m.Dependencies(), func(d module.Dependency) bool {
		return slices.Contains(m.ProviderNames(d), "network") && "network:"+d.Service() == service
	})
}
