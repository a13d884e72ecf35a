package driver

import (
	"maps"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/firewall"
)

// withRefusals says why a module's rule is deleted, and adds a step for each port forward that the zones do not allow.
// That is left to a person, since it may be their own way in.
func (d *driver) withRefusals(steps []engine.Step, applied bool) []engine.Step {
	for i, step := range steps {
		if why := d.options.Refused.Of(step.Kind, step.Name); why != "" {
			steps[i].Reasons = []string{why + ", or it is closed"}
		}
	}
	forwards := d.items[firewall.KindNAT]
	for _, id := range slices.Sorted(maps.Keys(forwards)) {
		name := firewall.Identity(forwards[id]["descr"])
		if why := d.options.Refused.Of(firewall.KindNAT, name); why != "" {
			step := engine.Step{ID: firewall.KindNAT + "/" + name, Kind: firewall.KindNAT, Name: name, Action: engine.Manual}
			step.Reasons = []string{why + ", or take this port forward out of the module's natRules and update the module"}
			if applied {
				step.Status = engine.Blocked
			}
			steps = append(steps, step)
		}
	}
	return steps
}
