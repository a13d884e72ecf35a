// Package zones reads zones.json, the site's network zones, as leniently as real files need.
package zones

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"mothership/internal/jsondoc"
	"mothership/internal/site"
)

// File is the name of the zones in the config root.
const File = "zones.json"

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
