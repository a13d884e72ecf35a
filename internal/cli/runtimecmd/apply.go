package runtimecmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site/local"
	"mothership/internal/workload/attempt"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/service"
	"mothership/internal/workload/topology"
)

// serveRequest plans or applies a topology from a file.
func (h Host) serveRequest(ctx context.Context, env local.Env, request engine.Request, apply bool) (result engine.Result, err error) {
	debug.SetGCPercent(400) // a collection takes a tenth of an apply with nothing to do, and this process is short-lived
	goal := attempt.Goal{Graph: request.Graph, Options: runner.Options{Adopt: request.Adopt}}
	if request.Options != nil {
		if err := json.Unmarshal(request.Options, &goal.Options.Options); err != nil {
			return result, err
		}
	}
	mode := runner.Look
	if apply {
		mode = runner.Idle
	}
	err = h.Open.With(ctx, env, request.Graph.Name, mode, func(t *runner.Topology) (err error) {
		if err := cmp.Or(checkFile(t, goal), t.RequireHome(apply)); err != nil {
			return err
		}
		if goal.Graph, _, err = service.ResolveRoutes(t, "", goal.Graph); err != nil {
			return err
		}
		if !apply {
			result, err = t.Preview(ctx, goal.Graph, goal.Options)
			return err
		}
		t.Claim("")
		result, err = attempt.Run(ctx, t, func() (attempt.Goal, error) { return goal, nil })
		return err
	})
	return result, err
}

// checkFile refuses a file that would take the place of a module's topology, or of another file's.
func checkFile(t *runner.Topology, goal attempt.Goal) error {
	name, file := t.Record.Name, goal.Graph.Labels[topology.LabelFile]
	if owner := cmp.Or(t.Record.Module, t.Journal.Module); owner != "" && files.Exists(t.Env.Config.Path(module.File(owner))) {
		return fmt.Errorf("topology %q belongs to module %q, and needs that module's variables and tests: "+
			"use 'mothership module reconcile %[2]s --apply', which takes --adopt too", name, owner)
	}
	applied := t.Record.Graph.Labels[topology.LabelFile]
	earlier, err := os.Stat(applied)
	if now, _ := os.Stat(file); err != nil || os.SameFile(earlier, now) || goal.Options.Replace {
		return nil //nolint:nilerr // a file that is gone has moved
	}
	return fmt.Errorf("a topology %q is applied from %s: give this one another name, or pass --replace to put %s in its place", name, applied, file)
}
