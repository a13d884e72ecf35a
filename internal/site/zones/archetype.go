package zones

import "slices"

// An Archetype is a kind of zone. Traffic should flow from a lower tier to a higher one.
type Archetype struct {
	Name, Type   string
	TypeID, Tier int
	Isolated     bool
	AccessTo     []string
}

// internetTier is the internet's place among the tiers.
const internetTier = 5

// Archetypes lists them all. The first of each type is that type's default.
var Archetypes = []Archetype{
	{"control", "Management", 0, 0, false, []string{Internet, All}},
	{"service", "Service", 2, 1, false, []string{Internet}},
	{"trusted-client", "Client", 3, 2, false, []string{Internet}},
	{"guest", "Guest", 5, 3, false, []string{Internet}},
	{"iot-cloud", "IoT", 4, 3, false, []string{Internet}},
	{"iot-untrust", "IoT", 4, 3, true, []string{Internet}},
	{"dmz", "DMZ", 6, 4, false, []string{Internet}},
	{"iot-local", "IoT", 4, 6, false, nil},
	{"iot-cams", "IoT", 4, 6, true, nil},
}

// tier is the zone's, if it states one. Overlays and the WAN have none.
func (z Zone) tier() (tier int, stated bool) {
	tier = z.Doc.Int("tier", -1)
	return tier, tier >= 0 && !z.IsType("Overlay", "WAN")
}

func (z Zone) isolated() bool { return z.Doc.Bool("isolated", false) }

func (z Zone) hasArchetype() bool {
	tier, _ := z.tier()
	return slices.ContainsFunc(Archetypes, func(a Archetype) bool { return z.IsType(a.Type) && a.Tier == tier && a.Isolated == z.isolated() })
}
