package network

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/network"
	"mothership/internal/network/firewall"
	"mothership/internal/site/zones"
)

// outside is an address on the internet, from a range that is kept for examples.
var outside = netip.MustParseAddr("203.0.113.1")

// An end is a zone, module or address. The internet is in no zone.
type end struct {
	firewall.End
	zone zones.Zone
}

func resolve(s firewall.Site, modules []module.Module, name string) (e end, err error) {
	var known bool
	if e.zone, known = s.Zones.Find(name); known {
		e.Address = e.zone.Address(2)
		return e, nil
	}
	if i := slices.IndexFunc(modules, func(m module.Module) bool { return m.Name == name }); i >= 0 {
		e.zone, err = s.ZoneOf(modules[i])
		e.Address, _ = netip.ParseAddr(modules[i].Fields.String("ip"))
		e.Address, e.Aliases = cmp.Or(e.Address, e.zone.Address(2)), []string{firewall.AliasOf(modules[i])}
		return e, err
	}
	if e.Address, err = netip.ParseAddr(name); name == zones.Internet {
		e.Address = outside
	} else if err != nil {
		return e, fmt.Errorf("%q is no zone, module or address%s", name, finding.Suggest(name, append(s.Zones.Names(), zones.Internet)))
	}
	e.zone, _ = s.Zones.Containing(e.Address)
	for _, m := range modules {
		if m.Fields.String("ip") == name {
			e.Aliases = append(e.Aliases, firewall.AliasOf(m))
		}
	}
	return e, nil
}

type verdict struct {
	Passes bool   `json:"passes"`
	Rule   string `json:"rule,omitempty"`
	Why    string `json:"why"`
}

func (v verdict) Text(w io.Writer) {
	fmt.Fprintf(w, "%s: %s\n", map[bool]string{true: "passes", false: "blocked"}[v.Passes], v.Why)
}

func explain(_ context.Context, call *cli.Call) error {
	s, err := network.ZonesAt(call.Env.Config, zonesPath(call))
	if err != nil {
		return err
	}
	modules, unreadable, err := module.List(s.Root)
	for _, m := range unreadable {
		call.Env.Log.Warnf("module %s and its rules are left out: %s", m.Name, m.Err)
	}
	modules = slices.DeleteFunc(modules, module.Module.Archived) // their rules and forwards are gone
	from, badFrom := resolve(s, modules, call.Arg(0))
	to, badTo := resolve(s, modules, call.Arg(1))
	if err = cmp.Or(err, badFrom, badTo); err != nil {
		return err
	}
	packet := firewall.Packet{Zone: from.zone.Name, From: from.End, To: to.End}
	if to.zone.Live() && !to.zone.IsType("WAN") {
		packet.To.Aliases = append(packet.To.Aliases, firewall.InsideAlias)
	}
	port, protocol, _ := strings.Cut(call.Arg(2), "/")
	packet.Protocol = strings.ToUpper(cmp.Or(protocol, "tcp"))
	if packet.Port, err = strconv.Atoi(cmp.Or(port, "0")); err != nil || packet.Port < 0 || packet.Port > 65535 || packet.Protocol != "TCP" && packet.Protocol != "UDP" {
		return cli.Usagef("%q is not a port such as 443 or 53/udp", call.Arg(2))
	}
	rules := firewall.ZoneRules(s.Zones)
	for _, m := range modules {
		if !firewall.Uses(m, firewall.ServiceRules) {
			continue
		}
		if pinholes, err := s.PinholesOf(m); err != nil {
			call.Env.Log.Warnf("the rules of %s are left out: %s", m.Name, err)
		} else {
			rules = append(rules, pinholes.Rules...)
		}
	}
	v := decide(rules, packet, from.zone, to.zone)
	if forward := s.ForwardTo(modules, packet); !v.Passes && forward != "" {
		v = verdict{true, forward, fmt.Sprintf("by the port forward %q", forward)}
	}
	return call.Print(v)
}

func decide(rules []firewall.Rule, packet firewall.Packet, from, to zones.Zone) verdict {
	for _, z := range []zones.Zone{from, to} {
		if z.Doc != nil && !z.Live() {
			return verdict{Why: fmt.Sprintf("zone %s is %s", z.Name, z.Doc.String("state"))}
		}
	}
	switch rule, found := firewall.Decide(rules, packet); {
	case from.Name == to.Name && (to.Name != "" || packet.From.Address.IsPrivate() == packet.To.Address.IsPrivate()):
		return verdict{Passes: true, Why: "both are on one side of the firewall, which never sees it"}
	case found:
		return verdict{!rule.Block, rule.Description, fmt.Sprintf("by the rule %q, at sequence %d", rule.Description, rule.Sequence)}
	case from.Doc != nil && !from.Provisioned():
		return verdict{Passes: from.Reaches(cmp.Or(to.Name, zones.Internet)), Why: fmt.Sprintf("by the %s of zone %s; but that is Manual, so the rules that were made for it by hand decide", zones.AccessTo, from.Name)}
	}
	return verdict{Why: "no rule allows it, so the firewall drops it"}
}
