package firewall

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site/zones"
)

// Pinholes are the rules of one module, with the aliases that they use.
type Pinholes struct {
	Rules []Rule
	// Notes tell of the pinholes that the zones do not allow, which have no rule.
	Notes []string

	Site
	m       module.Module
	home    zones.Zone
	aliases map[string]Item
	found   finding.List
	// refused says why not, by how their rules' descriptions would start. Those that are ingress are findings too.
	refused        map[string]string
	refusedIngress finding.List
}

// PinholesOf compiles a module's ingress and egress, and the pinhole.json of the services that it depends on.
func (s Site) PinholesOf(m module.Module) (*Pinholes, error) {
	p := &Pinholes{Site: s, m: m, aliases: map[string]Item{}, refused: map[string]string{}}
	var err error
	if p.home, err = s.ZoneOf(m); err != nil {
		return p, err
	}
	for i, entry := range entriesOf(m, "ingress", &p.found) {
		p.addIngress(fmt.Sprintf("ingress[%d]", i), entry)
	}
	for i, entry := range entriesOf(m, "egress", &p.found) {
		p.addEgress(fmt.Sprintf("egress[%d]", i), entry)
	}
	for _, dependency := range m.Dependencies() {
		p.addDependency(dependency)
	}
	return p, p.found.Err()
}

func (p *Pinholes) addIngress(field string, entry *jsondoc.Object) {
	from := entry.String("from")
	prefix := fmt.Sprintf("tappaas-module:%s:ingress:%s", p.m.GuestName(), from)
	source, peers := p.peer(field+".from", from)
	if err := allOf(peers, func(peer zones.Zone) error { return consent(p.home, peer) }); err != nil {
		p.refusedIngress.Errorf(module.File(p.m.Name), field+".from", "%s", err)
		p.leaveOut(prefix, "from "+from, err)
		return
	}
	rule := Rule{Sequence: ingressBand, Source: source, Destination: p.moduleAlias(p.m)}
	switch {
	case from == zones.Internet:
		rule.On = wan
	case len(peers) == 1 && (peers[0].VLAN() != 0 || peers[0].Provisioned() || peers[0].Name == zones.Management):
		rule.On = linkOf(peers[0])
	}
	p.add(field, prefix, rule, entry, entry.Names("ports"))
}

func egressPrefix(m module.Module) string { return "tappaas-module:" + m.GuestName() + ":egress:" }

func (p *Pinholes) addEgress(field string, entry *jsondoc.Object) {
	to := entry.String("to")
	prefix := egressPrefix(p.m) + to
	destination, peers := p.peer(field+".to", to)
	if err := allOf(peers, func(peer zones.Zone) error { return consent(peer, p.home) }); err != nil {
		p.leaveOut(prefix, "to "+to, err)
		return
	}
	rule := Rule{Sequence: egressBand, On: linkOf(p.home), Source: p.moduleAlias(p.m), Destination: destination}
	if to == zones.Internet {
		rule.Destination, rule.Except = p.alias(InsideAlias, "network", slices.Concat(privateRanges, publicSubnets(p.Zones)), "every private address and zone"), true
	}
	p.add(field, prefix, rule, entry, entry.Names("ports"))
}

func (p *Pinholes) leaveOut(prefix, what string, why error) {
	p.refused[prefix] = why.Error()
	p.Notes = append(p.Notes, fmt.Sprintf("no pinhole %s, since %s", what, why))
}

func (p *Pinholes) addDependency(dependency module.Dependency) {
	for _, name := range p.m.ProviderNames(dependency) {
		provider, installed, _ := module.Find(p.Root, name)
		if !installed || provider.FromStore() {
			continue
		}
		dir, _ := provider.Dir(p.Site.Site)
		path := filepath.Join(dir, "services", dependency.Service(), "pinhole.json")
		prefix := fmt.Sprintf("tappaas-svcdep:%s:%s:%s", p.m.GuestName(), dependency.Service(), provider.GuestName())
		doc, err := jsondoc.Read(path)
		switch zone, unplaced := p.ZoneOf(provider); {
		case errors.Is(err, fs.ErrNotExist) || zone.Name == p.home.Name:
		case err != nil || unplaced != nil:
			p.found.Add(cmp.Or(err, unplaced))
		case consent(zone, p.home) != nil:
			p.leaveOut(prefix, "to "+string(dependency), consent(zone, p.home))
		default:
			rule := Rule{Sequence: ingressBand, On: linkOf(p.home), Source: p.moduleAlias(p.m), Destination: p.moduleAlias(provider)}
			for _, entry := range doc.Objects("ports") {
				p.add(path, prefix, rule, entry, []string{entry.String("port")})
			}
		}
		return
	}
}

// add makes a rule for each port.
func (p *Pinholes) add(field, prefix string, rule Rule, entry *jsondoc.Object, ports []string) {
	protocol, err := protocolOf(entry, "TCP", "UDP", "TCP/UDP", "ICMP")
	if protocol == "ICMP" {
		ports = []string{"any"}
	} else if len(ports) == 0 {
		err = errors.New("lists no ports")
	}
	rule.Protocol, rule.Sequence = protocol, rule.Sequence+slot(p.m.GuestName())
	for _, port := range ports {
		if rule.Port = ""; err == nil && protocol != "ICMP" {
			rule.Port, err = portOf(port)
		}
		identity := strings.TrimSuffix(prefix+":"+port+"/"+protocol, "/TCP")
		if !slices.ContainsFunc(p.Rules, func(other Rule) bool { return Identity(other.Description) == identity }) {
			rule.Description = commented(identity, entry.String("description"))
			p.Rules = append(p.Rules, rule)
		}
	}
	if err != nil {
		p.found.Errorf(module.File(p.m.Name), field, "%s", err)
	}
}

// peer resolves a zone, a module, "internet" or "alias:NAME", and returns the zones that it is known to be in.
func (p *Pinholes) peer(field, name string) (target string, in []zones.Zone) {
	if alias, ok := strings.CutPrefix(name, "alias:"); ok {
		target = p.namedAlias(field, alias)
		for address := range strings.Lines(p.aliases[target].Fields["content"]) {
			in = append(in, p.zonesAt(address)...)
		}
		return target, in
	}
	if zone, known := p.Zones.Find(name); known && routed(zone) {
		return zone.Subnet().String(), []zones.Zone{zone}
	}
	if name == zones.Internet {
		return anywhere, []zones.Zone{internet}
	}
	var zone zones.Zone
	other, installed, err := module.Find(p.Root, name)
	if installed {
		zone, err = p.ZoneOf(other)
	}
	if !installed || err != nil {
		p.found.Errorf(module.File(p.m.Name), field, "%q is not a live zone and no module in one%s", name, finding.Suggest(name, p.Zones.Names()))
		return "", nil
	}
	return p.moduleAlias(other), []zones.Zone{zone}
}

func (p *Pinholes) nodes() (nodes []engine.Node) {
	used := map[string]bool{}
	for _, rule := range p.Rules {
		var needs []string
		for _, name := range []string{rule.Source, rule.Destination} {
			if _, ours := p.aliases[name]; ours {
				needs, used[name] = append(needs, KindAlias+"/"+name), true
			}
		}
		nodes = append(nodes, rule.node(needs...))
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		nodes = append(nodes, aliasNode(name, p.aliases[name]))
	}
	return nodes
}
