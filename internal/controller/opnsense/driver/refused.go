package driver

import (
	"maps"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/network/firewall"
)

// withRefusals says why a module's rule is deleted, and adds a step for each port forward, and each rule of the mothership's,
// that the zones do not allow. Those are left to a person, since they may be their own way in.
func (d *driver) withRefusals(steps []engine.Step, applied bool) []engine.Step {
	byHand := func(kind string, refused firewall.Refusals, wayOut string) {
		for _, id := range slices.Sorted(maps.Keys(d.items[kind])) {
			name := firewall.Identity(d.items[kind][id][collections[kind].description])
			if why := refused.Of(kind, name); why != "" {
				step := engine.NewStep(engine.Key{Kind: kind, Name: name}, engine.Manual, engine.Describe(engine.Harmless, "%s%s", why, wayOut))
				if applied {
					step.Status = engine.Blocked
				}
				steps = append(steps, step)
			}
		}
	}
	if d.graph.Name == firewall.ZonesOwner {
		byHand(firewall.KindNAT, d.options.Refused, ", or take this port forward out of the module's natRules and update the module")
		byHand(firewall.KindRule, d.options.Spared, ", or take this pinhole out of the mothership's module and update that")
	}
	return steps
}
