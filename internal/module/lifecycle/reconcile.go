package lifecycle

import (
	"context"
	"errors"
	"slices"
	"strings"

	"mothership/internal/component"
	"mothership/internal/component/control"
	"mothership/internal/module"
	"mothership/internal/site/runlog"
)

// deployed prepares work on a module as it is configured, without its release.
func (s *Session) deployed(m module.Module) (*update, error) {
	u := &update{subject: subject{Session: s, Module: m}}
	var err error
	if u.record, err = readRecord(s.env.Config, m.Name); err != nil {
		return nil, err
	}
	if u.record.Wired == nil {
		u.record.Wired = append([]module.Dependency{}, m.Dependencies()...)
	}
	// A module whose folder is gone has no scripts, but its providers still serve it.
	if u.dir, err = m.Dir(s.site); err != nil || !u.has(".") {
		s.env.Log.For(m.Name).Warnf("its folder is missing, so none of its own scripts runs")
		u.dir = s.env.Config.Dir
	}
	u.services = u.resolveAll(m.Dependencies())
	return u, nil
}

// settle records the services that are set up, where they are not just those of the config.
func (u *update) settle() error {
	u.record.Wired = u.wiredUnlike(u.Module)
	return u.saveRecord()
}

// Plan adds to a chain what each service of a module would change; only may name one. It changes nothing.
// A provider without a plan verb is asked for its test.
func (s *Session) Plan(ctx context.Context, chain *control.Chain, m module.Module, only module.Dependency) error {
	u, err := s.deployed(m)
	if err != nil {
		return err
	}
	for _, d := range u.record.Wired {
		if only == "" && !slices.Contains(m.Dependencies(), d) {
			chain.Note(string(d), 2, "it is no longer a dependency, and is still set up")
		}
	}
	for _, service := range u.services {
		if only == "" || only == service.Dependency {
			chain.Steps = append(chain.Steps, u.plan(ctx, service))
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

// Reconcile applies a module's config as it stands: no merge, no snapshot and no rollback.
// The caller holds module.Lock.
func (s *Session) Reconcile(ctx context.Context, m module.Module, services bool) (runlog.ModuleResult, error) {
	u, err := s.deployed(m)
	if err != nil || m.Name == module.ControlPlane { // built in: no script runs for it
		return runlog.ModuleResult{}, err
	}
	if services {
		err = u.rewire(ctx, m)
	} else {
		u.services = nil
	}
	if err == nil {
		err = u.converge(ctx)
	}
	if err == nil && services {
		u.record.Installing = false
	}
	return u.result, errors.Join(err, u.settle())
}
