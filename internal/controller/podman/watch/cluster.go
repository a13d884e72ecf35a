package watch

import (
	"context"
	"io"
	"strings"
	"time"

	"mothership/internal/component/control"
	"mothership/internal/component/observe"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

const (
	// clusterAge is how long an answer of kubernetes-controller is used, and clusterDownAge how long its failure is.
	clusterAge     = time.Second
	clusterDownAge = 15 * time.Second
	// tendPause is the pause between two looks for interrupted work on the cluster.
	tendPause = 2 * time.Second
)

// clusterWorkloads is the portal's and the status's view of the cluster. The credentials stay with kubernetes-controller.
func (w *watcher) clusterWorkloads() (observe.WorkloadList, error) {
	age := clusterAge
	if w.clusterDown.Load() {
		age = clusterDownAge
	}
	return w.cluster.Get(age, func() (observe.WorkloadList, error) {
		list, err := observe.Cluster(context.Background(), w.env, observe.Everything)
		w.clusterDown.Store(err != nil)
		return list, err
	})
}

// tendCluster ends the updates, moves and backups that were killed on the cluster. Kubernetes would leave their containers stopped.
func (w *watcher) tendCluster(ctx context.Context) {
	retryAt := map[string]time.Time{}
	for engine.Sleep(ctx, tendPause) == nil {
		journals, _ := history.AllOn(w.env.Config, topology.Kubernetes) // the status reports one that cannot be read
		for _, j := range journals {
			if retryAt[j.Name].Before(time.Now()) && w.isAbandoned(j) {
				retryAt[j.Name] = time.Now().Add(recoverPause)
				w.recoverOnCluster(ctx, j)
			}
		}
	}
}

func (w *watcher) isAbandoned(j *history.Journal) bool {
	root := w.env.Config
	if j.Module != "" && module.IsBusy(root, j.Module) || files.IsLocked(root.LockFile(topology.LockName(j.Name))) {
		return false
	}
	return topology.Home(root, j.Name) == topology.Kubernetes && (j.Lease != nil || j.Attempt != nil || j.Module != "" && lifecycle.HasAttempt(root, j.Module))
}

func (w *watcher) recoverOnCluster(ctx context.Context, j *history.Journal) {
	defer w.poke()
	var said strings.Builder
	var err error
	if j.Module != "" && j.Lease == nil { // the outcome goes on record, and the status has it from there
		_, err = control.Run(ctx, w.env, io.Discard, "module-manager", "recover", j.Module)
	} else {
		_, err = control.Run(ctx, w.env, &said, topology.Kubernetes.Controller(), "recover", j.Name)
	}
	if err != nil {
		w.env.Log.For(j.Name).Warnf("%s", err)
	}
	if said.Len() > 0 {
		w.tellInterrupted(ctx, j.Name, said.String())
	}
}
