package equipment

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/site/zones"
)

// The kinds of node for wireless.
const (
	KindSSID = "ssid" // an SSID of the UniFi controller, which its access points share
	KindAP   = "ap"   // an access point that is set by hand; its spec is a map of SSIDs
)

// An SSID is the spec of one wireless network. Its passphrase is never part of it.
type SSID struct {
	Zone          string `json:"zone"`
	VLAN          int    `json:"vlan"`
	Security      string `json:"security"`
	Enabled       bool   `json:"enabled"`
	CaptivePortal bool   `json:"captivePortal,omitempty"`
}

// A SharedSSID is the spec of one in the UniFi controller. Points maps the access points that offer it to their addresses.
type SharedSSID struct {
	SSID
	Points map[string]string `json:"points"`
	// ByHand has those that list it and are set by hand. They are neither given it nor deprived of it.
	ByHand map[string]string `json:"byHand,omitempty"`
}

// SSIDOf reads an SSID as it stands in a file.
func SSIDOf(e Entry) SSID {
	return SSID{e.String("zone"), e.Int("vlan", 0), cmp.Or(e.Word("security"), Securities[0]), e.Bool("enabled", true), e.Bool("captivePortal", false)}
}

// WirelessGraph is what the access points should offer.
func (in Inventory) WirelessGraph(all zones.Zones) engine.Graph {
	nodes, _ := in.networks(DesiredFile, all) // Check tells the findings
	return engine.Graph{Name: "access points", Nodes: nodes}
}

// networks takes each SSID's VLAN from its zone, and switches it off while that is not live.
func (in Inventory) networks(path string, all zones.Zones) (nodes []engine.Node, found finding.List) {
	shared, byHand := map[string]SharedSSID{}, map[string]map[string]string{}
	for _, ap := range Entries(in.Desired, AccessPoints) {
		own := map[string]SSID{}
		for _, entry := range Entries(ap.Object, "ssids") {
			field, ssid := AccessPoints+"."+ap.Name+".ssids."+entry.Name, SSIDOf(entry)
			zone, known := all.Find(ssid.Zone)
			ssid.VLAN, ssid.Enabled = zone.VLAN(), ssid.Enabled && zone.Live()
			switch other, seen := shared[entry.Name]; {
			case !known:
				found.Errorf(path, field+".zone", "no zone %q%s", ssid.Zone, finding.Suggest(ssid.Zone, all.Names()))
			case ssid.Enabled && all.SharesManagementLink(zone):
				found.Errorf(path, field+".zone", noVLAN, zone.Name, zones.Management)
			case len(entry.Name) > 32 || entry.Name == "":
				found.Errorf(path, field, "an SSID has 1 to 32 bytes")
			case !slices.Contains(Securities, ssid.Security):
				found.Errorf(path, field+".security", "%q is not one of %s", ssid.Security, strings.Join(Securities, ", "))
			case ap.Vendor() != UniFi:
				if own[entry.Name] = ssid; byHand[entry.Name] == nil {
					byHand[entry.Name] = map[string]string{}
				}
				byHand[entry.Name][ap.Name] = ap.Address()
			case seen && other.SSID != ssid:
				found.Errorf(path, field, "differs from this SSID on another access point, and UniFi has one setting for all")
			case seen:
				other.Points[ap.Name] = ap.Address()
			default:
				shared[entry.Name] = SharedSSID{SSID: ssid, Points: map[string]string{ap.Name: ap.Address()}}
			}
		}
		if ap.Vendor() != UniFi {
			nodes = append(nodes, engine.NewNode(KindAP, ap.Name, own))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		nodes = append(nodes, engine.NewNode(KindSSID, name, SharedSSID{shared[name].SSID, shared[name].Points, byHand[name]}))
	}
	return nodes, found
}
