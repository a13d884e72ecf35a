package heal

import (
	"slices"
	"time"

	"mothership/internal/engine"
	"mothership/internal/workload/store"
)

// schedule marks what has stayed up long enough as recovered, and returns when the next pass is due, or zero.
func schedule(r *store.Record, steps []engine.Step, observed time.Time, settle time.Duration) (next time.Time) {
	due := func(at time.Time) {
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	for _, state := range r.Faults {
		if at, pending := state.RecoversAt(settle); pending && at.After(observed) {
			due(at)
		} else if pending {
			state.Fault.Recovered, state.Output = true, nil
		}
		// An overdue retry is blocked by a dependency, so wake up when that dependency is due.
		if at, ever := state.RetryAt(); ever && at.After(observed) {
			due(at)
		}
	}
	if slices.ContainsFunc(steps, func(s engine.Step) bool { return s.Action == engine.Delete && s.Status == engine.Failed }) {
		due(time.Now().Add(time.Minute))
	}
	return next
}
