// Package zones reads zones.json, the site's network zones, as leniently as real files need.
package zones

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"strings"

	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
)

// The files in the config root. The effective one is a generated view, which existing sites' scripts read.
const (
	File          = "zones.json"
	EffectiveFile = "zones.effective.json"
)

// A Zone is one network segment.
type Zone struct {
	Name string
	Doc  *jsondoc.Object
}

// Zones is the file's zones, in its order.
type Zones []Zone

// Read reads the site's zones. A site without the file has none, and found is false.
func Read(root site.Root) (all Zones, found bool, err error) {
	doc, err := jsondoc.Read(root.Path(File))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return Of(doc), err == nil, err
}

// Of lists the zones in a document.
func Of(doc *jsondoc.Object) (all Zones) {
	for _, name := range doc.Keys() {
		if fields := doc.Object(name); fields != nil && !jsondoc.IsComment(name) {
			all = append(all, Zone{name, fields})
		}
	}
	return all
}

// Find returns the zone with a name.
func (all Zones) Find(name string) (Zone, bool) {
	if i := slices.IndexFunc(all, func(z Zone) bool { return z.Name == name }); i >= 0 {
		return all[i], true
	}
	return Zone{}, false
}

// Names lists the zones.
func (all Zones) Names() (names []string) {
	for _, z := range all {
		names = append(names, z.Name)
	}
	return names
}

// VLAN is the zone's tag, or 0 if it is untagged.
func (z Zone) VLAN() int { return z.Doc.Int("vlantag", 0) }

func (z Zone) stateIs(states ...string) bool {
	return slices.Contains(states, strings.ToLower(strings.TrimSpace(z.Doc.String("state"))))
}

// Provisioned reports whether the devices should carry the zone.
func (z Zone) Provisioned() bool { return z.stateIs("active", "mandatory") }

// Live reports whether a module may be in the zone: it is provisioned, or set up by hand.
func (z Zone) Live() bool { return z.Provisioned() || z.stateIs("manual") }

// The words that stand in a zone's lists beside the names of zones.
const (
	Internet = "internet"
	All      = "all"
)

// The fields that list other zones.
const (
	AccessTo    = "access-to"
	PinholeFrom = "pinhole-allowed-from"
)

// Management is the zone of the nodes, and by default of the mothership.
const Management = "mgmt"

// NamesZone reports whether a host's name, such as nas.home.internal, puts it in a zone.
func NamesZone(host, zone string) bool {
	return strings.HasSuffix(strings.ToLower(host), strings.ToLower("."+zone+".internal"))
}

// Subnet is the zone's addresses. It is not valid if the zone has none.
func (z Zone) Subnet() netip.Prefix {
	prefix, _ := netip.ParsePrefix(strings.TrimSpace(z.Doc.String("ip")))
	return prefix.Masked()
}

// Address is the nth of the subnet. The first is the firewall's.
func (z Zone) Address(n int) netip.Addr {
	if !z.Subnet().Addr().Is4() {
		return netip.Addr{}
	}
	bytes := z.Subnet().Addr().As4()
	binary.BigEndian.PutUint32(bytes[:], binary.BigEndian.Uint32(bytes[:])+uint32(n))
	return netip.AddrFrom4(bytes)
}

// DHCP is the first and the last address that the zone hands out.
func (z Zone) DHCP() (first, last netip.Addr) {
	return z.Address(z.Doc.Int("DHCP-start", 50)), z.Address(z.Doc.Int("DHCP-end", 250))
}

// Bridge is the bridge of the nodes, and the interface of the firewall, that carries the zone.
func (z Zone) Bridge() string { return strings.ToLower(cmp.Or(z.Doc.String("bridge"), "lan")) }

// IsType reports whether the zone is of one of the types.
func (z Zone) IsType(types ...string) bool {
	return slices.ContainsFunc(types, func(t string) bool { return strings.EqualFold(t, z.Doc.String("type")) })
}

// Lists reports whether one of the zone's lists holds a name.
func (z Zone) Lists(field, name string) bool { return slices.Contains(z.Doc.Strings(field), name) }

// Reaches reports whether the zone's access-to allows another zone, or the internet.
func (z Zone) Reaches(name string) bool { return z.Lists(AccessTo, name) || z.Lists(AccessTo, All) }

// CanServe reports whether the zone is of a type that uses an environment, and is not the home of one.
func (z Zone) CanServe() bool { return z.IsType("Client", "Guest", "IoT") }

// Environments lists those that the zone names in the later form of the file, which has one field for being a home and for serving.
func (z Zone) Environments() []string { return z.Doc.Names("environment") }

// Serves lists the environments that the zone serves, and names the field that says so.
func (z Zone) Serves() (field string, environments []string) {
	if z.CanServe() && !z.Doc.Has("serves") {
		return "environment", z.Environments()
	}
	return "serves", z.Doc.Names("serves")
}

// SharesManagementLink reports whether another zone is untagged where management is, so that what is put in it would be in management.
func (all Zones) SharesManagementLink(z Zone) bool {
	if z.VLAN() != 0 || z.Name == Management {
		return false
	}
	mgmt, found := all.Find(Management)
	return found && mgmt.VLAN() == 0 && mgmt.Bridge() == z.Bridge()
}

// Containing returns the zone that an address lies in, a live one if there is.
func (all Zones) Containing(address netip.Addr) (zone Zone, found bool) {
	for _, z := range all {
		if z.Subnet().Contains(address) && !zone.Live() {
			zone, found = z, true
		}
	}
	return zone, found
}

// VLANs lists the tags that the devices should carry, in order.
func (all Zones) VLANs() (tags []int) {
	for _, z := range all {
		if z.Provisioned() && z.VLAN() != 0 {
			tags = append(tags, z.VLAN())
		}
	}
	slices.Sort(tags)
	return tags
}

// UsesProxyByDefault reports whether the zone's clients reach a private app that names no zones.
func (z Zone) UsesProxyByDefault() bool {
	return z.Provisioned() && z.IsType("Service") || slices.Contains([]string{"home", "work", Management}, z.Name)
}
