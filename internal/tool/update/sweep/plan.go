// Package sweep updates every module of the site, each after its providers and side by side where that allows.
package sweep

import (
	"cmp"
	"fmt"
	"time"

	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
)

// A Plan is the order of a sweep, and the modules that it leaves out.
type Plan struct {
	Steps []module.Step
	// Versions holds the deployed version of each step's module. The steps themselves are as their releases make them.
	Versions map[string]string
	// Outside holds the modules that are skipped or cannot be read.
	Outside []runlog.ModuleResult
	// Tested holds the positions in Outside of the modules that are still tested, because their pin has an end.
	Tested   []int
	Warnings []string
}

// NewPlan orders the modules by the dependencies that they will have, so that a new provider is updated first.
// read fetches a release file.
func NewPlan(root site.Root, s site.Site, read func(path string) ([]byte, error)) (Plan, error) {
	modules, unreadable, err := module.List(root)
	if err != nil {
		return Plan{}, err
	}
	pins, err := module.ReadPins(root, modules, time.Now())
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Versions: map[string]string{}}
	stopped := module.StopReasons(root, modules)
	for _, file := range unreadable {
		plan.Outside = append(plan.Outside, runlog.ModuleResult{Module: file.Name, Action: runlog.Failed, Reason: "its file cannot be read: " + file.Err.Error()})
	}
	var active []module.Module
	for _, m := range modules {
		reason := cmp.Or(m.Dormant(), stopped[m.Name])
		if reason == "" && pins.Of(m.Name) != nil {
			reason = pinReason(pins, m.Name)
			plan.Tested = append(plan.Tested, len(plan.Outside))
		}
		if reason != "" {
			plan.Outside = append(plan.Outside, runlog.ModuleResult{Module: m.Name, Action: runlog.Skipped, Reason: reason, Version: m.Version()})
			continue
		}
		plan.Versions[m.Name] = m.Version()
		// A release that cannot be merged is reported when the module's turn comes.
		if upgrade, err := m.Upgrade(root, s, read); err == nil && m.Name != module.ControlPlane {
			m = upgrade.Merged
		}
		active = append(active, m)
	}
	var cycles []string
	plan.Steps, cycles = module.Order(active)
	for _, cycle := range cycles {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("dependency cycle: %s; these modules go last, one at a time", cycle))
	}
	return plan, nil
}

func pinReason(pins module.Pins, name string) string {
	if own := pins.Modules[name]; own != nil {
		return "it is " + own.String()
	}
	return "the site is " + pins.Site.String()
}
