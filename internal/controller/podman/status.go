package podman

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/cluster"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/store"
	"mothership/internal/controller/podman/view"
	"mothership/internal/host"
)

func status(ctx context.Context, call *cli.Call) (err error) {
	var list cluster.WorkloadList
	if name := call.Arg(0); name == "" || name == cluster.Everything {
		list, err = allWorkloads(ctx, call.Host, name == cluster.Everything)
	} else {
		list, err = workloadsOf(ctx, call.Host, name)
	}
	if err != nil {
		return err
	}
	return call.Print(list)
}

func workloadsOf(ctx context.Context, h host.Host, name string) (cluster.WorkloadList, error) {
	record, err := store.ReadApplied(h.Config, name)
	if err != nil {
		return nil, err
	}
	client, err := api.Connect(ctx, h.Settings.Podman)
	if err != nil {
		return nil, err
	}
	v, err := view.ReadOne(ctx, h.Config, client, record)
	return v.Workloads, err
}

// allWorkloads needs no Podman while there is no topology, unless it is to list foreign containers too.
func allWorkloads(ctx context.Context, h host.Host, foreign bool) (cluster.WorkloadList, error) {
	records, err := store.All(h.Config)
	if err != nil || len(records) == 0 && !foreign {
		return cluster.WorkloadList{}, err
	}
	client, err := api.Connect(ctx, h.Settings.Podman)
	if err != nil {
		return nil, err
	}
	v, err := view.Read(ctx, h.Config, client, records)
	if err == nil && foreign {
		v.Complete(ctx, client, nil)
	}
	return v.Workloads, err
}
