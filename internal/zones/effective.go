package zones

import (
	"fmt"

	"mothership/internal/finding"
	"mothership/internal/jsondoc"
	"mothership/internal/site"
)

// EffectiveFile is the generated view that existing sites' scripts read.
const EffectiveFile = "zones.effective.json"

// Effective returns a copy of a zones file with each `serves` worked out: a client or guest zone reaches
// its environment's zone, and an IoT zone allows pinholes from it.
func Effective(root site.Root, path string, doc *jsondoc.Object) (effective *jsondoc.Object, found finding.List) {
	effective = doc.Clone()
	all := Of(effective)
	for _, z := range all {
		environment := z.Doc.String("serves")
		if environment == "" {
			continue
		}
		target, err := zoneOf(root, environment, all)
		field := AccessTo
		switch {
		case err != nil:
			found.Errorf(path, z.Name+".serves", "%s", err)
			continue
		case z.IsType("IoT"):
			field = PinholeFrom
		case !z.IsType("Client", "Guest"):
			found.Errorf(path, z.Name+".serves", "only a Client, Guest or IoT zone serves an environment")
			continue
		}
		if !z.Lists(field, target) {
			z.Doc.Set(field, append(z.Doc.Array(field), target))
		}
	}
	return effective, found
}

func zoneOf(root site.Root, environment string, all Zones) (string, error) {
	if err := site.CheckName("environment", environment); err != nil {
		return "", err
	}
	doc, err := jsondoc.Read(root.Path("environments", environment+".json"))
	if err != nil {
		return "", fmt.Errorf("environment %q cannot be read: %w", environment, err)
	}
	name := doc.Object("network").String("zone")
	if _, known := all.Find(name); !known {
		return "", fmt.Errorf("the zone of environment %q, %q, is not in this file", environment, name)
	}
	return name, nil
}
