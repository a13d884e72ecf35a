package backups

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/backup"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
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
	if err := w.LoadImages(ctx, w.request.Kit, w.request.From); err != nil {
		return err
	}
	t := runner.Trial{
		Graph: kit.Generation.Graph, Carried: kit.Generation.Carried, Secrets: kit.Secrets, Places: kit.Places, LeftOut: kit.LeftOut,
		StoreFolder: w.storeFolder, Releases: w.request.KitDir,
	}
	outcome, err := w.RunTrial(ctx, t)
	if w.reply.Trial = outcome.Trial; err != nil || outcome.Verdict != backup.Fails || outcome.InDatabase || w.request.Proven {
		return err
	}
	// An app that does not start without data either fails for being cut off, and says nothing about the backup.
	t.Places = nil
	control, err := w.RunTrial(ctx, t)
	switch {
	case err != nil:
	case control.Verdict != backup.Passed:
		w.reply.Trial = notProvable(outcome)
	case len(outcome.Withheld) > 0 || len(kit.LeftOut) > 0:
		w.reply.Trial = undecided(outcome, kit.LeftOut)
	}
	return err
}

// try runs another graph as a trial copy, on today's data.
func (w *work) try(ctx context.Context) error {
	inv, err := w.takeInventory(ctx)
	if err != nil {
		return err
	}
	next, verdict, err := w.PrepareTrial(ctx, w.request.Graph)
	if w.reply.Trial = verdict; err != nil || verdict.Verdict != "" {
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
	current := runner.Trial{Graph: w.Record.Graph, Carried: w.Record.Carried(), LeftOut: inv.leftOut, StoreFolder: w.storeFolder}
	if current.Secrets, err = w.PinnedSecrets(ctx, inv.specs, nil, w.SecretValue); err != nil {
		return err
	}
	w.letHeal()
	next.Places, next.LeftOut, next.StoreFolder = c.places, inv.leftOut, w.storeFolder
	outcome, err := w.RunTrial(ctx, next)
	if w.reply.Trial = outcome.Trial; err != nil || outcome.Verdict == backup.Passed {
		return err
	}
	return w.judgeByCurrent(ctx, inv, current, outcome)
}

// judgeByCurrent runs today's generation on a fresh copy. If that does not start cut off either, the next one's failure means nothing.
func (w *work) judgeByCurrent(ctx context.Context, inv inventory, current runner.Trial, outcome runner.Outcome) (err error) {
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
	current.Places = c.places
	control, err := w.RunTrial(ctx, current)
	lacksMore := slices.ContainsFunc(outcome.Withheld, func(thing string) bool { return !slices.Contains(control.Withheld, thing) })
	if err == nil && (control.Verdict != backup.Passed || lacksMore) {
		w.reply.Trial = notProvable(outcome)
	}
	return err
}

func (w *work) deleteTrialData(ctx context.Context) {
	if err := w.delete(context.WithoutCancel(ctx), history.TrialCopy); err != nil {
		w.Env.Log.For(w.Record.Name).Warnf("the trial's data remains until the next backup: %s", err)
	}
}

func notProvable(o runner.Outcome) backup.Trial {
	without := strings.Join(append([]string{"the network"}, slices.Compact(slices.Sorted(slices.Values(o.Withheld)))...), ", ")
	return backup.Trial{Verdict: backup.NotProvable, Why: fmt.Sprintf("it does not start without %s (%s)", without, o.Why), Output: o.Output}
}

// undecided is the verdict on an app that starts without its data and not with it, while it lacks something that the data may need.
func undecided(o runner.Outcome, leftOut []history.Place) backup.Trial {
	lacking := slices.Clone(o.Withheld)
	for _, place := range leftOut {
		lacking = append(lacking, place.Source)
	}
	why := fmt.Sprintf("it starts without its data, and not with it (%s): either that data is faulty, or it needs %s, which a trial copy lacks",
		o.Why, strings.Join(slices.Compact(slices.Sorted(slices.Values(lacking))), ", "))
	return backup.Trial{Verdict: backup.NotProvable, Why: why, Output: o.Output}
}
