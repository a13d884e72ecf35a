package lifecycle

import (
	"context"
	"slices"
	"strings"

	"mothership/internal/component"
	"mothership/internal/component/control"
	"mothership/internal/module"
	"mothership/internal/site/runlog"
)

// deployed prepares work on a module as it runs: its config, on the files of its current generation.
func (s *Session) deployed(m module.Module) (*update, error) {
	u := &update{subject: subject{Session: s}}
	if err := u.load(m); err != nil {
		return nil, err
	}
	if u.place.Dir == "" && u.unsaved == nil {
		u.place = u.before.place // to stop or remove it, the checkout's scripts are the best that there are
	}
	if u.place.Dir == "" && u.checkout == nil { // its providers still serve it
		s.env.Log.For(m.Name).Warnf("its folder is missing, so none of its own scripts runs")
	}
	return u, nil
}

// settle records the services that are set up, where they are not just those of the config.
func (u *update) settle() error {
	if u.record.Wired != nil {
		u.record.Wired = u.wiredUnlike(u.Module)
	}
	return u.saveRecord()
}

// Plan adds to a chain what each service of a module would change; only may name one. It changes nothing.
// A provider without a plan verb is asked for its test.
func (s *Session) Plan(ctx context.Context, chain *control.Chain, m module.Module, only module.Dependency) error {
	outlook, err := s.Outlook(m)
	if err != nil {
		return err
	}
	for _, d := range outlook.Leftovers {
		if only == "" {
			chain.Note(string(d), 2, "it is no longer a dependency, and is still set up")
		}
	}
	for _, preview := range outlook.Services {
		if only == "" || only == preview.Service {
			chain.Steps = append(chain.Steps, preview.Run(ctx))
		}
	}
	return nil
}

func (u *update) plan(ctx context.Context, s service) control.Link {
	link := func(status int, text string) control.Link {
		return control.Link{Step: string(s.Dependency), Status: status, Output: strings.TrimSpace(text)}
	}
	if !slices.Contains(u.record.Wired, s.Dependency) && (u.Requires(s.Dependency) || u.checkInstallable(s) == nil) {
		return link(2, "it is not set up yet")
	}
	if plan := u.serve(ctx, s, component.Plan); plan.Ran {
		if plan.Status != 0 && plan.Status != 2 {
			return link(1, plan.PlanText+plan.Err.Error())
		}
		planned := link(plan.Status, plan.PlanText)
		if plan.Result != nil {
			planned.Result = plan.Result
		}
		return planned
	}
	switch test := u.serveTest(ctx, s, gate); {
	case !test.Ran:
		return link(0, "not checked: nothing here can preview or test it")
	case test.Err != nil:
		return link(2, strings.Join(append(test.Failures, test.Err.Error()), "\n"))
	}
	return link(0, "its test passes")
}

// Reconcile applies a module's config to the files of its current generation. If that config is new, it is an update like any
// other, with snapshot, tests and rollback. The caller holds Lock.
func (s *Session) Reconcile(ctx context.Context, name string, services bool) runlog.ModuleResult {
	return s.work(name, func(u *update) error {
		if name == module.ControlPlane { // built in: no script runs for it
			return nil
		}
		u.purpose, u.withoutServices = toConfig, !services
		if proceed, err := u.open(ctx); !proceed {
			return err
		}
		if u.place.Dir == "" {
			s.env.Log.For(name).Warnf("the files of its release are unknown or missing, so none of its own scripts runs")
		}
		merged, err := u.Completed(s.env.Config)
		if err != nil {
			return err
		}
		if err := u.aimAtConfig(merged); err != nil {
			return err
		}
		if !services { // the config is not all applied, so it makes no generation
			u.next, u.changed = u.current, false
		}
		return u.attempt(ctx)
	})
}
