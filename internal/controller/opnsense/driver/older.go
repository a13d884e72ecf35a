package driver

import (
	"slices"
	"strconv"
	"strings"

	"mothership/internal/network/firewall"
)

// claimOlder recognises the items that TAPPaaS made without the marks that say whose they are. It returns a VLAN's zone, or "".
func (d *driver) claimOlder(o *object) (zone string) {
	fields := d.items[o.Kind][o.State]
	description := fields[collections[o.Kind].description]
	switch o.Kind {
	case firewall.KindVLAN: // described by its zone's name or description
		tag, _ := strconv.Atoi(fields["tag"])
		if known := d.options.Described[tag]; description != "" && slices.Contains(known[:], description) {
			o.Owner = firewall.ZonesOwner
			return known[0]
		}
	case firewall.KindHost: // described by its own name
		if description == o.Name {
			o.Owner = firewall.Owner(fields["host"], firewall.ServiceDNS)
		}
	case firewall.KindAlias: // a module's alias: ours to use, not to remove
		if strings.HasPrefix(o.Name, "tm_") && strings.HasSuffix(fields["content"], ".internal") {
			o.Owner, o.Keep = firewall.AliasesOwner, true
		}
	}
	return ""
}
