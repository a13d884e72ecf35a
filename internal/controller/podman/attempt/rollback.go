package attempt

import (
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/workload/history"
)

// Back is the goal of a rollback on purpose.
func Back(t *driver.Topology, choice history.Choice) (Goal, error) {
	way, err := t.Journal.WayBack(choice)
	if err != nil {
		return Goal{}, err
	}
	goal := Goal{Graph: way.Generation.Graph, Generation: way.Generation, Options: rollout.Options{Unguarded: true}}
	if len(way.Places) == 0 {
		// The data stays, so a path must not lose it, and the passwords must be those that open it.
		goal.Options.Unguarded = false
		goal.Graph, err = driver.WithTodaysSecrets(goal.Graph)
		return goal, err
	}
	goal.Load = &history.Load{Copy: way.Data.ID, Into: map[string]string{}}
	for _, place := range way.Places {
		goal.Load.Into[place.Source] = place.Source
	}
	goal.Options.Refill = sources(way.Places)
	return goal, nil
}
