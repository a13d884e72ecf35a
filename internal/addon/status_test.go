package addon

import (
	"fmt"
	"testing"

	"mothership/internal/component/observe"
)

func TestAConditionSaysWhyAWorkloadIsNotReady(t *testing.T) {
	fault := func(reason, message string) *observe.Fault {
		return &observe.Fault{Incident: observe.Incident{Reason: reason, Message: message}}
	}
	for want, w := range map[string]observe.Workload{
		"degraded: waits for volume shop-data":   {Topology: "shop", State: observe.Blocked, WaitsFor: []string{"volume shop-data"}},
		"stopped: exited, and healing is paused": {Topology: "shop", State: "exited", Paused: true},
		"degraded: unhealthy: no answer":         {State: observe.Unhealthy, Fault: fault("unhealthy", "unhealthy: no answer")},
		"degraded: crash: status 7":              {State: observe.Running, Fault: fault("crash", "status 7")},
		"stopped: exited":                        {State: "exited"},
	} {
		c := conditionOf(w)
		if got := fmt.Sprintf("%s: %s", c.Word(), *c.Reason); got != want {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}
