package container

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/component/observe"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Args: "[NAME]", Summary: "Show each container's state and latest fault", Example: "container-manager status shop",
		Run: func(ctx context.Context, call *cli.Call) error {
			workloads, err := observe.Workloads(ctx, call.Env, call.Arg(0))
			if err != nil {
				return err
			}
			return call.Print(workloads)
		},
	}
}
