package runner

import (
	"context"
	"fmt"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// A Rollout is one graph on its way to being the recorded graph.
type Rollout interface {
	// Check pulls what is missing, and returns the steps that would fail, with what is deferred. It stops nothing.
	Check(ctx context.Context) engine.Result
	// Changes reports whether the graph is another than the recorded graph, or takes something over.
	Changes() bool
	// IsIdle reports whether the recorded graph runs, and the plan has no step.
	IsIdle() bool
	// MakesContainers reports whether a step starts a new container.
	MakesContainers() bool
	// Moves maps each new volume that is to get the data of another to that one. It follows Check.
	Moves() map[string]string
	// Pin gives an attempt the graph with its images and secrets fixed, and the volumes that do not exist yet. It follows Check.
	Pin(ctx context.Context, a *history.Attempt) error
	// Run reaches the graph, and records it. If that fails, the previous containers are put back and the previous graph stands.
	Run(ctx context.Context) (engine.Result, error)
}

// Refusals says why the steps of a preview that need a person would keep it from being applied, or returns "".
func Refusals(preview engine.Result) string {
	var refusals []string
	for _, step := range preview.Steps {
		if step.Action == engine.Manual {
			refusals = append(refusals, step.Name+": "+strings.Join(step.Reasons, "; "))
		}
	}
	return strings.Join(refusals, "; ")
}

// PausedNote tells that a topology is paused.
func PausedNote(name string) string {
	return fmt.Sprintf("%s is paused: nothing heals it, or starts it after a reboot, until 'mothership container resume %[1]s'", name)
}

// Options steer a rollout.
type Options struct {
	topology.Options
	Adopt bool
	// Images says which images the containers get.
	Images Images
	// SettleNew makes new containers settle too, and SettleAll every container that is started.
	SettleNew, SettleAll bool
	// Unguarded is for a graph that has been checked for data that it leaves behind, or that ran before.
	Unguarded bool
	// Refill lists volumes that get their data from a copy.
	Refill []string
	// Back is for the way back from a failure, which runs no job, and goes on without the proxy. Requests wait until that has the routes.
	Back bool
	// LeaveDown does not start the previous containers after a failure, since their data has to come back first.
	LeaveDown bool
}

// Images is a rule for a tag that has moved.
type Images int

// The rules.
const (
	AsTagged  Images = iota // take what each tag means on this host
	Following               // pull and take moved tags where a module's update does
	Kept                    // keep each container's image, as long as its name is the same
)
