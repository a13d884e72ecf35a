package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/topology"
)

// Run is a whole attempt in one process, for a topology that has no scripts and no tests.
// It first ends an attempt that was killed, and only then asks for its goal.
func Run(ctx context.Context, t *runner.Topology, choose func() (Goal, error)) (engine.Result, error) {
	if err := t.Record.RequireStarted(); err != nil {
		return engine.Result{}, err
	}
	notes, err := Recover(ctx, t)
	if err != nil && t.Journal.Attempt != nil {
		return engine.Result{}, fmt.Errorf("an interrupted apply cannot be undone: %w", err)
	}
	goal, err := choose()
	if err != nil {
		return engine.Result{}, err
	}
	result, err := run(ctx, t, goal)
	result.Notes = append(notes, result.Notes...)
	return result, err
}

// commitNewest commits, and keeps as many generations as the site says. Without a site.json that can be read, it keeps all.
func commitNewest(ctx context.Context, t *runner.Topology, number, left int) error {
	keep := append(t.Journal.Numbers(), number)
	if s, err := t.Env.Config.SiteIfAny(); err == nil {
		keep = history.Newest(keep, number, left, s.SnapshotRetention)
	}
	return Commit(ctx, t, number, keep)
}

func run(ctx context.Context, t *runner.Topology, goal Goal) (engine.Result, error) {
	j := t.Journal
	if t.Record.Proven {
		j.Put(t.Record.Generation(max(j.Current, 1))) // a record of the last release gets its first generation here
	}
	from := t.Record.Generation(j.Current)
	r, err := plan(ctx, t, goal)
	if err != nil {
		return engine.Result{}, err
	}
	changes := r.Changes() || goal.Load != nil
	number := j.Current
	switch {
	case goal.Generation != nil:
		number = goal.Generation.Number
	case changes || number == 0:
		number = j.Next()
	}
	var result engine.Result
	if changes && (t.Record.Proven || goal.Options.CarryData) && r.Check(ctx).OK() {
		result, err = change(ctx, t, r, goal, from)
	} else {
		result, err = r.Run(ctx)
	}
	if err != nil || result.RolledBack || !runner.Reached(result) {
		return result, err
	}
	return result, commitNewest(context.WithoutCancel(ctx), t, number, from.Number)
}

// change takes the snapshot and applies. If that fails, it goes back.
func change(ctx context.Context, t *runner.Topology, r runner.Rollout, goal Goal, from history.Generation) (result engine.Result, err error) {
	lasting := context.WithoutCancel(ctx)
	if err := begin(ctx, t, r, goal, from); err != nil {
		return result, err
	}
	a := t.Journal.Attempt
	if a.Load != nil || r.MakesContainers() && !goal.Options.NoSnapshot {
		if err := Snapshot(ctx, t, SnapshotOptions{}); err != nil {
			return result, errors.Join(fmt.Errorf("nothing was changed, since %w", err), Abort(lasting, t))
		}
	}
	if !a.Stopped { // the plan still holds, and a failure puts the previous containers back
		result, err = r.Run(ctx)
		if err != nil || !runner.Reached(result) {
			result.Notes = append(result.Notes, a.Restoration.Sentences("", 0)...)
			result.DataLeft = len(a.Restoration.Left) > 0 || goal.Options.NoSnapshot && len(t.Record.Volumes) > 0
			err = errors.Join(err, end(lasting, t))
		}
		return result, err
	}
	result, err = Apply(ctx, t, goal.Options)
	result.Steps = explainRestarts(result.Steps)
	if err == nil && runner.Reached(result) {
		return result, nil
	}
	notes, problem := goBack(lasting, t, goal.Options.Settle)
	result.Notes, result.RolledBack = append(result.Notes, notes...), problem == nil
	result.DataLeft = len(a.Restoration.Left) > 0
	if problem != nil {
		result.Notes = append(result.Notes, "Going back failed: "+problem.Error())
	}
	return result, err
}

// explainRestarts says why a container that did not change has a step.
func explainRestarts(steps []engine.Step) []engine.Step {
	for i, step := range steps {
		if step.Kind == topology.KindContainer && step.Action == engine.Update {
			steps[i].SetChanges(engine.Describe(engine.Interrupts, "it was stopped for the snapshot"))
		}
	}
	return steps
}

// goBack is Restore and Revert. It returns what became of the data.
func goBack(ctx context.Context, t *runner.Topology, settle time.Duration) (notes []string, err error) {
	if _, err := Restore(ctx, t, RestoreOptions{}); err != nil {
		return nil, err
	}
	result, data, err := Revert(ctx, t, settle)
	err = errors.Join(err, result.Err())
	if data.Failure != "" {
		err = errors.Join(err, errors.New("the data is not restored"))
	}
	return data.Sentences("mothership container rollback "+t.Record.Name, t.Journal.Current), err
}

// Recover ends the attempt of a topology from a file whose apply was killed, and says what it did.
// A graph that has served for longer than the probation is never rewound: it is finished and committed.
func Recover(ctx context.Context, t *runner.Topology) (notes []string, err error) {
	j, a := t.Journal, t.Journal.Attempt
	switch {
	case a == nil:
		return nil, nil
	case a.Trial.IsZero() && !a.Reverting: // a rollout without a snapshot is finished by the next, or undone by healing
		return nil, Abort(ctx, t)
	case a.Reverting || time.Since(a.Trial) < history.Probation:
		return undoInterrupted(ctx, t)
	}
	result, err := Apply(ctx, t, runner.Options{})
	if err != nil {
		return nil, err
	}
	if !a.Reached {
		return undoInterrupted(ctx, t)
	}
	if !runner.Reached(result) {
		err = fmt.Errorf("it does not come up (%s); go back with 'mothership container rollback %s --to %d'",
			strings.Join(result.Problems(), "; "), j.Name, a.From.Number)
		return []string{"An apply was interrupted, and has run for too long to be undone automatically."}, errors.Join(err, end(ctx, t))
	}
	return []string{"An apply was interrupted, and is finished."}, commitNewest(ctx, t, cmp.Or(a.Number, j.Next()), a.From.Number)
}

// Install reaches the graph of a module that has no generation under way. The module's commit gives it a number.
func Install(ctx context.Context, t *runner.Topology, goal Goal) (engine.Result, error) {
	if err := Abort(ctx, t); err != nil {
		return engine.Result{}, err
	}
	r, err := plan(ctx, t, goal)
	if err != nil {
		return engine.Result{}, err
	}
	if !goal.Options.CarryData || !r.Check(ctx).OK() || len(r.Moves()) == 0 {
		return r.Run(ctx)
	}
	result, err := change(ctx, t, r, goal, t.Record.Generation(t.Journal.Current))
	if t.Journal.Attempt != nil && err == nil && runner.Reached(result) {
		err = end(ctx, t)
	}
	return result, err
}

func undoInterrupted(ctx context.Context, t *runner.Topology) ([]string, error) {
	notes, err := goBack(ctx, t, 0)
	return append([]string{"An apply was interrupted, and is undone."}, notes...), err
}
