package firewall

import (
	"cmp"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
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

// privateAlias stands for every private address, so that "the internet" can be said in one rule.
const privateAlias = "tm_private_ranges"

// A Site is what modules' items are compiled against. Zones is the effective view.
type Site struct {
	Root  site.Root
	Site  site.Site
	Zones zones.Zones
}

var notInAlias = regexp.MustCompile(`[^A-Za-z0-9]`)

func vmName(m module.Module) string { return cmp.Or(m.Fields.String("vmname"), m.Name) }

// AliasOf names the alias that stands for a module.
func AliasOf(m module.Module) string {
	name := notInAlias.ReplaceAllString(vmName(m), "_")
	if len(name) >= 28 {
		name = fmt.Sprintf("%.22s_%.3x", name, sha1.Sum([]byte(vmName(m))))
	}
	return "tm_" + name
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
	Rules   []Rule
	Notes   []string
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
		source, zone := p.peer(field+".from", from)
		rule := Rule{Sequence: ingressBand, Source: source, Destination: p.moduleAlias(m)}
		switch {
		case from == zones.Internet:
			rule.On, zone.Name = wan, from
		case zone.Doc != nil && zone.VLAN() != 0 || zone.Name == zones.Management:
			rule.On = linkOf(zone)
		}
		if zone.Name != "" && !admits(home, zone) {
			p.found.Errorf(module.File(m.Name), field+".from", "zone %q allows no pinhole from %q: add that to its %s", home.Name, zone.Name, zones.PinholeFrom)
		}
		p.add(field, fmt.Sprintf("tappaas-module:%s:ingress:%s", vmName(m), from), rule, entry, entry.Strings("ports"))
	}
	for i, entry := range m.Fields.Objects("egress") {
		field, to := fmt.Sprintf("egress[%d]", i), entry.String("to")
		rule := Rule{Sequence: egressBand, On: linkOf(home), Source: p.moduleAlias(m)}
		if rule.Destination, _ = p.peer(field+".to", to); to == zones.Internet {
			rule.Destination, rule.Except = p.alias(privateAlias, "network", privateRanges, "every private address"), true
		}
		p.add(field, fmt.Sprintf("tappaas-module:%s:egress:%s", vmName(m), to), rule, entry, entry.Strings("ports"))
	}
	for _, dependency := range m.Dependencies() {
		p.addDependency(dependency)
	}
	return p, p.found.Err()
}

// admits reports whether a pinhole may lead from one zone into another.
func admits(into, from zones.Zone) bool {
	return into.Name == from.Name || into.Lists(zones.PinholeFrom, from.Name) || from.Lists(zones.AccessTo, into.Name) || from.Lists(zones.AccessTo, zones.All)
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
		case !admits(zone, p.home):
			p.Notes = append(p.Notes, fmt.Sprintf("warning: no pinhole to %s: zone %q does not list %q under %s", dependency, zone.Name, p.home.Name, zones.PinholeFrom))
		default:
			rule := Rule{Sequence: ingressBand, On: linkOf(p.home), Source: p.moduleAlias(p.m), Destination: p.moduleAlias(provider)}
			for _, entry := range doc.Objects("ports") {
				p.add(path, fmt.Sprintf("tappaas-svcdep:%s:%s:%s", vmName(p.m), dependency.Service(), vmName(provider)), rule, entry, []string{entry.String("port")})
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
	rule.Protocol, rule.Sequence = protocol, rule.Sequence+slot(vmName(p.m))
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
	for part := range strings.SplitSeq(port, "-") {
		if n, err := strconv.ParseUint(part, 10, 16); err != nil || n == 0 || strings.Count(port, "-") > 1 {
			return "", fmt.Errorf("%q is not a port, or a range such as 8000:8010", text)
		}
	}
	return port, nil
}

// peer resolves a zone, a module, "internet" or "alias:NAME", and returns its zone if it has one.
func (p *Pinholes) peer(field, name string) (target string, zone zones.Zone) {
	if alias, ok := strings.CutPrefix(name, "alias:"); ok {
		return p.namedAlias(alias), zone
	}
	if zone, known := p.Zones.Find(name); known && routed(zone) {
		return zone.Subnet().String(), zone
	}
	if name == zones.Internet {
		return anywhere, zone
	}
	other, installed, err := module.Find(p.Root, name)
	if installed {
		zone, err = p.ZoneOf(other)
	}
	if !installed || err != nil {
		p.found.Errorf(module.File(p.m.Name), field, "%q is no live zone and no module in one%s", name, finding.Suggest(name, p.Zones.Names()))
		return "", zones.Zone{}
	}
	return p.moduleAlias(other), zone
}

func (p *Pinholes) alias(name, kind string, content []string, comment string) string {
	p.aliases[name] = aliasItem(name, kind, content, comment)
	return name
}

func aliasItem(name, kind string, content []string, comment string) Item {
	return Item{
		Fields:  Fields{"enabled": "1", "name": name, "type": kind, "content": strings.Join(content, "\n")},
		Initial: Fields{"description": commented("TAPPaaS: alias", comment)},
	}
}

func (s Site) aliasItemOf(m module.Module) Item {
	if zone, err := s.ZoneOf(m); err == nil && strings.EqualFold(m.Fields.String("aliasType"), "network") {
		return aliasItem(AliasOf(m), "network", []string{zone.Subnet().String()}, "module "+m.Name)
	}
	return aliasItem(AliasOf(m), "host", []string{m.Host()}, "module "+m.Name)
}

func (p *Pinholes) moduleAlias(m module.Module) string {
	p.aliases[AliasOf(m)] = p.aliasItemOf(m)
	return AliasOf(m)
}

// namedAlias looks in the module, then in the network module's aliases.json. Any other must exist on the firewall.
func (p *Pinholes) namedAlias(name string) string {
	definition := p.m.Fields.Object("aliases").Object(name)
	if network, installed, _ := module.Find(p.Root, "network"); definition == nil && installed {
		shared, _ := jsondoc.Read(filepath.Join(network.Source(), "aliases.json"))
		definition = shared.Object(name)
	}
	if definition == nil {
		return name
	}
	return p.alias(notInAlias.ReplaceAllString(name, "_"), definition.String("type"), definition.Strings("addresses"), definition.String("description"))
}

func aliasNode(name string, item Item) engine.Node {
	node := engine.NewNode(KindAlias, name, item)
	node.Owner = AliasesOwner
	return node
}

func (p *Pinholes) nodes() (nodes []engine.Node) {
	for _, name := range slices.Sorted(maps.Keys(p.aliases)) {
		nodes = append(nodes, aliasNode(name, p.aliases[name]))
	}
	for _, rule := range p.Rules {
		var needs []string
		for _, name := range []string{rule.Source, rule.Destination} {
			if _, ours := p.aliases[name]; ours {
				needs = append(needs, KindAlias+"/"+name)
			}
		}
		nodes = append(nodes, rule.node(needs...))
	}
	return nodes
}
