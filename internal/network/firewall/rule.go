package firewall

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site/zones"
)

// The bands of sequence numbers. Modules' pinholes come before the zones' blocks, which would otherwise shadow them.
const (
	proxyBand   = 990
	ingressBand = 10000
	egressBand  = 20000
	zoneBand    = 30000
)

const anywhere = "any"

// A Rule is a filter rule. The first that matches a packet on its way in decides; without one, the packet is dropped.
type Rule struct {
	Description string
	Sequence    int
	Block       bool
	On          *Link // nil is every interface
	// Source and Destination are "any", an alias, or networks with commas. Except turns the destination around.
	Source, Destination string
	Except              bool
	Protocol, Port      string
}

// Blocks reports whether the fields of a rule make it drop packets.
func Blocks(rule Fields) bool { return rule["action"] == "block" || rule["action"] == "reject" }

// PassesAnywhere reports whether the fields of a rule let packets through to any address.
func PassesAnywhere(rule Fields) bool { return !Blocks(rule) && rule["destination_net"] == anywhere }

func (r Rule) node(needs ...string) engine.Node {
	action := "pass"
	if r.Block {
		action = "block"
	}
	item := Item{On: r.On, Initial: Fields{"description": r.Description}, Fields: Fields{
		"enabled": "1", "sequence": strconv.Itoa(r.Sequence), "action": action,
		"quick": "1", "direction": "in", "ipprotocol": "inet", "interface": "", "interfacenot": "0", "protocol": cmp.Or(r.Protocol, anywhere),
		"source_net": r.Source, "source_not": "0", "source_port": "", "gateway": "",
		"destination_net": r.Destination, "destination_not": flag(r.Except), "destination_port": r.Port,
	}}
	return engine.NewNode(KindRule, Identity(r.Description), item, needs...)
}

// An End is one side of a connection: an address, and the aliases that stand for it.
type End struct {
	Address netip.Addr
	Aliases []string
}

func (e End) isIn(target string) bool {
	if target == InsideAlias && e.Address.IsPrivate() {
		return true
	}
	return target == anywhere || slices.Contains(e.Aliases, target) || slices.ContainsFunc(strings.Split(target, ","), func(network string) bool {
		prefix, err := netip.ParsePrefix(network)
		return err == nil && prefix.Contains(e.Address) || network == e.Address.String()
	})
}

// A Packet is the first of a connection. Port 0 stands for any port, and is matched only by a rule for all.
type Packet struct {
	Zone     string // where it comes in; "" is the WAN
	From, To End
	Protocol string
	Port     int
}

func (r Rule) matches(p Packet) bool {
	low, high := zones.Span(r.Port)
	return (r.On == nil || r.On.Zone == p.Zone) && p.From.isIn(r.Source) && p.To.isIn(r.Destination) != r.Except &&
		(r.Protocol == "" || strings.Contains(r.Protocol, p.Protocol)) && (r.Port == "" || low <= p.Port && p.Port <= high)
}

// Decide returns the rule that decides a packet, if any does.
func Decide(rules []Rule, p Packet) (rule Rule, found bool) {
	for _, r := range rules {
		if r.matches(p) && (!found || r.Sequence < rule.Sequence) {
			rule, found = r, true
		}
	}
	return rule, found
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
