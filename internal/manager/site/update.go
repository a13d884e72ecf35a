package site

import (
	"cmp"
	"context"

	"mothership/internal/cli"
	"mothership/internal/control"
)

func updateCommand() *cli.Command {
	return &cli.Command{
		Name: "update", Summary: "Run the update now", Example: "site-manager update --dry-run\nsite-manager update",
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
	status, err := control.Run(ctx, call.Host, call.Stdout, "update-tappaas", append([]string{"run"}, call.GivenFlags()...)...)
	return cmp.Or(err, cli.Exit(status))
}
