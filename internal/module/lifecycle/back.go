package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// History lists a module's generations.
func History(root site.Root, name string) (history.Listing, error) {
	h, err := generation.Read(root, name)
	if err != nil {
		return history.Listing{}, err
	}
	journal, err := history.OfModule(root, name)
	return h.Listing(journal), err
}

// An Asker shows what a rollback to a generation would do, and returns an error unless the owner agrees.
type Asker func(generation int, sentences []string) error

// GoBack takes a module to another of its generations, and holds the release that it leaves. The caller holds Lock.
func (s *Session) GoBack(ctx context.Context, name string, choice history.Choice, ask Asker) (result runlog.ModuleResult, refusal error) {
	result = s.work(name, func(u *update) error {
		u.purpose = toGeneration
		if proceed, err := u.open(ctx); !proceed {
			return err
		}
		sentences, err := u.aimBack(choice)
		if refusal = err; err == nil {
			refusal = ask(u.next.Number, sentences)
		}
		if refusal != nil {
			return refusal
		}
		held := u.record.Rejected
		if err = u.attempt(ctx); !u.committed {
			return err
		}
		if r := u.record.Rejected; r != nil && r != held { // which images the release would get depends on what runs
			r.Release = u.fingerprint(ctx, u.checkoutRelease(), true)
			err = errors.Join(err, u.saveRecord())
		}
		u.result.NowHeld = u.record.Rejected.holds()
		u.result.Data = []string{choice.UndoAdvice("mothership", u.Name, u.current.Number)}
		return err
	})
	return result, refusal
}

// aimBack aims at the chosen generation, and says what that changes. What the owner has edited since the last update stays.
func (u *update) aimBack(choice history.Choice) (sentences []string, err error) {
	if choice.To, err = choice.Target(u.history.Numbers(), u.current.Number); err != nil {
		return nil, fmt.Errorf("module %q: %w", u.Name, err)
	}
	g := *u.history.Get(choice.To)
	applied, problem := jsondoc.Parse(generation.File(u.env.Config, u.Name), u.current.Config)
	then, err := jsondoc.Parse(generation.File(u.env.Config, u.Name), g.Config)
	if err = cmp.Or(problem, err); err != nil {
		return nil, err
	}
	m, err := module.FromDoc(u.Name, module.Merge(applied, u.Doc, then))
	if err != nil {
		return nil, err
	}
	place, err := u.store.PlaceOf(g.Files, u.checkout)
	if err != nil {
		return nil, err
	}
	u.aim(m, g.Orig, g.Files, place)
	u.next, u.back, u.changed = g, &choice, true

	sentences = []string{fmt.Sprintf("Version %s -> %s, as it ran from %s.", cmp.Or(u.Version(), "?"), cmp.Or(g.Version, "?"), history.Time(g.At))}
	if g.Number == u.current.Number {
		sentences = []string{"The release stays."}
	}
	if fields := changedFields(u.Module, m); len(fields) > 0 {
		sentences = append(sentences, "These fields of its config go back: "+strings.Join(fields, ", ")+".")
	}
	if place.Dir == "" {
		sentences = append(sentences, "The files of that generation are unknown, so none of its scripts runs.")
	}
	data, err := u.dataSentences(choice)
	sentences = append(sentences, data...)
	if u.wasStopped {
		sentences = append(sentences, "It is stopped now, and is started once it has gone back.")
	}
	return sentences, err
}

func changedFields(from, to module.Module) (keys []string) {
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(from.Fields.Keys(), to.Fields.Keys())))) {
		if key != "version" && !jsondoc.Equal(from.Fields.Get(key), to.Fields.Get(key)) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (u *update) dataSentences(choice history.Choice) (sentences []string, err error) {
	journal, err := history.OfModule(u.env.Config, u.Name)
	switch {
	case err != nil:
		return nil, err
	case journal != nil && journal.DataOf(choice.To) != nil && !choice.KeepData && !slices.Contains(u.record.Wired, topology.Service):
		return nil, fmt.Errorf("module %q has no containers now: bring them back with --keep-data, then their data with "+
			"'mothership rollback %[1]s --to %d'", u.Name, choice.To)
	case journal != nil && journal.Generation(choice.To) != nil:
		way, err := journal.WayBack(choice)
		if err != nil {
			return nil, err
		}
		sentences = way.Sentences(journal.CurrentGraph(), time.Now())
	case len(choice.Only) > 0 || choice.From != "":
		return nil, fmt.Errorf("generation %d has no snapshot", choice.To)
	default:
		sentences = []string{"The data stays as it is: that generation has no snapshot."}
	}
	for _, s := range u.services {
		if u.providerOf(s, component.Snapshot) != nil {
			sentences = append(sentences, fmt.Sprintf("What %s holds stays as it is: see 'mothership module snapshot-vm %s --list'.", s.Dependency, u.Name))
		}
	}
	return sentences, nil
}

// holdLeft holds the checkout's release if the rollback leaves it, and lifts the hold if the rollback returns to it.
// It is recorded with the attempt, so that no kill lets the night bring the release in again.
func (u *update) holdLeft(ctx context.Context) {
	if u.checkout == nil || u.next.Number == u.current.Number {
		return
	}
	isCheckout := func(g generation.Generation) bool { return u.checkout.SameAs(g.Files) }
	switch {
	case isCheckout(u.next) && (u.next.Number > u.current.Number || !u.imagesDiffer()):
		u.record.Rejected = nil
	case slices.ContainsFunc(u.history.Generations, isCheckout):
		release := u.fingerprint(ctx, u.checkoutRelease(), true)
		release.Services = nil
		u.record.Rejected = &rejection{Release: release, Count: tries, Reason: "you rolled it back", Left: true}
	}
}

// imagesDiffer reports whether a tag that is followed has moved between the current generation and the next.
func (u *update) imagesDiffer() bool {
	journal, _ := history.OfModule(u.env.Config, u.Name) // it has just been read
	return journal != nil && journal.TagMoved(u.current.Number, u.next.Number)
}

// checkoutRelease is the subject that the next night would aim at.
func (u *update) checkoutRelease() subject {
	release := subject{u.Session, u.Module, u.store.InCheckout(u.checkout.Files)}
	if upgrade, err := u.Upgrade(u.env.Config, u.site, files.Read); err == nil {
		release.Module = upgrade.Merged
	}
	return release
}
