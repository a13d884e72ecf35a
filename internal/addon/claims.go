package addon

import "mothership/internal/component/observe"

// checkClaims goes by workloads' exact names. A label or a prefix is no claim.
func checkClaims(r Record, owners map[string]claim, view observe.View) error {
	for _, c := range r.Components() {
		if w, _ := view.Find(c.Workload); w.Platform {
			return Conflict.Errorf("workload %q is the platform's own (module %q): no addon can claim it", c.Workload, w.Module)
		}
		if owner, taken := owners[c.Workload]; taken {
			return Conflict.Errorf("workload %q already belongs to addon %q: rename it or remove that addon", c.Workload, owner.addon)
		}
	}
	return nil
}

type claim struct{ addon, component string }

func claims(records []Record) map[string]claim {
	owners := map[string]claim{}
	for _, r := range records {
		for _, c := range r.Components() {
			owners[c.Workload] = claim{r.Key(), c.Name}
		}
	}
	return owners
}
