package podman

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/view"
	"mothership/internal/site/local"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

func status(ctx context.Context, call *cli.Call) (err error) {
	var list observe.WorkloadList
	if name := call.Arg(0); name == "" || name == observe.Everything {
		list, err = allWorkloads(ctx, call.Env, name == observe.Everything)
	} else {
		list, err = workloadsOf(ctx, call.Env, name)
	}
	if err != nil {
		return err
	}
	return call.Print(list)
}

func workloadsOf(ctx context.Context, env local.Env, name string) (observe.WorkloadList, error) {
	record, err := store.ReadApplied(env.Config, topology.Podman, name)
	if err != nil {
		return nil, err
	}
	client, err := api.Connect(ctx, env.Settings.Podman)
	if err != nil {
		return nil, err
	}
	v, err := view.ReadOne(ctx, env.Config, client, record)
	return v.Workloads, err
}

// allWorkloads needs no Podman while there is no topology, unless it is to list foreign containers too.
func allWorkloads(ctx context.Context, env local.Env, foreign bool) (observe.WorkloadList, error) {
	applied, err := topology.Podman.Applied(env.Config)
	if err != nil || len(applied) == 0 && !foreign {
		return observe.WorkloadList{}, err
	}
	client, err := api.Connect(ctx, env.Settings.Podman)
	if err != nil {
		return nil, err
	}
	v, err := view.Read(ctx, env.Config, client)
	if err == nil && foreign {
		v.Complete(ctx, client, nil, new(view.Exits))
	}
	return v.Workloads, err
}
