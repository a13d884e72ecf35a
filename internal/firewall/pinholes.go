package firewall

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/finding"
	"mothership/internal/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/zones"
)

// A Site is what modules' items are compiled against. Zones is the effective view.
type Site struct {
	Root  site.Root
	Site  site.Site
	Zones zones.Zones
}

// ZoneOf is the zone that a module lives in.
func (s Site) ZoneOf(m module.Module) (zones.Zone, error) {
	name := cmp.Or(m.Fields.String("zone0"), zones.Management)
	if z, _ := s.Zones.Find(name); z.Live() {
		return z, nil
	}
	return zones.Zone{}, fmt.Errorf("%s: zone0: there is no live zone %q in %s", module.File(m.Name), name, zones.File)
}

// Pinholes are the rules of one module, with the aliases that they use.
type Pinholes struct {
	Rules []Rule
	Notes []string
	// Refused lists the ingress that the zones do not allow. Like any such pinhole, it has a note and no rule.
	Refused finding.List
	aliases map[string]Item

	Site
	m     module.Module
	home  zones.Zone
	found finding.List
}

// PinholesOf compiles a module's ingress and egress, and the pinhole.json of the services that it depends on.
func (s Site) PinholesOf(m module.Module) (*Pinholes, error) {
	home, err := s.ZoneOf(m)
	if err != nil {
		return nil, err
	}
	p := &Pinholes{Site: s, m: m, home: home, aliases: map[string]Item{}}
	for i, entry := range m.Fields.Objects("ingress") {
		field, from := fmt.Sprintf("ingress[%d]", i), entry.String("from")
		source, peers := p.peer(field+".from", from)
		if err := allOf(peers, func(peer zones.Zone) error { return consent(home, peer) }); err != nil {
			p.Refused.Errorf(module.File(m.Name), field+".from", "%s", err)
			p.leaveOut("from "+from, err)
			continue
		}
		rule := Rule{Sequence: ingressBand, Source: source, Destination: p.moduleAlias(m)}
		switch {
		case from == zones.Internet:
			rule.On = wan
		case len(peers) == 1 && (peers[0].VLAN() != 0 || peers[0].Provisioned() || peers[0].Name == zones.Management):
			rule.On = linkOf(peers[0])
		}
		p.add(field, fmt.Sprintf("tappaas-module:%s:ingress:%s", m.GuestName(), from), rule, entry, entry.Strings("ports"))
	}
	for i, entry := range m.Fields.Objects("egress") {
		field, to := fmt.Sprintf("egress[%d]", i), entry.String("to")
		destination, peers := p.peer(field+".to", to)
		if err := allOf(peers, func(peer zones.Zone) error { return consent(peer, home) }); err != nil {
			p.leaveOut("to "+to, err)
			continue
		}
		rule := Rule{Sequence: egressBand, On: linkOf(home), Source: p.moduleAlias(m), Destination: destination}
		if to == zones.Internet {
			rule.Destination, rule.Except = p.alias(InsideAlias, "network", slices.Concat(privateRanges, publicSubnets(s.Zones)), "every private address and zone"), true
		}
		p.add(field, fmt.Sprintf("tappaas-module:%s:egress:%s", m.GuestName(), to), rule, entry, entry.Strings("ports"))
	}
	for _, dependency := range m.Dependencies() {
		p.addDependency(dependency)
	}
	return p, p.found.Err()
}

func allOf(peers []zones.Zone, check func(zones.Zone) error) (err error) {
	for _, peer := range peers {
		err = cmp.Or(err, check(peer))
	}
	return err
}

func (p *Pinholes) leaveOut(what string, why error) {
	p.Notes = append(p.Notes, fmt.Sprintf("warning: no pinhole %s, since %s", what, why))
}

func (p *Pinholes) addDependency(dependency module.Dependency) {
	for _, name := range p.m.ProviderNames(dependency) {
		provider, installed, _ := module.Find(p.Root, name)
		if !installed {
			continue
		}
		dir, _ := provider.Dir(p.Site.Site)
		path := filepath.Join(dir, "services", dependency.Service(), "pinhole.json")
		doc, err := jsondoc.Read(path)
		switch zone, unplaced := p.ZoneOf(provider); {
		case errors.Is(err, fs.ErrNotExist) || zone.Name == p.home.Name:
		case err != nil || unplaced != nil:
			p.found.Add(cmp.Or(err, unplaced))
		case consent(zone, p.home) != nil:
			p.leaveOut("to "+string(dependency), consent(zone, p.home))
		default:
			rule := Rule{Sequence: ingressBand, On: linkOf(p.home), Source: p.moduleAlias(p.m), Destination: p.moduleAlias(provider)}
			for _, entry := range doc.Objects("ports") {
				p.add(path, fmt.Sprintf("tappaas-svcdep:%s:%s:%s", p.m.GuestName(), dependency.Service(), provider.GuestName()), rule, entry, []string{entry.String("port")})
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

func protocolOf(entry *jsondoc.Object, known ...string) (string, error) {
	protocol := strings.ToUpper(cmp.Or(entry.String("protocol"), "TCP"))
	if !slices.Contains(known, protocol) {
		return protocol, fmt.Errorf("the protocol %q is not one of %s", entry.String("protocol"), strings.Join(known, ", "))
	}
	return protocol, nil
}

// portOf reads a port or a range, and gives it as OPNsense writes it.
func portOf(text string) (string, error) {
	port := strings.Replace(strings.TrimSpace(text), ":", "-", 1)
	least := uint64(1)
	for part := range strings.SplitSeq(port, "-") {
		n, err := strconv.ParseUint(part, 10, 16)
		if err != nil || n < least || strings.Count(port, "-") > 1 {
			return "", fmt.Errorf("%q is not a port, or a range such as 8000:8010", text)
		}
		least = n
	}
	return port, nil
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
		p.found.Errorf(module.File(p.m.Name), field, "%q is no live zone and no module in one%s", name, finding.Suggest(name, p.Zones.Names()))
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
