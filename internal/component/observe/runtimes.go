package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mothership/internal/component/process"
	"mothership/internal/component/program"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

// Everything stands for every container, foreign ones included, where a topology's name is expected.
const Everything = "*"

// KindUnseen is the kind of the one workload that stands for a runtime which does not answer, while the other does.
const KindUnseen = "unseen"

// WorkloadsOn asks a runtime's controller for the containers of one topology, or with "" of all. It leaves out what a move has left there.
func WorkloadsOn(ctx context.Context, env local.Env, on topology.Runtime, name string) (list WorkloadList, err error) {
	path, err := program.Find(on.Controller())
	if err != nil {
		return nil, err
	}
	args := []string{"status", "--json"}
	if name != "" {
		args = append(args, "--", name)
	}
	err = process.Ask(ctx, env, process.Call{Path: path, Args: args}, &list)
	return list.AtHome(env.Config), err
}

// clusterLimit is how long a look at the cluster may take. The portal's pages wait for it.
const clusterLimit = 5 * time.Second

// Cluster is WorkloadsOn for a caller that has to go on without the cluster.
func Cluster(ctx context.Context, env local.Env, name string) (WorkloadList, error) {
	ctx, cancel := context.WithTimeout(ctx, clusterLimit)
	defer cancel()
	list, err := WorkloadsOn(ctx, env, topology.Kubernetes, name)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("the cluster does not answer within %s", clusterLimit)
	}
	return list, err
}

// AtHome leaves out the containers that a move has left behind. It changes the list.
func (l WorkloadList) AtHome(root site.Root) WorkloadList {
	if !topology.HasUsedCluster(root) {
		return l
	}
	return slices.DeleteFunc(l, func(w Workload) bool { return w.Topology != "" && topology.Home(root, w.Topology) != w.On() })
}

// AllWorkloads lists the containers of every topology. A runtime that is the home of none is not asked.
func AllWorkloads(ctx context.Context, env local.Env) (WorkloadList, error) {
	all := WorkloadList{}
	for _, on := range topology.Runtimes {
		if !on.IsInUse(env.Config) {
			continue
		}
		list, err := WorkloadsOn(ctx, env, on, "")
		if err != nil {
			return nil, err
		}
		all = append(all, list...)
	}
	return all, nil
}

// Containers lists every container: as the watcher sees it, or, if none runs, by asking the controllers.
func Containers(ctx context.Context, env local.Env) (WorkloadList, error) {
	if list, err := Watched(ctx, env.Settings.RunDir); err == nil {
		return list, nil
	}
	return Beside(env,
		func() (WorkloadList, error) { return WorkloadsOn(ctx, env, topology.Podman, Everything) },
		func() (WorkloadList, error) { return Cluster(ctx, env, Everything) })
}

// Beside joins the containers of Podman with those of the cluster, if the site has one. It fails only if nothing can be seen.
func Beside(env local.Env, readPodman, readCluster func() (WorkloadList, error)) (WorkloadList, error) {
	list, err := readPodman()
	if env.Settings.Kubernetes.Kubeconfig == "" {
		return list, err
	}
	cluster, problem := readCluster()
	switch {
	case err != nil && problem != nil:
		return nil, errors.Join(err, problem)
	case err != nil:
		list = WorkloadList{unknown(topology.Podman, KindUnseen, "", err)}
	case problem != nil:
		cluster = WorkloadList{unknown(topology.Kubernetes, KindUnseen, "", problem)}
	}
	return slices.Concat(cluster, list), nil // of two with one name, a View finds the later one
}
