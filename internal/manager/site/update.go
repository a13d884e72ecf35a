package site

import (
	"cmp"
	"context"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/site/runlog"
)

func updateCommand() *cli.Command {
	return &cli.Command{
		Name: "update", Summary: "Run the update now, through its systemd unit where there is one", Example: "site-manager update --dry-run\nsite-manager update",
		Flags: []cli.Flag{
			cli.Bool("dry-run", "show incoming commits, pending migrations and the order, and change nothing"),
			cli.Bool("force", "try held releases, and modules whose tests are fatal beforehand; never permits downtime"),
			cli.Bool("allow-disruption", "permit downtime for modules that say rebootOk"),
			cli.Bool("no-git-pull", "work from the checkouts as they are"),
		},
		Tolerant: true, Run: update,
	}
}

func update(ctx context.Context, call *cli.Call) error {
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
