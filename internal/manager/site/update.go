package site

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/module"
	"mothership/internal/site/local"
	"mothership/internal/site/runlog"
)

func updateCommand() *cli.Command {
	return &cli.Command{
		Name: "update", Args: "[MODULE]", Summary: "Pull, then update the whole site or one module, with tests and rollback",
		Example: "site-manager update --dry-run\nsite-manager update\nsite-manager update website",
		Flags: append([]cli.Flag{
			cli.Bool("dry-run", "show incoming commits, pending migrations and the order, and change nothing"),
			cli.Bool("force", "try held releases, and modules whose tests are fatal beforehand; never permits downtime"),
			cli.Bool("allow-disruption", "permit downtime for MODULE, or for all modules that say rebootOk"),
			cli.Bool("no-git-pull", "work from the checkouts as they are"),
		}, moduleFlags()...),
		Complete: func(env local.Env) []string { return module.Names(env.Config) },
		Tolerant: true, Run: update,
	}
}

// moduleFlags are the flags of `module-manager update` that make sense for one module only.
func moduleFlags() []cli.Flag {
	return []cli.Flag{
		cli.String("environment", "with MODULE: the instance in environment `NAME`"),
		cli.Bool("carry-data", "with MODULE: copy the data from the old volume into the new volume at the same path"),
		cli.Bool("start-empty", "with MODULE: start with an empty volume in place of the earlier data"),
		cli.Bool("adopt", "with MODULE: take over volumes, containers and networks that are not ours"),
		cli.Bool("no-snapshot", "with MODULE: skip the snapshot and the test before the update"),
	}
}

func update(ctx context.Context, call *cli.Call) error {
	if call.Args().Present() {
		return updateModule(ctx, call)
	}
	for _, flag := range moduleFlags() {
		if name := flag.Names()[0]; call.IsSet(name) {
			return cli.Usagef("--%s is for one module; usage: %s MODULE --%[1]s", name, call.FullName())
		}
	}
	if !call.Bool("dry-run") {
		if unit := control.FindUpdateUnit(ctx, call.Env); unit != nil {
			defer unit.Close()
			result, err := unit.Run(ctx, runlog.NewRequest(call.Bool, cli.UserName()))
			if err != nil {
				return err
			}
			return call.Finish(result, cli.FailedUnless(result.OK))
		}
	}
	status, err := control.Run(ctx, call.Env, call.Stdout, "update-tappaas", append([]string{"run"}, call.GivenFlags()...)...)
	return cmp.Or(err, cli.Exit(status))
}

// updateModule is no update run: it leaves the control plane and the record of the last run as they are.
func updateModule(ctx context.Context, call *cli.Call) error {
	if call.Bool("dry-run") {
		return cli.Usagef("--dry-run takes no module; 'mothership plan' shows what would change")
	}
	s, err := call.Env.Config.Site()
	if err != nil {
		return err
	}
	name := module.InstanceName(s, call.Arg(0), call.String("environment"))
	if err := pullFor(ctx, call, name); err != nil {
		return err
	}
	args := append([]string{"update", name}, call.GivenFlags("environment", "dry-run", "no-git-pull")...)
	status, err := control.Run(ctx, call.Env, call.Stdout, "module-manager", args...)
	return cmp.Or(err, cli.Exit(status))
}

func pullFor(ctx context.Context, call *cli.Call, name string) error {
	skip := call.Bool("no-git-pull") || os.Getenv(runlog.NoPullVariable) == "1"
	if name == module.ControlPlane { // its update pulls by itself, unless the variable says no
		if skip {
			return os.Setenv(runlog.NoPullVariable, "1")
		}
		return nil
	}
	if _, err := module.Read(call.Env.Config, name); err != nil || skip {
		return err
	}
	if _, alive := runlog.Unfinished(call.Env.Config); alive {
		return runlog.ErrRunning
	}
	status, err := control.Run(ctx, call.Env, io.Discard, "update-tappaas", "pull", name)
	if err == nil && status != cli.ExitOK {
		return fmt.Errorf("module %q was not updated, because the pull failed; --no-git-pull updates it from the checkout as it is", name)
	}
	return err
}
