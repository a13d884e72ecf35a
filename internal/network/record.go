package network

import (
	"net/netip"
	"slices"

	"mothership/internal/files"
	"mothership/internal/network/equipment"
	"mothership/internal/site"
	"mothership/internal/site/zones"
)

const recordFile = "network.json"

// A record lists the segments that have been applied. It is how a VLAN is still known as ours after its zone is deleted or given another tag.
type record struct {
	Segments []segment `json:"segments"`
}

type segment struct {
	Zone   string       `json:"zone"`
	Tag    int          `json:"tag"`
	Subnet netip.Prefix `json:"subnet"`
	// Bridge is that of the nodes which carried its VLAN, if one did.
	Bridge string `json:"bridge,omitempty"`
}

func segmentOf(z zones.Zone) segment {
	s := segment{Zone: z.Name, Tag: z.VLAN(), Subnet: z.Subnet()}
	if s.Tag != 0 && !z.IsType("WAN") {
		s.Bridge = z.Bridge()
	}
	return s
}

// isStill reports whether a zone is this segment, under whatever name.
func (s segment) isStill(z zones.Zone) bool {
	return z.Live() && z.VLAN() == s.Tag && z.Subnet() == s.Subnet && (s.Bridge == "" || s.Bridge == z.Bridge())
}

func readRecord(root site.Root) (r record, err error) {
	_, err = files.ReadJSON(root.State(recordFile), &r)
	return r, err
}

// Record notes the provisioned zones before they are applied. Once every plane agrees, it also forgets the earlier ones.
func (n *Network) Record(agreed bool) error {
	var r record
	if !agreed {
		r.Segments = slices.Clone(n.record.Segments)
	}
	for _, z := range n.Zones {
		if s := segmentOf(z); z.Provisioned() && !slices.Contains(r.Segments, s) {
			r.Segments = append(r.Segments, s)
		}
	}
	return files.WriteJSON(n.Root.State(recordFile), r, files.Public)
}

// dropped lists the VLANs that no link should carry: those of zones that are switched off, deleted or retagged.
func (n *Network) dropped() (tags []int) {
	for _, z := range n.Zones {
		tags = append(tags, z.VLAN())
	}
	for _, s := range n.record.Segments {
		tags = append(tags, s.Tag)
	}
	live := equipment.ZoneNames(n.Zones)
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(tags, func(tag int) bool { return tag == 0 || live[tag] != "" }))))
}
