package attempt

import (
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
)

// Back is the goal of a rollback on purpose.
func Back(t *runner.Topology, choice history.Choice) (Goal, error) {
	way, err := t.Journal.WayBack(choice)
	if err != nil {
		return Goal{}, err
	}
	goal := Goal{Graph: way.Generation.Graph, Generation: way.Generation, Options: runner.Options{Unguarded: true}}
	if len(way.Places) == 0 {
		// The data stays, so a path must not lose it, and the passwords must be those that open it.
		goal.Options.Unguarded = false
		goal.Graph, err = store.WithTodaysSecrets(goal.Graph)
		return goal, err
	}
	goal.Load, goal.Options.Refill = loadOf(way.Data.ID, way.Places), history.Sources(way.Places)
	return goal, nil
}

// loadOf fills some places from a copy, or is nil if there are none.
func loadOf(id string, places []history.Place) *history.Load {
	if len(places) == 0 {
		return nil
	}
	load := &history.Load{Copy: id, Into: map[string]string{}}
	for _, place := range places {
		load.Into[place.Source] = place.Source
	}
	return load
}
