package watch

import (
	"fmt"
	"slices"
	"strings"

	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/site/notice"
	"mothership/internal/workload/topology"
)

// defaultThreshold is the number of failures in a row at which the owner is told, where no faultPolicy says otherwise.
const defaultThreshold = 3

// dueNotices returns at most one notice of failures and one of recoveries, and marks them in the record as sent.
// A permanent fault is told at once, since nothing will try again.
func dueNotices(r *store.Record) (notices []notice.Notice) {
	specs, _ := store.Specs(r.Graph) // the pass has reported a graph that cannot be read
	var failing, recovered strings.Builder
	for _, node := range r.Graph.Nodes {
		state := r.FaultState(node.Kind, node.Name)
		fault := state.Fault
		if fault == nil || fault.Recovered {
			if state.Mailed {
				state.Mailed = false
				fmt.Fprintf(&recovered, "%s is well again.\n", node.Name)
			}
			continue
		}
		thresholds := []int{defaultThreshold}
		if spec := specs[node.Name]; node.Kind == topology.KindContainer && spec != nil && spec.NoticeAt != nil {
			thresholds = spec.NoticeAt
		}
		now := "It is being restarted, with pauses of up to a minute."
		crossed := slices.ContainsFunc(thresholds, func(n int) bool { return state.Reported < n && n <= fault.Count })
		if fault.Class == engine.Permanent {
			now, crossed = "It is down, and is not tried again by itself.", state.Down && state.Reported < fault.Count
		}
		if crossed {
			state.Reported, state.Mailed = fault.Count, true
			fmt.Fprintf(&failing, "%s: %s: %s (%d failures in a row)\n  Now:  %s\n\n", node.Name, fault.Reason, fault.Message, fault.Count, now)
		}
	}
	if failing.Len() > 0 {
		body := failing.String() + "Next: container-manager status " + r.Name + "\n"
		notices = append(notices, notice.Notice{Headline: "topology " + r.Name + " FAILED", Body: body, Urgent: true})
	}
	if recovered.Len() > 0 {
		notices = append(notices, notice.Notice{Headline: "topology " + r.Name + " recovered", Body: recovered.String()})
	}
	return notices
}
