package lifecycle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
)

// servingPlace is where the scripts of a module run while it is not being updated: in its current generation.
// A working folder serves from where it is, and so does a module whose generation is unknown.
func (s *Session) servingPlace(m module.Module) (generation.Place, error) {
	h, err := generation.Read(s.env.Config, m.Name)
	if err != nil {
		return generation.Place{}, err
	}
	dir, err := m.Dir(s.site)
	g, folder := h.Get(h.Current), inFolder(dir)
	if g != nil {
		folder.Converted = s.store.ConvertedDir(g.Files)
	}
	if g != nil && g.Files.Commit != "" && s.isCurrent(m, g) {
		now, _ := s.store.Checkout(m, dir) // the copy does without it
		if place, err := s.store.PlaceOf(g.Files, now); err != nil || place.Dir != "" {
			return place, err
		}
	}
	return folder, err
}

func (s *Session) readOrig(m module.Module) []byte { return readOrig(s.env.Config, m.Name) }

// isCurrent reports whether a generation is what the config says. It is not after the binaries of the last release
// have updated the module, or after the owner has put older files back.
func (s *Session) isCurrent(m module.Module, g *generation.Generation) bool {
	orig := s.readOrig(m)
	return orig == nil || bytes.Equal(orig, g.Orig)
}

// findCurrent reads the module's current generation, and makes it the subject. It writes nothing.
// A module without one gets it from the commit that it ran on; u.unsaved then has its files, if they are known.
func (u *update) findCurrent(m module.Module) (err error) {
	if u.history, err = generation.Read(u.env.Config, m.Name); err != nil {
		return err
	}
	if dir, err := m.Dir(u.site); err == nil && files.Exists(dir) {
		if u.checkout, err = u.store.Checkout(m, dir); err != nil {
			return fmt.Errorf("its files cannot be read: %w", err)
		}
	}
	if g := u.history.Get(u.history.Current); g != nil && (u.record.Attempt != nil || u.isCurrent(m, g)) {
		u.current = *g
	} else {
		u.current = generation.Generation{Number: u.nextNumber(), At: time.Now(), Version: m.Version(), Config: m.Raw, Orig: u.readOrig(m)}
		if u.unsaved = u.appliedFiles(m); u.unsaved != nil {
			u.current.Files = u.unsaved.Files
		}
	}
	return u.useCurrent(m)
}

func (u *update) useCurrent(m module.Module) (err error) {
	u.Module = m
	u.place, err = u.store.PlaceOf(u.current.Files, u.checkout)
	u.before = u.subject
	if u.place.Dir == "" && u.checkout != nil {
		u.before.place = inFolder(u.checkout.Dir) // its tests are the best that there are
	}
	u.services = u.before.resolveAll(m.Dependencies())
	return err
}

// saveCurrent records a first generation.
func (u *update) saveCurrent(ctx context.Context) (err error) {
	if u.history.Get(u.current.Number) != nil {
		return nil
	}
	if u.unsaved != nil {
		if u.current.Files, err = u.store.Keep(ctx, u.unsaved); err != nil {
			return err
		}
	}
	return errors.Join(u.history.Commit(u.current, u.site.SnapshotRetention), u.useCurrent(u.Module))
}

// nextNumber is above those of the topology too, whose journal may have outlived the module's history.
func (u *update) nextNumber() int {
	numbers := append(u.history.Numbers(), 0)
	if journal, _ := history.Read(u.env.Config, u.Name); journal != nil && journal.Module == u.Name {
		numbers = append(numbers, journal.Numbers()...)
	}
	return slices.Max(numbers) + 1
}

// appliedFiles finds the release that a module without a generation runs, or returns nil.
// It is the first of the likely ones that holds the release file which was last merged.
func (u *update) appliedFiles(m module.Module) *generation.Source {
	path, err := m.ReleaseFile(u.site)
	if err != nil || u.checkout == nil {
		return nil
	}
	holds := func(source *generation.Source) bool {
		return u.current.Orig == nil || source.Holds(path, u.current.Orig)
	}
	for _, commit := range u.likelyCommits(m) {
		if commit == u.checkout.Commit && holds(u.checkout) {
			return u.checkout
		}
		if source, err := u.store.At(m, u.checkout.Dir, commit); err == nil && commit != "" && holds(source) {
			return source
		}
	}
	return nil
}

// likelyCommits lists the commit of the last run that updated the module, then what its checkout was at before this run.
func (u *update) likelyCommits(m module.Module) (commits []string) {
	ofModule := func(pulls []runlog.RepositoryResult) (found runlog.RepositoryResult) {
		if i := slices.IndexFunc(pulls, func(r runlog.RepositoryResult) bool { return r.Name == u.checkout.Repository }); i >= 0 {
			return pulls[i]
		}
		return found
	}
	stamped, _ := time.ParseInLocation(module.TimeLayout, cmp.Or(m.Fields.String("updateTime"), m.Fields.String("installTime")), time.Local)
	for _, run := range u.pastRuns() {
		if run.EndTime < stamped.Format(time.DateTime) {
			break // it has been updated by hand since
		}
		updated := func(r runlog.ModuleResult) bool { return r.Module == m.Name && r.Action == runlog.Updated }
		if commit := ofModule(run.Repositories).To; commit != "" && slices.ContainsFunc(run.Modules, updated) {
			commits = append([]string{commit}, commits...)
			break
		}
		if pull := ofModule(run.Repositories); pull.From != "" && run.StartTime > stamped.Format(time.DateTime) {
			commits = append([]string{pull.From}, commits...) // a run that left the module as it was
		}
	}
	if u.record.Rejected != nil { // the checkout has the release that failed
		return commits
	}
	return append(commits, cmp.Or(ofModule(u.options.Pulled).From, u.checkout.Commit), u.checkout.Commit)
}

// sameConfig ignores the fields that only record the installation.
func sameConfig(m module.Module, raw []byte) bool {
	other, err := module.Parse(m.Name, module.File(m.Name), raw)
	settings := func(m module.Module) *jsondoc.Object {
		fields := m.Fields.Clone()
		for _, key := range m.Fields.Keys() {
			if module.IsSiteOwned(key) {
				fields.Delete(key)
			}
		}
		return fields
	}
	return err == nil && jsondoc.Equal(settings(m), settings(other))
}

// testCurrent runs the tests of the current generation. Those of a working folder run there, since scripts may keep state in it.
func (u *update) testCurrent(ctx context.Context) TestResult {
	tested := u.before
	if u.checkout != nil && u.current.Files.Commit == "" {
		tested.place = inFolder(u.checkout.Dir)
	} else if _, err := u.store.PlaceOf(u.current.Files, u.checkout); err != nil { // a script may have left a new file
		u.env.Log.For(u.Name).Warnf("%s", err)
	}
	result := tested.test(ctx, u.wired(), gate)
	if ctx.Err() == nil && result.refusal == nil {
		u.tested = &result
	}
	return result
}
