package module

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/module"
	"mothership/internal/site/runlog"
)

func updateCommand() *cli.Command {
	return &cli.Command{
		Name: "update", Args: "MODULE", Summary: "Update one module from its checkout, with tests and rollback",
		Example: "module-manager update website\nmodule-manager update tappaas-cicd", Complete: installedNames,
		Flags: updateFlags(),
		Run:   update,
	}
}

func updateFlags() []cli.Flag {
	return append(append(outputFlags(), dataFlags()...),
		environmentFlag(),
		cli.Bool("force", "update even if the release is held, or its tests are fatal before the update; never permits downtime"),
		cli.Bool("allow-disruption", "permit downtime"),
		cli.Bool("no-snapshot", "skip the snapshot and the test before the update"))
}

func update(ctx context.Context, call *cli.Call) error {
	if call.Arg(0) == module.ControlPlane {
		return updateControlPlane(ctx, call)
	}
	result, err := updateNamed(ctx, call)
	if err != nil {
		return err
	}
	return finishUpdate(call, result)
}

func updateNamed(ctx context.Context, call *cli.Call) (runlog.ModuleResult, error) {
	s, m, err := named(call)
	if err != nil {
		return runlog.ModuleResult{}, err
	}
	runs, err := lockOutRuns(call.Env, m.Name)
	if err != nil {
		return runlog.ModuleResult{}, err
	}
	defer runs.Release()
	session := open(ctx, call, s)
	defer session.Close()
	return session.Update(ctx, m.Name), nil
}

func finishUpdate(call *cli.Call, result runlog.ModuleResult) error {
	if result.Fatal {
		return call.Finish(result, cli.ExitFatal)
	}
	return call.Finish(result, cli.FailedUnless(!result.IsFailure() && result.Action != runlog.Held))
}

// updateControlPlane refreshes before it tests, so that a failing test can never keep out its own fix.
func updateControlPlane(ctx context.Context, call *cli.Call) error {
	env := call.Env
	refreshed, err := control.Run(ctx, env, env.Log.Writer(), "update-tappaas", "refresh")
	if refreshed != cli.ExitOK && refreshed != cli.ExitStale {
		return cmp.Or(err, cli.Exit(cli.ExitFailed))
	}
	if status, err := control.Run(ctx, env, env.Log.Writer(), "update-tappaas", "migrate"); status != cli.ExitOK {
		return cmp.Or(err, cli.Exit(cli.ExitFailed))
	}
	s, err := env.Config.Site()
	if err != nil {
		return err
	}
	runs, err := lockOutRuns(env, module.ControlPlane)
	if err != nil {
		return err
	}
	defer runs.Release()
	var stale []string
	if refreshed == cli.ExitStale {
		stale = append(stale, "a component did not build")
	}
	for _, outcome := range control.Setup(ctx, env, control.Refreshed(ctx, env), "update") {
		if outcome.Status != 0 {
			stale = append(stale, fmt.Sprintf("the update verb of %s failed: %s", outcome.Component, outcome.Detail))
		}
	}
	session := open(ctx, call, s)
	defer session.Close()
	result := session.Update(ctx, module.ControlPlane)
	if result.IsFailure() || stale == nil {
		return call.Finish(result, cli.FailedUnless(!result.IsFailure()))
	}
	return cli.WithCode(cli.ExitStale, fmt.Errorf("the control plane works, but is stale: %s", strings.Join(stale, "; ")))
}
