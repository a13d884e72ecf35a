package sweep

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"mothership/internal/component/control"
	"mothership/internal/engine/dag"
	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/runlog"
)

// Options steer one sweep.
type Options struct {
	Jobs int
	// Timer says that the schedule started the run, and no operator.
	Timer bool
}

// Run sweeps the site, and adds what happened to the result. An error means that the sweep itself could not go on.
func Run(ctx context.Context, env local.Env, s site.Site, options Options, result *runlog.Result) error {
	updateComponents(ctx, env, result)
	if err := settleDefaultEnvironment(ctx, env.Config, s); err != nil {
		env.Log.Warnf("%s", err)
	}
	plan, err := NewPlan(env.Config, s, files.Read)
	if err != nil {
		return err
	}
	result.Warnings = append(result.Warnings, plan.Warnings...)

	permits := lifecycle.Options{ScheduledPass: options.Timer && s.AutomaticReboot, Pulled: result.Repositories}
	if request := result.Request; request != nil {
		permits.Force, permits.ScheduledPass = request.Force, permits.ScheduledPass || request.AllowDisruption
	}
	session := lifecycle.Open(ctx, env, s, result.ID, permits)
	defer session.Close()
	session.MoveSecretsOf(ctx, plan.Outside)
	watch := newWatch(ctx, env.Settings.Update.Probes)
	result.Modules = updateModules(ctx, env, session, plan, watch, options.Jobs)
	noteUnchangedControlPlane(result)
	testPinned(ctx, session, plan, watch, options.Jobs)
	result.Modules = append(result.Modules, plan.Outside...)
	if result.Outage = watch.conclude(result.Modules); result.Outage == nil && ctx.Err() == nil {
		reconcileProxy(ctx, env, result)
		findNewerImages(ctx, env, result)
		reportNetwork(ctx, env, result)
		rebootNodes(ctx, env, session, s, plan, result)
	}
	return context.Cause(ctx)
}

// testPinned tests the modules that a pin with an end leaves out, so that a broken service is still seen.
func testPinned(ctx context.Context, session *lifecycle.Session, plan Plan, watch *watch, jobs int) {
	dag.Each(len(plan.Tested), jobs, func(i int) {
		pinned := &plan.Outside[plan.Tested[i]]
		if ctx.Err() == nil && watch.outage == nil { // no update runs any more, so nothing writes it
			*pinned = session.Check(ctx, pinned.Module, pinned.Reason)
		}
	})
}

// noteUnchangedControlPlane marks the built-in module as unchanged, if the run has built and switched nothing.
func noteUnchangedControlPlane(result *runlog.Result) {
	built := slices.ContainsFunc(result.Components, func(c runlog.ComponentResult) bool { return c.Action == runlog.Built })
	switched := result.Rebuild != nil && result.Rebuild.Action == runlog.RebuildSwitched
	for i, m := range result.Modules {
		if m.Module == module.ControlPlane && m.Action == runlog.Updated {
			result.Modules[i].NoChange = !built && !switched
		}
	}
}

// updateComponents runs every component's update verb. A failure makes the control plane stale.
func updateComponents(ctx context.Context, env local.Env, result *runlog.Result) {
	for _, outcome := range control.Setup(ctx, env, control.Refreshed(ctx, env), "update") {
		if outcome.Status != 0 && ctx.Err() == nil {
			result.MarkStale(outcome.Component, "its update verb failed: "+outcome.Detail)
		}
	}
}

var environmentName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// settleDefaultEnvironment writes down the default that an older site.json leaves to its owner's name,
// since instances are named after it and the owner may change.
func settleDefaultEnvironment(ctx context.Context, root site.Root, s site.Site) error {
	if s.Doc.Has("defaultEnvironment") || !environmentName.MatchString(s.DefaultEnvironment) {
		return nil
	}
	return root.Edit(ctx, site.SiteFile, func(doc *jsondoc.Object) error {
		doc.Set("defaultEnvironment", s.DefaultEnvironment)
		return nil
	})
}

func updateModules(ctx context.Context, env local.Env, session *lifecycle.Session, plan Plan, watch *watch, jobs int) []runlog.ModuleResult {
	results := make([]runlog.ModuleResult, len(plan.Steps))
	// blocker names the broken module that keeps a step's dependants from their turn.
	blocker := make([]string, len(plan.Steps))
	after := make([][]int, len(plan.Steps))
	for i, step := range plan.Steps {
		after[i] = step.After
	}
	dag.Run(after, jobs, func(i int) {
		name := plan.Steps[i].Module.Name
		for _, provider := range plan.Steps[i].Providers {
			blocker[i] = max(blocker[i], blocker[provider])
		}
		results[i] = runlog.ModuleResult{Module: name, Action: runlog.NotAttempted, Version: plan.Versions[name]}
		switch {
		case ctx.Err() != nil:
			results[i].Reason = "the run was stopped"
		case blocker[i] != "":
			results[i].Reason = fmt.Sprintf("it depends on %s, which is not working", blocker[i])
		case !watch.begin(name):
			results[i].Reason = "the sweep halted at an outage"
		default:
			done := env.Log.Start(name)
			results[i] = session.Update(ctx, name)
			done()
			watch.end(ctx, name)
			if results[i].Broken {
				blocker[i] = name
			}
		}
		env.Log.For(name).Infof("%s", results[i].Outcome())
	})
	return results
}

// rebootNodes leaves it to the cluster module to reboot the nodes that wait for a new kernel.
func rebootNodes(ctx context.Context, env local.Env, session *lifecycle.Session, s site.Site, plan Plan, result *runlog.Result) {
	i := slices.IndexFunc(plan.Steps, func(step module.Step) bool { return step.Module.Name == "cluster" })
	if i < 0 || result.Modules[i].Broken {
		return
	}
	mode := "--dry-run"
	if s.AutomaticReboot {
		mode = "--execute"
	}
	output, err := session.RunScript(ctx, plan.Steps[i].Module, "reboot-cluster.sh", mode)
	result.Modules[i].Deferred = append(result.Modules[i].Deferred, output.Deferred...)
	if err == nil && output.Status != 0 {
		result.Reboot = runlog.RebootFailed
		result.Warnings = append(result.Warnings, output.Err().Error())
		env.Log.Warnf("%s", output.Err())
	}
}
