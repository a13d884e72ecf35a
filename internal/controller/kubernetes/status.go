package kubernetes

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/component/observe"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/view"
	"mothership/internal/site/local"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

func status(ctx context.Context, call *cli.Call) error {
	list, err := workloads(ctx, call.Env, call.Arg(0))
	if err != nil {
		return err
	}
	return call.Print(list)
}

// workloads lists the containers of one topology, with "" of all, or with observe.Everything also the foreign ones.
func workloads(ctx context.Context, env local.Env, name string) (observe.WorkloadList, error) {
	records, list, err := readRecords(env, name)
	if err != nil || len(records) == 0 && name == "" {
		return list, err
	}
	v, err := readView(ctx, env)
	if err != nil {
		return nil, err
	}
	if name == observe.Everything {
		list = append(list, v.Foreign()...)
	}
	for _, r := range records {
		own, err := v.Of(r)
		if err != nil {
			return nil, err
		}
		list = append(list, own...)
	}
	return list, nil
}

// readRecords returns a record that cannot be read as a workload, so that it hides no other topology.
func readRecords(env local.Env, name string) ([]*store.Record, observe.WorkloadList, error) {
	if name != "" && name != observe.Everything {
		r, err := store.ReadApplied(env.Config, topology.Kubernetes, name)
		return []*store.Record{r}, observe.WorkloadList{}, err
	}
	records, unreadable, err := store.Readable(env.Config, topology.Kubernetes)
	return records, observe.UnreadableRecords(topology.Kubernetes, unreadable), err
}

func readView(ctx context.Context, env local.Env) (view.View, error) {
	client, err := api.Connect(env.Settings.Kubernetes)
	if err != nil {
		return view.View{}, err
	}
	return view.Read(ctx, client)
}
