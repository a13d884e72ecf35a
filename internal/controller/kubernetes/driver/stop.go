package driver

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
)

// Stop stops some containers of a topology, side by side, and waits until their pods have ended. The next pass starts them again.
func Stop(ctx context.Context, client *api.Client, owner string, containers []string) error {
	live, err := client.List(ctx, kube.Deployment, kube.Job, kube.CronJob)
	if err != nil {
		return err
	}
	chosen := map[string]bool{}
	for _, name := range containers {
		for _, kind := range []string{kube.Deployment, kube.Job, kube.CronJob} {
			if object := live[engine.Key{Kind: kind, Name: kube.Name(name)}]; object != nil && Owner(object) == owner {
				chosen[object.Name] = true
				err = errors.Join(err, stop(ctx, client, object))
			}
		}
	}
	if err != nil || len(chosen) == 0 {
		return err
	}
	return awaitStop(ctx, func() (bool, error) { return endRuns(ctx, client, chosen) })
}

func stop(ctx context.Context, client *api.Client, object *api.Object) (err error) {
	switch object.Kind {
	case kube.Deployment:
		_, err = client.Override(ctx, object.Key(), kube.Object{"replicas": 0})
	case kube.CronJob:
		_, err = client.Override(ctx, object.Key(), kube.Object{"suspend": true})
	}
	return err
}

// endRuns deletes the Jobs of some workloads that have not ended, and reports whether none of their pods is left.
func endRuns(ctx context.Context, client *api.Client, chosen map[string]bool) (ended bool, err error) {
	live, err := client.List(ctx, kube.Deployment, kube.Job, api.Pod)
	ended = err == nil
	for _, object := range live {
		switch {
		case !chosen[object.Labels[kube.NameLabel]]:
		case object.Kind == kube.Job && IsActive(object):
			ended, err = false, errors.Join(err, client.Delete(ctx, object))
		case object.Kind == kube.Deployment:
			ended = ended && IsReady(object) // so that no pod is still about to be made
		case object.Kind == api.Pod:
			ended = ended && api.HasEnded(api.As[corev1.Pod](object.Raw))
		}
	}
	return ended, err
}

func awaitStop(ctx context.Context, hasStopped func() (bool, error)) error {
	err := engine.Poll(ctx, startLimit, longestPause, hasStopped)
	if errors.Is(err, engine.ErrTimeout) {
		return engine.FinalFault(runner.NodeLost, fmt.Errorf("its pods have not stopped within %s: their node may be lost", startLimit))
	}
	return err
}
