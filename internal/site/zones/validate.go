package zones

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site/schema"
)

var (
	zonesSchema = schema.Named("zones")
	validName   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,62}$`)
)

// Validate checks a zones file on its own.
func Validate(path string, doc *jsondoc.Object) finding.List {
	found, all := zonesSchema.Check(path, doc), Of(doc)
	byName, tags, ids := map[string]Zone{}, map[int]string{}, map[string]string{}
	subnets := make([]netip.Prefix, len(all)) // of the live zones
	for i, z := range all {
		if byName[z.Name] = z; z.Live() {
			subnets[i] = z.Subnet()
		}
	}
	for i, z := range all {
		if !validName.MatchString(z.Name) || z.Name == Internet || z.Name == All {
			found.Errorf(path, z.Name, "cannot be the name of a zone: use letters, digits, '-' and '_', and not %q or %q", Internet, All)
		}
		if tag := z.VLAN(); tag > maxTag {
			found.Errorf(path, z.Name+".vlantag", "must be from 1 to %d, or 0 for untagged", maxTag)
		} else if other := tags[tag]; tag != 0 && other != "" {
			found.Errorf(path, z.Name+".vlantag", "%d is also the VLAN of %q", tag, other)
		}
		id := fmt.Sprint(z.Doc.Int("typeId", -1), " ", z.Doc.Int("subId", -1))
		if other := ids[id]; other != "" && z.Doc.Has("subId") {
			found.Errorf(path, z.Name+".subId", "%q has the same typeId and subId", other)
		}
		tags[z.VLAN()], ids[id] = z.Name, z.Name
		z.checkAddresses(path, &found)
		if other := slices.IndexFunc(subnets[:i], subnets[i].Overlaps); other >= 0 {
			found.Errorf(path, z.Name+".ip", "overlaps %s of %q, so no rule could distinguish them", subnets[other], all[other].Name)
		}
		if z.Provisioned() && !z.IsType("WAN") && all.SharesManagementLink(z) {
			found.Errorf(path, z.Name+".vlantag", "is 0 or missing, so it would take the untagged network of %q: give it a VLAN, or make it Manual", Management)
		}
		for _, field := range []string{AccessTo, PinholeFrom} {
			for _, name := range z.Doc.Strings(field) {
				if _, known := byName[name]; !known && name != Internet && name != All {
					found.Errorf(path, z.Name+"."+field, "no zone %q%s", name, finding.Suggest(name, append(all.Names(), Internet)))
				}
			}
		}
		z.checkTiers(path, byName, &found)
	}
	if !byName[Management].Live() {
		found.Errorf(path, Management, "must exist, and be Active, Mandatory or Manual: it is the way to the nodes")
	}
	return found
}

func (z Zone) checkAddresses(path string, found *finding.List) {
	subnet := z.Subnet()
	if !subnet.Addr().Is4() {
		if z.Provisioned() && !z.IsType("WAN") || z.Doc.String("ip") != "" && !subnet.IsValid() {
			found.Errorf(path, z.Name+".ip", "%q is not an IPv4 subnet such as 10.2.10.0/24", z.Doc.String("ip"))
		}
		return
	}
	if first, last := z.DHCP(); z.Provisioned() && (!subnet.Contains(last) || last.Less(first) || !z.Address(1).Less(first)) {
		found.Errorf(path, z.Name+".DHCP-start", "DHCP from %s to %s does not fit in %s after its gateway", first, last, subnet)
	}
}

func (z Zone) checkTiers(path string, byName map[string]Zone, found *finding.List) {
	tier, stated := z.tier()
	if stated && !z.hasArchetype() {
		found.Warnf(path, z.Name+".tier", "no archetype has this type, tier and isolation")
	}
	if z.Name == Management {
		return
	}
	for _, name := range z.Doc.Strings(AccessTo) {
		switch theirs, known := byName[name].tier(); {
		case name == All:
			found.Warnf(path, z.Name+"."+AccessTo, "%q opens every zone, and is meant for %s alone", All, Management)
		case byName[name].isolated():
			found.Warnf(path, z.Name+"."+AccessTo, "%q is isolated: use a module's pinhole in its place", name)
		case stated && name == Internet && tier > internetTier:
			found.Warnf(path, z.Name+"."+AccessTo, "a zone of tier %d should not reach the internet", tier)
		case stated && known && theirs < tier:
			found.Warnf(path, z.Name+"."+AccessTo, "%q is of a lower tier (%d) than this zone (%d)", name, theirs, tier)
		}
	}
}
