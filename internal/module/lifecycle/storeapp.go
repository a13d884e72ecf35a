package lifecycle

import (
	"cmp"
	"context"
	"errors"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/storeapp"
	"mothership/internal/site/runlog"
)

// admit lets the next generation of an app from a store go ahead only with its owner's answers and consent, and makes its folders.
// An earlier generation has been admitted before.
func (u *update) admit(context.Context) error {
	if u.purpose == toGeneration {
		return nil
	}
	err := u.admitApp(u.target, u.before)
	errors.As(err, &u.result.Fault)
	return err
}

// admitApp is admit for any two states of a module. A new module has the zero value as running.
func (s *Session) admitApp(next, running subject) error {
	if !next.FromStore() {
		return nil
	}
	g, err := next.place.Graph(next.Module)
	if err = cmp.Or(storeapp.RequireAnswers(next.Module, next.place.Dir, "set"), err); err != nil {
		return err
	}
	if err := storeapp.RequireConsent(s.env.Config, s.site, next.Module, g); err != nil {
		return err
	}
	var before engine.Graph
	if running.place.Dir != "" {
		if before, err = running.place.Graph(running.Module); err != nil {
			return err
		}
	}
	return storeapp.MakeFolders(next.Module, next.place.Dir, g, before)
}

// UpdateLocked is Update for a caller that holds the module's Lock.
func (s *Session) UpdateLocked(ctx context.Context, name string) runlog.ModuleResult {
	return s.work(name, func(u *update) error { return u.toRelease(ctx) })
}

// upgrade merges the release in a module's checkout into it. An app from a store also gets the variables that this release needs.
func (s *Session) upgrade(m module.Module) (module.Upgrade, error) {
	upgrade, err := m.Upgrade(s.env.Config, s.site, files.Read)
	if err == nil {
		upgrade.Merged, err = storeapp.Complete(s.env, s.site, upgrade.Merged, upgrade.Dir)
	}
	if err == nil {
		upgrade.Merged, err = s.withoutLapsedImages(upgrade.Merged)
	}
	return upgrade, err
}
