package attempt

import (
	"context"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/site"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/topology"
)

// Vacate forgets the generations of a copy that a move has left, before its module comes back. Data that was set aside stays.
func Vacate(t *runner.Topology, module string) error {
	t.Claim(module)
	t.Journal.Retain(nil)
	t.Journal.Current = 0
	return t.Journal.Save()
}

// Arrive starts a generation from another runtime, on some places of the copy history.RestoreCopy. Data that is there already is set aside.
// Leave has to follow a failure.
func Arrive(ctx context.Context, t *runner.Topology, g history.Generation, places []history.Place) (engine.Result, error) {
	goal := Goal{Graph: g.Graph, Load: loadOf(history.RestoreCopy, places), Options: runner.Options{Unguarded: true, Refill: history.Sources(places)}}
	t.Record.Module, t.Record.Stopped, t.Record.Paused = t.Journal.Module, nil, false
	if err := t.Record.Save(); err != nil { // so that Leave finds it
		return engine.Result{}, err
	}
	if _, refusal, err := Begin(ctx, t, goal); err != nil || !refusal.OK() {
		return refusal, err
	}
	if err := Snapshot(ctx, t, SnapshotOptions{}); err != nil {
		return engine.Result{}, err
	}
	a := t.Journal.Attempt
	if snapshot := t.Journal.Copy(a.Snapshot); snapshot != nil {
		snapshot.Aside = slices.ContainsFunc(snapshot.Places, func(p history.Place) bool { return !slices.Contains(a.Fresh, p.Source) })
	}
	result, err := Apply(ctx, t, runner.Options{SettleAll: true, Options: topology.Options{Settle: t.Env.Settings.Podman.Settle.Duration}})
	if err != nil || !runner.Reached(result) {
		return result, err
	}
	return result, Commit(ctx, t, g.Number, []int{g.Number})
}

// Leave stops the copy that a move does not keep running. Its data may be half written, since only another arrival starts it again.
// The stop goes on record last, so that a copy without one is known as one that may still run.
func Leave(ctx context.Context, t *runner.Topology, stop *site.Stop) error {
	t.Journal.Attempt = nil
	if err := t.Journal.Save(); err != nil {
		return err
	}
	if err := t.Halt(ctx, runner.Choice{All: true}); err != nil {
		return err
	}
	return t.Stop(ctx, stop)
}
