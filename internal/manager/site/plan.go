package site

import (
	"context"
	"time"

	"mothership/internal/cli"
	"mothership/internal/manager/site/plan"
)

const defaultPlanTimeout = 2 * time.Minute

func planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Summary: "Show what an update or a reconcile would change on the whole site; exit 2 if there are changes",
		Example: "site-manager plan",
		Flags:   []cli.Flag{cli.Duration("timeout", "how long each system has to answer, as a `DURATION` (default: 2m)")},
		Run: func(ctx context.Context, call *cli.Call) error {
			timeout := defaultPlanTimeout
			if call.IsSet("timeout") {
				timeout = call.Duration("timeout")
			}
			if timeout <= 0 {
				return cli.Usagef("--timeout must be more than 0")
			}
			s, err := call.Env.Config.Site()
			if err != nil {
				return err
			}
			p := plan.Gather(ctx, call.Env, s, timeout)
			if p.State == plan.Unknown {
				return call.Finish(p, cli.ExitFailed)
			}
			return call.Finish(p, cli.PendingIf(p.State == plan.Pending))
		},
	}
}
