package backups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mothership/internal/backup"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/engine"
	"mothership/internal/workload/history"
)

// prove runs a backup as a trial copy: its graph and its secrets, on its data.
func (w *work) prove(ctx context.Context) error {
	kit := w.request.Kit
	for _, id := range kit.OwnImages() {
		if w.request.From.Images[id] == "" {
			w.reply.Trial = backup.Trial{Verdict: backup.Fails, Why: fmt.Sprintf("the repository has no whole backup of its image %.12s", id)}
			return nil
		}
	}
	d, err := w.NewDriver(kit.Generation.Graph)
	if err != nil {
		return err
	}
	if err := w.openStore(ctx, nil, nil); err != nil {
		return err
	}
	w.letHeal()
	w.recallImages()
	defer w.deleteTrialData(ctx)
	if err := w.makeRoom(ctx, roomFor(kit.Places)*21/20, "the drill"); err != nil {
		return err
	}
	if err := w.fetch(ctx, history.TrialCopy, kit.Places); err != nil {
		return err
	}
	if err := w.loadImages(ctx); err != nil {
		return err
	}
	t := trial{work: w, driver: d, carried: kit.Generation.Carried, secrets: kit.Secrets, places: kit.Places, leftOut: kit.LeftOut, releases: w.request.KitDir}
	outcome, err := t.run(ctx)
	if w.reply.Trial = outcome.Trial; err != nil || outcome.Verdict == backup.Passed || outcome.inDatabase || w.request.Proven {
		return err
	}
	// An app that does not start without data either fails for being cut off, and says nothing about the backup.
	t.places = nil
	control, err := t.run(ctx)
	switch {
	case err != nil:
	case control.Verdict != backup.Passed:
		w.reply.Trial = outcome.notProvable()
	case len(outcome.withheld) > 0 || len(kit.LeftOut) > 0:
		w.reply.Trial = outcome.undecided(kit.LeftOut)
	}
	return err
}

// try runs another graph as a trial copy, on today's data.
func (w *work) try(ctx context.Context) error {
	inv, err := w.takeInventory(ctx)
	if err != nil {
		return err
	}
	next, err := w.prepareNext(ctx)
	if err != nil || w.reply.Trial.Verdict != "" {
		return err
	}
	if err := w.openStore(ctx, inv.saved, inv.all); err != nil {
		return err
	}
	defer w.deleteTrialData(ctx)
	c, err := w.measure(ctx, history.TrialCopy, inv.saved)
	if err != nil {
		return err
	}
	if err := w.makeRoom(ctx, 2*c.needs(), "the trial"); err != nil {
		return err
	}
	if err := c.take(ctx); err != nil {
		return err
	}
	current := trial{work: w, driver: inv.driver, carried: w.Record.Carried(), leftOut: inv.leftOut}
	if current.secrets, err = inv.driver.SecretValues(ctx); err != nil {
		return err
	}
	w.letHeal()
	next.places, next.leftOut = c.places, inv.leftOut
	outcome, err := next.run(ctx)
	if w.reply.Trial = outcome.Trial; err != nil || outcome.Verdict == backup.Passed {
		return err
	}
	return w.judgeByCurrent(ctx, inv, current, outcome)
}

// judgeByCurrent runs today's generation on a fresh copy. If that does not start cut off either, the next one's failure means nothing.
func (w *work) judgeByCurrent(ctx context.Context, inv inventory, current trial, outcome outcome) (err error) {
	if err := w.lockAgain(ctx); err != nil {
		return err
	}
	if err := w.openStore(ctx, inv.saved, inv.all); err != nil {
		return err
	}
	c, err := w.measure(ctx, history.TrialCopy, inv.saved)
	if err == nil {
		err = c.take(ctx)
	}
	if err != nil {
		return err
	}
	w.letHeal()
	current.places = c.places
	control, err := current.run(ctx)
	lacksMore := slices.ContainsFunc(outcome.withheld, func(thing string) bool { return !slices.Contains(control.withheld, thing) })
	if err == nil && (control.Verdict != backup.Passed || lacksMore) {
		w.reply.Trial = outcome.notProvable()
	}
	return err
}

// prepareNext pulls the images of the next graph, and reads its secrets. It generates none for good.
// What an update would refuse is the verdict.
func (w *work) prepareNext(ctx context.Context) (next trial, err error) {
	look, err := driver.Look(ctx, w.Env, w.Client, w.Record.Name)
	if err != nil {
		return next, err
	}
	g := w.request.Graph
	g.Name = w.Record.Name
	d, err := look.Prepare(ctx, g, driver.Options{})
	if err != nil {
		return next, err
	}
	for _, name := range slices.Sorted(maps.Keys(d.Specs)) {
		if _, err := d.ImageOf(ctx, name); engine.FaultOf(err).Class == engine.Permanent {
			w.reply.Trial = backup.Trial{Verdict: backup.Fails, Why: err.Error()}
			return next, nil
		} else if err != nil {
			return next, err
		}
	}
	preview, err := rollout.Preview(ctx, look, g, rollout.Options{})
	var refusals []string
	for _, step := range preview.Steps {
		if step.Action == engine.Manual {
			refusals = append(refusals, step.Name+": "+strings.Join(step.Reasons, "; "))
		}
	}
	if refusals != nil {
		w.reply.Trial = backup.Trial{Verdict: backup.Fails, Why: "the update would be refused: " + strings.Join(refusals, "; ")}
	}
	secrets, problem := d.SecretValues(ctx)
	return trial{work: w, driver: d, carried: w.Record.Carried(), secrets: secrets}, errors.Join(err, problem)
}

func (w *work) deleteTrialData(ctx context.Context) {
	if err := w.delete(context.WithoutCancel(ctx), history.TrialCopy); err != nil {
		w.Env.Log.For(w.Record.Name).Warnf("the trial's data remains until the next backup: %s", err)
	}
}
