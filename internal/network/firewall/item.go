// Package firewall compiles zones and modules into nodes for opnsense-controller, and says what the rules among them let through.
//
// Items are known by their descriptions, which are those that TAPPaaS writes, so an existing firewall is taken over as it is.
package firewall

import (
	"crypto/sha256"
	"encoding/binary"
	"regexp"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/site/zones"
)

// The kinds of node.
const (
	KindVLAN       = "vlan"
	KindAllVLANs   = "all-vlans"  // stands for every VLAN, and has no item
	KindAssignment = "assignment" // a VLAN is an interface
	KindAddress    = "address"    // that interface is up, with the zone's gateway address
	KindListen     = "listen"     // DHCP is served on it
	KindRange      = "range"
	KindHost       = "host"
	KindRule       = "rule"
	KindAlias      = "alias"
	KindNAT        = "nat"
	KindOverride   = "override"
	KindDomain     = "domain"
	KindHandler    = "handler"
	KindHeader     = "header"
	KindAccessList = "access-list"
	KindSignIn     = "sign-in"  // Caddy sends visitors to Authentik; one setting serves every handler
	KindForward    = "forward"  // Unbound asks Dnsmasq for the names in a zone
	KindService    = "service"  // the firewall's service of that name runs
	KindName       = "name"     // the firewall can resolve a module's name
	KindSubnet     = "subnet"   // a Manual zone has the subnet of its interface
	KindConfined   = "confined" // nobody else's rule lets a zone reach everything
)

// The services of the firewall that items take effect in.
const (
	Dnsmasq = "dnsmasq"
	Unbound = "unbound"
	Caddy   = "caddy"
)

// The owners that are no module's service.
const (
	ZonesOwner   = "firewall"
	AliasesOwner = "(aliases)"
)

// The services that modules get from the firewall.
const (
	ServiceRules = "network:rules"
	ServiceProxy = "network:proxy"
	ServiceDNS   = "network:dns"
	ServiceNAT   = "network:nat"
)

// Owner is the owner of what one service made for one module.
func Owner(module, service string) string { return module + " " + service }

// Fields are an item's, by OPNsense's own names. A nested one has a dot.
type Fields = map[string]string

// An Item is the spec of every kind of node. Only the fields that it names are compared and written.
type Item struct {
	Fields Fields `json:"fields,omitempty"`
	// Initial fields are written when it is made, and left alone afterwards.
	Initial Fields `json:"initial,omitempty"`
	// On fills the field "interface", or for a VLAN its parent.
	On *Link `json:"on,omitempty"`
	// Refs fill fields with the ids of other nodes' items.
	Refs map[string]engine.Key `json:"refs,omitempty"`
}

// A Link is an interface of the firewall: the one called Bridge, or a VLAN on that.
type Link struct {
	Zone   string `json:"zone,omitempty"`
	Bridge string `json:"bridge"`
	Tag    int    `json:"tag,omitempty"`
}

func linkOf(z zones.Zone) *Link { return &Link{z.Name, z.Bridge(), z.VLAN()} }

var wan = &Link{Bridge: "wan"}

// Options go with the graph of the zones.
type Options struct {
	// Service is the module's service that the graph is for, or "" for the zones.
	Service string `json:"service,omitempty"`
	// Known lists the zones that there are or were.
	Known []string `json:"known,omitempty"`
	// Untouched lists the zones whose state is Manual.
	Untouched []string `json:"untouched,omitempty"`
	// Described maps each zone's VLAN to its name and description, either of which marks a VLAN that TAPPaaS made.
	Described map[int][2]string `json:"described,omitempty"`
	// Refused are the modules' items that a zone no longer allows.
	Refused Refusals `json:"refused,omitempty"`
	// Spared are such rules as stay open all the same. Among them are always the mothership's own, which may be the way to it or from it.
	Spared Refusals `json:"spared,omitempty"`
}

// slot spreads owners over a band of sequence numbers, a hundred each.
func slot(name string) int {
	digest := sha256.Sum256([]byte(name))
	return 100 * int(binary.BigEndian.Uint64(digest[:8])%100)
}

// Identity is a description without the comment that may follow it.
func Identity(description string) string {
	identity, _, _ := strings.Cut(description, " | ")
	return strings.TrimSpace(identity)
}

// commented adds a comment to an identity, within what a description holds.
func commented(identity, comment string) string {
	text := strings.TrimSuffix(identity+" | "+strings.Join(strings.Fields(comment), " "), " | ")
	return strings.ToValidUTF8(text[:min(len(text), 255)], "")
}

var (
	zoneRule   = regexp.MustCompile(`^Zone (\S+) (?:-> \S+|block (?:rfc1918-(?:10|172|192)|other-zones))$`)
	moduleRule = regexp.MustCompile(`^tappaas-(?:module|svcdep):([^:]+):`)
	moduleItem = regexp.MustCompile(`^TAPPaaS: (\S+)`)
	zoneItem   = regexp.MustCompile(`^(?:Zone (\S+)|(\S+) DHCP)$`)
)

// OwnerOf reads whose an item is from its description, and for one of the zones' which zone it is for. A foreign one has no owner.
func OwnerOf(kind, description string) (owner, zone string) {
	identity := Identity(description)
	service := map[string]string{KindHost: ServiceDNS, KindNAT: ServiceNAT}[kind]
	switch kind {
	case KindRule:
		if match := zoneRule.FindStringSubmatch(identity); match != nil {
			return ZonesOwner, match[1]
		}
		if match := moduleRule.FindStringSubmatch(identity); match != nil {
			return Owner(match[1], ServiceRules), ""
		}
		return "", ""
	case KindVLAN, KindRange, KindForward:
		if match := zoneItem.FindStringSubmatch(identity); match != nil {
			return ZonesOwner, match[1] + match[2]
		}
		return "", ""
	case KindOverride, KindDomain, KindHandler, KindHeader, KindAccessList:
		service = ServiceProxy
	}
	switch match := moduleItem.FindStringSubmatch(identity); {
	case match == nil:
		return "", ""
	case kind == KindAlias:
		return AliasesOwner, ""
	default:
		return Owner(match[1], service), ""
	}
}

// flag is a boolean as OPNsense writes it.
func flag(set bool) string {
	if set {
		return "1"
	}
	return "0"
}
