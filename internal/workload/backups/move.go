package backups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/workload/attempt"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
)

// admit finds out, while the app still runs elsewhere, whether this runtime would refuse its graph or could not take its data.
func (w *work) admit(ctx context.Context) error {
	kit := w.request.Kit
	if w.IsAtHome() || w.Record.Exists() && w.Record.Module != kit.Module {
		return fmt.Errorf("%s has another topology %q", w.Record.On.Title(), w.Record.Name)
	}
	specs, err := store.Specs(kit.Generation.Graph)
	if err != nil {
		return err
	}
	volumes := store.VolumesOf(specs, nil)
	preview, err := w.Preview(ctx, kit.Generation.Graph, runner.Options{Unguarded: true, Refill: volumes})
	if refusals := runner.Refusals(preview); err != nil || refusals != "" {
		return errors.Join(err, errorOf(refusals))
	}
	if len(volumes) == 0 {
		return nil
	}
	return w.openStore(ctx, nil, nil)
}

func errorOf(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}

// arrive makes the topology run on a backup that was taken on another runtime.
func (w *work) arrive(ctx context.Context) error {
	kit := w.request.Kit
	if w.IsAtHome() {
		return fmt.Errorf("topology %q runs on %s already", w.Record.Name, w.Record.On.Title())
	}
	if err := attempt.Vacate(w.Topology, kit.Module); err != nil {
		return err
	}
	if err := w.stage(ctx); err != nil {
		return err
	}
	if len(w.reply.Staged) < len(kit.Places) {
		return errors.New(strings.Join(w.reply.Notes, " "))
	}
	earlier := slices.Clone(w.Journal.Copies)
	result, err := attempt.Arrive(ctx, w.Topology, kit.Generation, w.reply.Staged)
	for _, step := range result.Steps {
		for _, line := range step.Output {
			w.Env.Log.For(step.Name).Infof("%s", line)
		}
	}
	for _, c := range w.Journal.Copies {
		if c.Aside && !slices.ContainsFunc(earlier, func(old history.Copy) bool { return old.ID == c.ID }) {
			w.notef("The older data that %s still had is set aside, until you run 'mothership container discard %s %s'.", w.Record.On.Title(), w.Record.Name, c.ID)
		}
	}
	w.reply.Notes = append(w.reply.Notes, result.Notes...)
	return errors.Join(err, result.Err())
}
