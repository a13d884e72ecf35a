package driver

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"

	"mothership/internal/controller/opnsense/api"
	"mothership/internal/engine"
	"mothership/internal/network/firewall"
)

// Dnsmasq knows the names NAME.ZONE.internal, and on a new firewall it is Unbound that clients ask. So Unbound has to forward each zone's domain.

const (
	noDNS     = "0"     // as Dnsmasq's port, it answers no question
	usualPort = "53053" // OPNsense's own choice for a Dnsmasq behind Unbound
)

// resolver is what Observe saw of the way from a client's question to Dnsmasq.
type resolver struct {
	dnsmasqPort    string
	unboundEnabled bool
	// served marks the domains in which Dnsmasq has names. forwarded marks those that Unbound forwards, and byOthers those whose forward is not ours.
	served, forwarded, byOthers map[string]bool
}

func (d *driver) readResolver(dnsmasq, unbound api.Model) {
	r := resolver{
		dnsmasqPort: cmp.Or(dnsmasq.Field("port"), "53"), unboundEnabled: unbound.Section("general").Field("enabled") == "1",
		served: map[string]bool{}, forwarded: map[string]bool{}, byOthers: map[string]bool{},
	}
	for _, kind := range []string{firewall.KindRange, firewall.KindHost} {
		for _, item := range d.items[kind] {
			r.served[strings.ToLower(item["domain"])] = true
		}
	}
	for key, item := range d.specs {
		if key.Kind == firewall.KindRange || key.Kind == firewall.KindHost {
			r.served[strings.ToLower(item.Fields["domain"])] = true
		}
	}
	for _, forward := range d.items[firewall.KindForward] {
		server, _ := netip.ParseAddr(forward["server"])
		if forward["enabled"] != "1" || server.IsLoopback() && forward["port"] == usualPort && r.dnsmasqPort == noDNS {
			continue
		}
		domain := strings.ToLower(strings.TrimSuffix(forward["domain"], "."))
		owner, _ := d.markOf(firewall.KindForward, forward)
		r.forwarded[domain] = true
		r.byOthers[domain] = r.byOthers[domain] || owner == ""
	}
	d.resolver = r
}

// port is the one on which Dnsmasq answers, once the plan is applied.
func (r resolver) port() string {
	if r.dnsmasqPort == noDNS {
		return usualPort
	}
	return r.dnsmasqPort
}

// covers reports whether a zone's domain, or the domain above it, is among some.
func covers(domains map[string]bool, domain string) bool {
	_, parent, _ := strings.Cut(domain, ".")
	return domains[domain] || domains[parent]
}

// unchecked says why a forward can neither be checked nor made, or is "".
func (d *driver) unchecked() string {
	switch {
	case d.items[firewall.KindForward] == nil:
		return "the key may not read Unbound's settings"
	case !d.resolver.unboundEnabled:
		return "Unbound is switched off"
	}
	return ""
}

// diffForward leaves a domain alone that the owner forwards, to whatever server.
func (d *driver) diffForward(node engine.Node, item firewall.Item, live *object) engine.Diff {
	r, domain := d.resolver, strings.ToLower(item.Fields["domain"])
	switch {
	case r.dnsmasqPort == "53": // clients ask Dnsmasq itself
		return engine.Diff{}
	case live != nil:
	case !r.served[domain] || covers(r.byOthers, domain):
		return engine.Diff{}
	case d.unchecked() != "":
		return engine.Diff{Warnings: []string{fmt.Sprintf("cannot check that the names in %s resolve: %s", domain, d.unchecked())}}
	}
	diff := d.diffItem(node, item, live)
	if r.dnsmasqPort == noDNS {
		diff.Action = cmp.Or(diff.Action, engine.Update)
		diff.Changes = append(diff.Changes, engine.Set(engine.Harmless, "Dnsmasq's port", noDNS, usualPort))
	}
	return diff
}

func (d *driver) forward(ctx context.Context, w work, item firewall.Item) error {
	if d.resolver.dnsmasqPort == noDNS {
		if err := d.setDnsmasq(ctx, "port", usualPort); err != nil {
			return err
		}
		d.resolver.dnsmasqPort = usualPort
	}
	return d.write(ctx, w, item)
}

// diffName only warns, since the name may come from a server that the firewall does not show. The forward is a step of the zones' plan.
func (d *driver) diffName(name string) engine.Diff {
	r := d.resolver
	_, domain, _ := strings.Cut(strings.ToLower(name), ".")
	overridden := d.ids[engine.Key{Kind: firewall.KindOverride, Name: name}] != ""
	var remedy string
	switch {
	case overridden || covers(r.byOthers, domain):
	case !r.served[domain]:
		remedy = "give Dnsmasq's DHCP range for that zone the domain " + domain + ", and run 'mothership network reconcile --apply'"
	case r.dnsmasqPort != "53" && d.unchecked() == "" && !covers(r.forwarded, domain):
		remedy = "run 'mothership network reconcile --apply'"
	}
	if remedy == "" {
		return engine.Diff{}
	}
	return engine.Diff{Warnings: []string{fmt.Sprintf("the firewall cannot resolve %s: %s", name, remedy)}}
}
