package container

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/component/observe"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

func workloads(ctx context.Context, env local.Env, name string) (observe.WorkloadList, error) {
	if name == "" {
		return observe.AllWorkloads(ctx, env)
	}
	return observe.WorkloadsOn(ctx, env, topology.Home(env.Config, name), name)
}

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Args: "[NAME]", Summary: "Show each container's state and latest fault", Example: "container-manager status shop",
		Run: func(ctx context.Context, call *cli.Call) error {
			workloads, err := workloads(ctx, call.Env, call.Arg(0))
			if err != nil {
				return err
			}
			return call.Print(workloads)
		},
	}
}
