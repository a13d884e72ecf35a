package driver

import (
	"strings"

	"mothership/internal/network/firewall"
)

// A collection is where OPNsense keeps one kind of item.
type collection struct {
	controller, model, path string // CONTROLLER/get holds the items under model, at path
	verb, key               string // CONTROLLER/set_VERB takes one under key
	description             string // the field that says whose it is
	subsystem               string // what has to be reloaded
	// name is an item's name as a node, if that is not its description. same lists the fields by which
	// one of ours is still the same thing under another name, as after a zone is renamed.
	name func(d *driver, f firewall.Fields) string
	same []string
	// needs says what makes the API available, where not every firewall has it.
	needs string
}

func joined(first, second string) func(*driver, firewall.Fields) string {
	return func(_ *driver, f firewall.Fields) string { return f[first] + "." + f[second] }
}

func field(name string) func(*driver, firewall.Fields) string {
	return func(_ *driver, f firewall.Fields) string { return f[name] }
}

const caddyPlugin = "the plugin os-caddy"

var collections = map[string]collection{
	firewall.KindVLAN: {
		controller: "interfaces/vlan_settings", model: "vlan", path: "vlan", verb: "item", key: "vlan", description: "descr", subsystem: "vlans", same: []string{"tag"},
	},
	firewall.KindRule: {
		controller: "firewall/filter", model: "filter", path: "rules.rule", verb: "rule", key: "rule", description: "description", subsystem: "filter",
		same: []string{"interface", "action", "source_net", "destination_net", "destination_port", "protocol"},
	},
	firewall.KindAlias: {
		controller: "firewall/alias", model: "alias", path: "aliases.alias", verb: "item", key: "alias", description: "description", subsystem: "aliases", name: field("name"),
	},
	firewall.KindNAT: {
		controller: "firewall/d_nat", model: "DNat", path: "rule", verb: "rule", key: "rule", description: "descr", subsystem: "filter", needs: "OPNsense 26.1",
		name: func(_ *driver, f firewall.Fields) string {
			return f["interface"] + ":" + f["destination.port"] + "/" + strings.ToLower(f["protocol"])
		},
	},
	firewall.KindRange: {
		controller: "dnsmasq/settings", model: "dnsmasq", path: "dhcp_ranges", verb: "range", key: "range", description: "description", subsystem: "dnsmasq", same: []string{"interface"},
	},
	firewall.KindHost: {
		controller: "dnsmasq/settings", model: "dnsmasq", path: "hosts", verb: "host", key: "host", description: "descr", subsystem: "dnsmasq", name: joined("host", "domain"),
	},
	firewall.KindOverride: {
		controller: "unbound/settings", model: "unbound", path: "hosts.host", verb: "host_override", key: "host", description: "description", subsystem: "unbound",
		name: joined("hostname", "domain"),
	},
	firewall.KindForward: {
		controller: "unbound/settings", model: "unbound", path: "dots.dot", verb: "forward", key: "dot", description: "description", subsystem: "unbound",
	},
	firewall.KindDomain: {
		controller: "caddy/reverse_proxy", model: "caddy", path: "reverseproxy.reverse", verb: "reverse_proxy", key: "reverse", description: "description", subsystem: "caddy",
		needs: caddyPlugin, name: field("FromDomain"),
	},
	firewall.KindHandler: {
		controller: "caddy/reverse_proxy", model: "caddy", path: "reverseproxy.handle", verb: "handle", key: "handle", description: "description", subsystem: "caddy",
		needs: caddyPlugin, name: func(d *driver, f firewall.Fields) string {
			return d.items[firewall.KindDomain][f["reverse"]]["FromDomain"] + f["HandlePath"]
		},
	},
	firewall.KindHeader: {
		controller: "caddy/reverse_proxy", model: "caddy", path: "reverseproxy.header", verb: "header", key: "header", description: "description", subsystem: "caddy",
		needs: caddyPlugin, name: func(_ *driver, f firewall.Fields) string { return f["HeaderType"] + ": " + f["HeaderValue"] },
	},
	firewall.KindAccessList: {
		controller: "caddy/reverse_proxy", model: "caddy", path: "reverseproxy.accesslist", verb: "access_list", key: "accesslist", description: "description", subsystem: "caddy",
		needs: caddyPlugin, name: field("accesslistName"),
	},
}

// A subsystem is what saved items take effect in. They are reloaded in this order: a filter's reload skips aliases.
type subsystem struct {
	name, reload string
	// isService has its status asked afterwards, since a service's reload says "ok" whether or not it started.
	isService bool
}

var (
	vlansSubsystem       = subsystem{"vlans", "interfaces/vlan_settings/reconfigure", false}
	assignmentsSubsystem = subsystem{"assignments", "interfaces/assignment/reconfigure", false}
)

var subsystems = []subsystem{
	vlansSubsystem,
	assignmentsSubsystem,
	{"aliases", "firewall/alias/reconfigure", false},
	{"filter", "firewall/filter/apply", false},
	{firewall.Dnsmasq, "dnsmasq/service/reconfigure", true},
	{firewall.Unbound, "unbound/service/reconfigure", true},
	{firewall.Caddy, "caddy/service/reconfigure", true},
}
