package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/hook"
	"mothership/internal/module/provider"
	"mothership/internal/site"
)

// Archive stops a module, and keeps its config and data. It returns what is left as it was. The caller holds module.Lock.
//
// No delete script runs, since any of them may destroy data. A component's delete verb does not, without --destroy.
func (s *Session) Archive(ctx context.Context, m module.Module) (left []string, err error) {
	if m, err = (&update{subject: subject{Session: s}}).afterRecovery(ctx, m); err != nil {
		return nil, err
	}
	u, err := s.deployed(m)
	if err != nil {
		return nil, err
	}
	if err := u.saveCurrent(ctx); err != nil { // it comes back as it is now, wherever its checkout has moved by then
		return nil, err
	}
	if module.WhyStopped(s.env.Config, m.Name) == "" {
		err = u.own(ctx, hook.Script{Name: stopScript}).Err
	}
	for _, service := range slices.Backward(u.wired()) {
		outcome := u.stopService(ctx, service)
		err = errors.Join(err, outcome.Err)
		switch {
		case !outcome.Ran && service.IsGuest():
			left = append(left, fmt.Sprintf("its guest was NOT stopped, since nothing here can stop %s: shut it down yourself", service.Dependency))
		case !outcome.Ran && service.scripts != "":
			left = append(left, fmt.Sprintf("%s stays set up", service.Dependency))
		}
	}
	if err = errors.Join(err, u.settle()); err != nil {
		return nil, fmt.Errorf("module %q is not archived, and may be partly stopped: %w\n"+
			"Try again, or start it with 'mothership module reconcile %[1]s --apply'", m.Name, err)
	}
	_, err = s.Edit(ctx, m.Name, func(fields *jsondoc.Object) error {
		fields.Set("status", "archived")
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Adding it again starts it, and finds out afresh whether it works.
	return left, errors.Join(module.StoreStop(s.env.Config, m.Name, nil), files.Remove(outcomeFile(s.env.Config, m.Name)))
}

// stopService stops a service. A component without a stop verb takes its share down, which keeps the data.
func (u *update) stopService(ctx context.Context, s service) provider.Outcome {
	outcome := u.serve(ctx, s, component.Stop)
	if outcome.Ran || s.scripts != "" || s.IsGuest() {
		return outcome
	}
	outcome = u.serve(ctx, s, component.Delete)
	if outcome.Ran && outcome.Err == nil {
		u.record.forget(s.Dependency)
	}
	return outcome
}

// Revive takes a module out of the archive, with the config that it had. The caller holds module.Lock.
func (s *Session) Revive(ctx context.Context, m module.Module) error {
	u, err := s.deployed(m)
	if err != nil {
		return err
	}
	for _, needed := range u.resolveAll(m.DependsOn()) {
		if !slices.Contains(m.ProviderNames(needed.Dependency), m.Name) {
			err = errors.Join(err, u.checkInstallable(needed))
		}
	}
	if err != nil {
		return fmt.Errorf("module %q stays archived: %w", m.Name, err)
	}
	released, _ := jsondoc.Read(s.env.Config.Path(module.OrigFile(m.Name))) // without it, there is no status to go back to
	m, err = s.Edit(ctx, m.Name, func(fields *jsondoc.Object) error {
		if fields.Set("status", released.Get("status")); !released.Has("status") || !(module.Module{Fields: released}).Managed() {
			fields.Delete("status")
		}
		return nil
	})
	if err != nil {
		return err
	}
	if result := s.Reconcile(ctx, m.Name, true); result.IsFailure() {
		return fmt.Errorf("module %q is out of the archive, but not up: %s\nFinish with 'mothership module reconcile %[1]s --apply'", m.Name, result.Reason)
	}
	return nil
}

// Remove destroys a module: delete.sh, its services in reverse, then its config, of which it returns a copy's path.
// If something that may still run cannot be removed, the config stays, unless the session is forced. The caller holds module.Lock.
func (s *Session) Remove(ctx context.Context, m module.Module) (kept string, err error) {
	u, err := s.deployed(m)
	if err != nil {
		return "", err
	}
	if m.Managed() || m.Archived() { // what is external was never ours to destroy
		err = u.destroy(ctx)
	}
	if err != nil && (!s.options.Force || ctx.Err() != nil) {
		return "", fmt.Errorf("module %q is not fully removed, so its config stays: %w\nTry again, or pass --force to go on regardless", m.Name, err)
	} else if err != nil {
		s.env.Log.For(m.Name).Warnf("left behind: %s", err)
	}
	root := s.env.Config
	if kept, err = u.keepCopy(m.Raw); err != nil {
		return "", err
	}
	if err := root.Write(ctx, site.File{Name: module.File(m.Name)}, site.File{Name: module.OrigFile(m.Name)}); err != nil {
		return "", err
	}
	return kept, errors.Join(s.store.Forget(m.Name), record{}.save(root, m.Name),
		module.StoreStop(root, m.Name, nil), module.StorePin(ctx, root, m.Name, nil), files.Remove(outcomeFile(root, m.Name)))
}

// keepCopy saves a config that is about to be removed or replaced, and returns the copy's path.
func (t subject) keepCopy(config []byte) (string, error) {
	path := t.env.Config.State("removed", t.Name+time.Now().Format("-20060102-150405.000")+".json")
	return path, files.Write(path, config, files.Private)
}

func (u *update) destroy(ctx context.Context) error {
	err := u.own(ctx, hook.Script{Name: "delete.sh"}).Err
	if err != nil && !u.options.Force {
		return err
	}
	services := u.wired()
	if u.Archived() { // what a component took down may still hold data
		for _, s := range u.services {
			if s.scripts == "" && !slices.Contains(u.record.Wired, s.Dependency) {
				services = append(services, s)
			}
		}
	}
	for _, s := range slices.Backward(services) {
		switch outcome := u.request(ctx, s, component.ServiceRequest{Verb: component.Delete, Destroy: true}); {
		case !outcome.Ran && s.IsGuest():
			u.env.Log.For(u.Name).Warnf("its guest remains, since nothing here can delete %s", s.Dependency)
		case outcome.Err != nil && s.scripts != "" && !s.IsGuest():
			u.env.Log.For(u.Name).Warnf("%s", outcome.Err)
		default:
			err = errors.Join(err, outcome.Err)
		}
	}
	return err
}
