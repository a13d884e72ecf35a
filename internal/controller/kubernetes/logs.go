package kubernetes

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"mothership/internal/cli/runtimecmd"
	"mothership/internal/controller/kubernetes/adapter"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
)

// logs shows each run of each pod once. To follow, it looks for new runs every second.
func logs(ctx context.Context, t *runner.Topology, request runtimecmd.LogRequest) error {
	client, seen := adapter.ClientOf(t), map[string]bool{}
	var following sync.WaitGroup
	defer following.Wait()
	query := api.LogQuery{Tail: request.Tail, Follow: request.Follow}
	for {
		live, err := client.List(ctx, api.Pod)
		if err != nil && !request.Follow {
			return err
		}
		pods := live.Pods()
		for _, name := range request.Chosen {
			for _, pod := range newRuns(pods[kube.Name(name)], seen) {
				query := query
				following.Go(func() { copyLog(ctx, t, pod, query, func(line string) { request.Print(name, line) }) })
				if !request.Follow {
					following.Wait()
				}
			}
		}
		if !request.Follow && len(seen) == 0 {
			t.Env.Log.Warnf("no pod of it has started, and the log of a pod goes with the pod")
		}
		if query.Tail = -1; !request.Follow || engine.Sleep(ctx, time.Second) != nil {
			return nil //nolint:nilerr // Ctrl-C is how following ends
		}
	}
}

// newRuns names the pods whose latest run has not been seen, and marks those runs.
func newRuns(pods []corev1.Pod, seen map[string]bool) (names []string) {
	for _, pod := range pods {
		for _, status := range pod.Status.ContainerStatuses {
			if status.ContainerID != "" && !seen[status.ContainerID] {
				names, seen[status.ContainerID] = append(names, pod.Name), true
			}
		}
	}
	return names
}

func copyLog(ctx context.Context, t *runner.Topology, pod string, query api.LogQuery, show func(line string)) {
	log, err := adapter.ClientOf(t).Log(ctx, pod, query)
	if err == nil {
		defer log.Close()
	}
	for lines := bufio.NewReader(log); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		show(line)
	}
	if !errors.Is(err, io.EOF) && ctx.Err() == nil {
		t.Env.Log.For(pod).Warnf("%s", err)
	}
}
