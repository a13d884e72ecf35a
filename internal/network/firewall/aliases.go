package firewall

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
)

// InsideAlias stands for every private address and every zone, so that "the internet" can be said in one rule.
const InsideAlias = "tm_private_ranges"

var notInAlias = regexp.MustCompile(`[^A-Za-z0-9]`)

// AliasOf names the alias that stands for a module.
func AliasOf(m module.Module) string {
	name := notInAlias.ReplaceAllString(m.GuestName(), "_")
	if len(name) >= 28 {
		name = fmt.Sprintf("%.21s_%.3x", name, sha1.Sum([]byte(m.GuestName()))) // OPNsense takes 31 characters
	}
	return "tm_" + name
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
func (p *Pinholes) namedAlias(field, name string) string {
	definition := p.m.Fields.Object("aliases").Object(name)
	if network, installed, _ := module.Find(p.Root, "network"); definition == nil && installed {
		shared, err := jsondoc.Read(filepath.Join(network.Source(), "aliases.json"))
		if !errors.Is(err, fs.ErrNotExist) { // else its addresses would escape the zones' consent
			p.found.Add(err)
		}
		definition = shared.Object(name)
	}
	if definition == nil {
		return name
	}
	for _, other := range p.modules() {
		theirs := other.Fields.Object("aliases").Object(name)
		if theirs != nil && other.Name != p.m.Name && !other.Archived() && !slices.Equal(theirs.Strings("addresses"), definition.Strings("addresses")) {
			p.found.Errorf(module.File(p.m.Name), field, "module %q has an alias %q with other addresses, and the firewall has one for both: rename one of them",
				other.Name, name)
		}
	}
	return p.alias(notInAlias.ReplaceAllString(name, "_"), definition.String("type"), definition.Strings("addresses"), definition.String("description"))
}

func aliasNode(name string, item Item) engine.Node {
	node := engine.NewNode(KindAlias, name, item)
	node.Owner = AliasesOwner
	return node
}
