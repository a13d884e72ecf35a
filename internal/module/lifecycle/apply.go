package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"mothership/internal/component"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/module/hook"
	"mothership/internal/module/provider"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/topology"
)

// note keeps an outcome for the result, and returns how it failed.
func (u *update) note(outcome provider.Outcome) error {
	u.result.Deferred = append(u.result.Deferred, outcome.Deferred...)
	u.result.TestWarnings = append(u.result.TestWarnings, outcome.Warnings...)
	if r := outcome.Result; r != nil && r.Applied && len(r.Steps)+len(r.Warnings) > 0 {
		u.result.Services = append(u.result.Services,
			runlog.ServiceResult{Call: outcome.Name, Steps: r.Steps, RolledBack: r.RolledBack, Warnings: r.Warnings, Notes: r.Notes})
	}
	if outcome.Err != nil && outcome.Result != nil {
		for _, step := range outcome.Result.Steps {
			u.result.AddOutput(step.Name, step.Output)
		}
	}
	if outcome.Err != nil {
		u.result.Log = cmp.Or(u.result.Log, outcome.Log)
		u.result.Fault = cmp.Or(u.result.Fault, outcome.Fault)
	}
	return outcome.Err
}

// apply runs everything that changes the module. Any error calls for a rollback.
func (u *update) apply(ctx context.Context) error {
	if u.purpose == toRelease {
		if err := u.note(u.own(ctx, hook.Script{Name: "pre-update.sh"})); err != nil {
			return err
		}
	}
	if !u.withoutServices {
		known := slices.Clone(u.record.Wired)
		if err := u.rewire(ctx, u.Module); err != nil {
			return err
		}
		if err := u.snapshotAdded(ctx, known); err != nil {
			return err
		}
	}
	return u.converge(ctx)
}

// converge brings the services, then the module itself, in line with its config.
// One failing provider does not keep the others, or the module itself, from converging. A failed topology does:
// a script that migrates data must not find the wrong release running.
func (u *update) converge(ctx context.Context) error {
	var failures []string
	note := func(outcome provider.Outcome) {
		if err := u.note(outcome); err != nil {
			failures = append(failures, err.Error())
		}
	}
	var applied []service
	for _, s := range u.services {
		isTopology := s.Dependency == topology.Service && s.scripts == ""
		if isTopology && !u.prepared {
			continue // it has just been set up
		}
		outcome := u.request(ctx, s, component.ServiceRequest{Verb: component.Update, AllowDisruption: u.mayDisrupt()})
		note(outcome)
		switch {
		case isTopology && outcome.Err != nil:
			return errors.New(strings.Join(failures, "; "))
		case !isTopology && outcome.Ran && outcome.Err == nil:
			applied = append(applied, s)
		case !isTopology && u.lacksSystem(s, outcome):
			u.noteMissing(s, outcome)
		case !outcome.Ran && s.module.Name == "" && u.Requires(s.Dependency):
			u.env.Log.For(u.Name).Warnf("%s is skipped: nothing here provides it", s.Dependency)
		}
	}
	note(u.own(ctx, hook.Script{Name: u.convergeScript()}))
	for _, s := range applied {
		note(u.serveTest(ctx, s, gate))
	}
	if failures != nil {
		return errors.New(strings.Join(failures, "; "))
	}
	return nil
}

// convergeScript names the module's own script that brings it in line with its config.
func (u *update) convergeScript() string {
	if !u.has("update.sh") || u.record.Installing && u.has("install.sh") {
		return "install.sh"
	}
	return "update.sh"
}

// lacksSystem reports whether a component has skipped a required service, since the settings name no system for it.
func (u *update) lacksSystem(s service, outcome provider.Outcome) bool {
	return outcome.Unconfigured && u.Requires(s.Dependency)
}

func (u *update) noteMissing(s service, outcome provider.Outcome) {
	if u.missing == nil {
		u.missing = map[module.Dependency]string{}
	}
	u.missing[s.Dependency] = outcome.Skipped
}

// awaitReady polls ready.sh, quickly at first and then every five seconds. The test that follows has the last word.
func (t subject) awaitReady(ctx context.Context) {
	if !t.has("ready.sh") {
		return
	}
	limit := max(t.env.Settings.Update.ReadyTimeout.Duration, time.Second)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := engine.Poll(ctx, engine.NoLimit, 5*time.Second, func() (bool, error) {
		if t.own(ctx, hook.Script{Name: "ready.sh", Args: []string{t.Host()}}).Err == nil {
			return true, nil
		}
		return false, engine.Sleep(ctx, 250*time.Millisecond) // each try is a process, and may leave a log
	})
	if err != nil {
		t.env.Log.For(t.Name).Warnf("not ready after %s", limit)
	}
}
