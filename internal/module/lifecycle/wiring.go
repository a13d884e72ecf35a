package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"mothership/internal/component"
	"mothership/internal/module"
	"mothership/internal/site/settings"
	"mothership/internal/workload/topology"
)

// wired lists the services that are set up for the module now, which a new dependency is not.
func (u *update) wired() []service {
	services := make([]service, len(u.record.Wired))
	for i, d := range u.record.Wired {
		if known := slices.IndexFunc(u.services, func(s service) bool { return s.Dependency == d }); known >= 0 {
			services[i] = u.services[known]
		} else {
			services[i] = u.resolve(d)
		}
	}
	return services
}

// wiredUnlike returns the services that are set up, or nil if they are just those that m names.
func (u *update) wiredUnlike(m module.Module) []module.Dependency {
	if slices.Equal(slices.Sorted(slices.Values(u.record.Wired)), slices.Sorted(slices.Values(m.Dependencies()))) {
		return nil
	}
	return u.record.Wired
}

// rewire removes the services that target no longer names, and sets up those that it newly names.
// Each change is recorded at once, so that none is lost or repeated after a crash.
// Only a service that target requires can make it fail; the others are tried again at the next update.
func (u *update) rewire(ctx context.Context, target module.Module) error {
	return u.rewireTo(ctx, target, target.Dependencies())
}

// rewireTo is rewire for another list of services than target's own.
func (u *update) rewireTo(ctx context.Context, target module.Module, wanted []module.Dependency) error {
	var added []service
	for _, d := range wanted {
		if !slices.Contains(u.record.Wired, d) || slices.Contains(u.record.Leaving, d) {
			added = append(added, u.resolve(d))
		}
	}
	// Nothing is removed for a release that is bound to fail.
	for _, s := range added {
		if err := u.checkInstallable(s); err != nil && target.Requires(s.Dependency) {
			return err
		}
	}
	for _, s := range slices.Backward(u.wired()) {
		if !slices.Contains(wanted, s.Dependency) {
			if err := u.unwire(ctx, s); err != nil {
				return err
			}
		}
	}
	for _, s := range added {
		outcome := u.serve(ctx, s, component.Install)
		switch err := u.note(outcome); {
		case err != nil && target.Requires(s.Dependency):
			u.remains = remainsOfScript(outcome.Name)
			if s.Dependency == topology.Service {
				u.remains = remainsOfTopology
			}
			return err
		case err != nil:
			u.env.Log.For(u.Name).Warnf("%s", err)
		case u.lacksSystem(s, outcome) && u.record.Installing && u.result.Module == "":
			return fmt.Errorf("it needs %s, and %s: set that system up in %s, or take the service out of dependsOn",
				s.Dependency, outcome.Skipped, settings.Path())
		case outcome.Ran || target.Requires(s.Dependency):
			u.record.forget(s.Dependency)
			u.record.Wired = append(u.record.Wired, s.Dependency)
			if err := u.saveRecord(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *update) unwire(ctx context.Context, s service) error {
	if !slices.Contains(u.record.Leaving, s.Dependency) {
		u.record.Leaving = append(u.record.Leaving, s.Dependency)
	}
	if err := u.saveRecord(); err != nil {
		return err
	}
	if s.IsGuest() {
		u.result.Deferred = append(u.result.Deferred,
			fmt.Sprintf("%s no longer names %s; the guest and its data are kept, for you to remove", u.Name, s.Dependency))
	} else if err := u.serve(ctx, s, component.Delete).Err; err != nil {
		u.env.Log.For(u.Name).Warnf("%s", err)
		return nil
	}
	u.record.forget(s.Dependency)
	return u.saveRecord()
}

// forget records that a service is not set up.
func (r *record) forget(gone module.Dependency) {
	isGone := func(d module.Dependency) bool { return d == gone }
	r.Wired, r.Leaving = slices.DeleteFunc(r.Wired, isGone), slices.DeleteFunc(r.Leaving, isGone)
}
