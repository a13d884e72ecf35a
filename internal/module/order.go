package module

import (
	"cmp"
	"slices"
	"strings"

	"mothership/internal/engine/dag"
)

// foundationOrder is fixed, since these modules depend on each other in circles.
var foundationOrder = []string{"cluster", ControlPlane, "templates", "network", "firewall", "backup", "identity", "logging"}

// A Step is a module's place in an update.
type Step struct {
	Module Module
	// Providers are the earlier steps that it depends on.
	Providers []int
	// After adds, to those, the steps that it only waits for.
	After []int
}

// Order arranges modules for an update, and describes the dependency cycles among them.
// Foundation modules go first, one at a time. The others follow their providers, alphabetically where there is
// a choice. Modules in a cycle, and those that wait for them, go last and one at a time.
func Order(modules []Module) (steps []Step, cycles []string) {
	modules = slices.Clone(modules)
	slices.SortFunc(modules, func(a, b Module) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.Name, b.Name)) })
	providers := Providers(modules)
	needs := slices.Clone(providers)
	for i, m := range modules {
		if m.rank() < len(foundationOrder) {
			needs[i] = nil
		}
	}
	order, loops := dag.Order(needs)
	for _, loop := range loops {
		cycles = append(cycles, dag.Describe(loop, func(i int) string { return modules[i].Name }))
	}

	position := make(map[int]int, len(order))
	gate, leading, tangled := -1, true, false // gate is the last step that runs alone
	for at, i := range order {
		step := Step{Module: modules[i]}
		for _, provider := range providers[i] {
			if earlier, ok := position[provider]; ok {
				step.Providers = append(step.Providers, earlier)
			}
		}
		if step.After = slices.Clone(step.Providers); gate >= 0 {
			step.After = append(step.After, gate)
		}
		if !tangled && len(loops) > 0 && i == loops[0][0] {
			tangled = true
			for earlier := gate + 1; earlier < at; earlier++ {
				step.After = append(step.After, earlier)
			}
		}
		if leading = leading && modules[i].IsFoundation(); leading || tangled {
			gate = at
		}
		position[i], steps = at, append(steps, step)
	}
	return steps, cycles
}

// IsFoundation reports whether the module is part of the platform.
func (m Module) IsFoundation() bool { return m.rank() <= len(foundationOrder) }

func (m Module) rank() int {
	if i := slices.Index(foundationOrder, m.Name); i >= 0 {
		return i
	}
	if strings.EqualFold(field(m.Fields, "tier"), "foundation") {
		return len(foundationOrder)
	}
	return len(foundationOrder) + 1
}

// Dependants lists the modules that cannot do without the named one. Archived ones count if asked for: it may hold their data.
func Dependants(modules []Module, name string, archived bool) (names []string) {
	modules = slices.DeleteFunc(slices.Clone(modules), func(m Module) bool { return !archived && m.Archived() && m.Name != name })
	for i, providers := range Providers(modules) {
		if slices.ContainsFunc(providers, func(provider int) bool { return modules[provider].Name == name }) {
			names = append(names, modules[i].Name)
		}
	}
	return names
}

// Providers lists, for each module, the positions of the others among modules that it depends on.
func Providers(modules []Module) [][]int {
	index := make(map[string]int, len(modules))
	for i, m := range modules {
		index[m.Name] = i
	}
	providers := make([][]int, len(modules))
	for i, m := range modules {
		for _, dependency := range m.DependsOn() {
			for _, name := range m.ProviderNames(dependency) {
				if provider, ok := index[name]; ok {
					if provider != i && !slices.Contains(providers[i], provider) {
						providers[i] = append(providers[i], provider)
					}
					break
				}
			}
		}
	}
	return providers
}
