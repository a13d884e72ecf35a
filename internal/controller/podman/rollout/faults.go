package rollout

import (
	"time"

	"mothership/internal/controller/podman/driver"
	"mothership/internal/engine"
	"mothership/internal/workload/store"
)

// recordFaults records the faults of an operator's or an update's apply.
// An apply that succeeds gives what it repaired a fresh start.
func recordFaults(r *store.Record, result engine.Result, now time.Time) {
	stepped := map[string]bool{}
	for _, step := range result.Steps {
		stepped[store.FaultKey(step.Kind, step.Name)] = true
		switch {
		case step.Fault != nil && step.Action != engine.Delete:
			recordFault(r, step, result.RolledBack, now)
		case step.Status == engine.Done && !result.RolledBack:
			r.FaultState(step.Kind, step.Name).MarkUp(now)
		}
	}
	if !result.OK() {
		return
	}
	for key, state := range r.Faults {
		if f := state.Fault; f != nil && (stepped[key] || state.Down || f.Class == engine.Permanent) {
			*state = store.FaultState{History: state.History}
		}
	}
}

func recordFault(r *store.Record, step engine.Step, rolledBack bool, now time.Time) {
	if rolledBack && r.FaultState(step.Kind, step.Name).Down {
		return // the fault of the container that is there matters more
	}
	state := r.Fail(step.Kind, step.Name, step.Fault, step.Problem(), now)
	state.Output = step.Output
	if rolledBack && !step.HasFault(driver.VolumeMissing) {
		state.Fault.Undone = true
		state.MarkUp(now) // the fault was the new spec's, and must not keep the old spec from being healed
		return
	}
	state.Observed = step.Action == engine.Manual
}
