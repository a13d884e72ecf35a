// Package helper runs the Jobs with which kubernetes-controller works on data and images.
package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
)

// startLimit is the time that a Job has to get a node, its claims and its images.
const startLimit = 5 * time.Minute

// PurposeLabel marks the pod of a helper.
const PurposeLabel = "mothership.helper"

// A Crew runs the helpers of one topology.
type Crew struct {
	*store.State
	Client *api.Client
}

func (c Crew) nameFor(purpose string) string {
	return kube.Name(fmt.Sprintf("mothership-%s-%.25s-%.8s", purpose, c.Record.Name, c.Key.Digest("site", c.Record.Name)))
}

// run starts a Job in place of an earlier one of that purpose, and waits until isThere accepts its pod. The Job is removed once it has ended.
func (c Crew) run(ctx context.Context, purpose string, labels, spec kube.Object, isThere func(corev1.Pod) bool) (pod corev1.Pod, err error) {
	key := engine.Key{Kind: kube.Job, Name: c.nameFor(purpose)}
	if err := c.end(ctx, key); err != nil {
		return pod, err
	}
	labels[kube.NameLabel], labels[PurposeLabel] = key.Name, purpose
	maps.Copy(spec, kube.Object{"restartPolicy": "Never", "automountServiceAccountToken": false, "enableServiceLinks": false, "terminationGracePeriodSeconds": 1})
	const keptSeconds = 60
	template := kube.Object{"metadata": kube.Object{"labels": labels}, "spec": spec}
	job, err := c.Client.Apply(ctx, key, kube.Object{
		"apiVersion": "batch/v1", "kind": kube.Job, "metadata": kube.Object{"name": key.Name},
		"spec": kube.Object{"backoffLimit": 0, "ttlSecondsAfterFinished": keptSeconds, "template": template},
	}, api.ApplyOptions{})
	if err != nil {
		return pod, err
	}
	if pod, err = c.awaitPod(ctx, job, isThere); err != nil {
		err = errors.Join(err, c.Client.Delete(context.WithoutCancel(ctx), job))
	}
	return pod, err
}

func (c Crew) awaitPod(ctx context.Context, job *api.Object, isThere func(corev1.Pod) bool) (pod corev1.Pod, err error) {
	latest := errors.New("Kubernetes has made no pod for it: a quota or a policy of the namespace may forbid that") //nolint:staticcheck // a name
	err = engine.Poll(ctx, startLimit, 500*time.Millisecond, func() (bool, error) {
		live, err := c.Client.List(ctx, api.Pod)
		pods := live.Pods()[job.Name]
		if err != nil || len(pods) == 0 {
			return false, err
		}
		if pod = pods[len(pods)-1]; isThere(pod) {
			return true, nil
		}
		for _, status := range pod.Status.ContainerStatuses {
			if failure := driver.StartFailure(status); failure != nil && status.ImageID == "" {
				return false, failure.Err()
			}
		}
		failure := driver.PodFailure(pod, true)
		latest = cmp.Or(failure.Err(), fmt.Errorf("its pod has not started within %s", startLimit))
		if api.HasEnded(pod) {
			return false, latest
		}
		return false, nil
	})
	if errors.Is(err, engine.ErrTimeout) {
		err = latest
	}
	return pod, err
}

// end deletes a Job, and waits until its pod has gone: that of a command which was killed may still be at work.
func (c Crew) end(ctx context.Context, key engine.Key) error {
	err := engine.Poll(ctx, startLimit, 500*time.Millisecond, func() (bool, error) {
		live, err := c.Client.List(ctx, kube.Job)
		if job := live[key]; job != nil && job.DeletionTimestamp == nil {
			err = c.Client.Delete(ctx, job)
		}
		return live[key] == nil, err
	})
	if errors.Is(err, engine.ErrTimeout) {
		return engine.FinalFault(runner.NodeLost, fmt.Errorf("the earlier Job %s does not end: its node may be lost", key.Name))
	}
	return err
}
