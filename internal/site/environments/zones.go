package environments

import (
	"errors"
	"fmt"
	"slices"

	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
	"mothership/internal/site/zones"
)

// ZoneOf returns the zone of an environment: the one that it names, or in the later form the one that names it and does not just serve it.
func (r References) ZoneOf(doc *jsondoc.Object) string {
	if name := doc.Object("network").String("zone"); name != "" {
		return name
	}
	for _, z := range r.Zones {
		if !z.CanServe() && slices.Contains(z.Environments(), doc.String("name")) {
			return z.Name
		}
	}
	return ""
}

// EffectiveZones returns a copy of a zones file with what each zone serves worked out: a client or guest zone reaches
// its environment's zone, and an IoT zone allows pinholes from it.
func EffectiveZones(root site.Root, path string, doc *jsondoc.Object) (effective *jsondoc.Object, found finding.List) {
	effective = doc.Clone()
	r := References{Zones: zones.Of(effective)}
	for _, z := range r.Zones {
		field, served := z.Serves()
		for _, environment := range served {
			if err := r.serve(root, z, environment); err != nil {
				found.Errorf(path, z.Name+"."+field, "%s", err)
			}
		}
	}
	return effective, found
}

func (r References) serve(root site.Root, z zones.Zone, environment string) error {
	if !z.CanServe() {
		return errors.New("only a Client, Guest or IoT zone serves an environment")
	}
	doc, err := Read(root, environment)
	if err != nil {
		return err
	}
	target, list := r.ZoneOf(doc), zones.AccessTo
	if _, known := r.Zones.Find(target); !known {
		return fmt.Errorf("the zone of environment %q, %q, is not in this file", environment, target)
	}
	if z.IsType("IoT") {
		list = zones.PinholeFrom
	}
	if !z.Lists(list, target) {
		z.Doc.Set(list, append(z.Doc.Array(list), target))
	}
	return nil
}
