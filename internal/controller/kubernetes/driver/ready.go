package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
)

const (
	// shortestPause is how long one reading serves all who wait, so that the requests do not grow with the apps.
	shortestPause = 200 * time.Millisecond
	longestPause  = time.Second
	// idleLimit is the time that a workload has to become ready, if the pass has not changed it.
	idleLimit = time.Minute
)

// A view is the workloads of the namespace, and their pods.
type view struct {
	objects api.Inventory
	// pods go by the name of their workload, the oldest first.
	pods map[string][]corev1.Pod
}

func (d *Driver) look(ctx context.Context) (view, error) {
	return d.progress.Get(shortestPause, func() (view, error) {
		objects, err := d.client.List(ctx, kube.Deployment, kube.Job, kube.CronJob, api.Pod)
		return view{objects, objects.Pods()}, err
	})
}

func (d *Driver) listPods(ctx context.Context) (map[types.UID]bool, error) {
	pods, err := d.client.List(ctx, api.Pod)
	known := map[types.UID]bool{}
	for _, pod := range pods {
		known[pod.UID] = true
	}
	return known, err
}

// Await waits until a Deployment is ready, or a Job has ended. It gives up as soon as a pod shows that it will not get there.
func (d *Driver) Await(ctx context.Context, w Work) error {
	limit := d.drafts[w.Node.Key()].Limit
	switch {
	case d.NoWait, w.Kind != kube.Deployment && w.Kind != kube.Job, w.Action == "" && (w.Kind == kube.Job || IsReady(w.Live.State)):
		return nil
	case w.Action == "":
		limit = idleLimit
	}
	var latest error
	err := engine.Poll(ctx, limit, longestPause, func() (done bool, _ error) {
		now, err := d.look(ctx)
		if err != nil { // the cluster may answer again, and its pods go on meanwhile
			latest = err
			return false, nil
		}
		done, failure := d.judge(now, w)
		if latest = failure.Err(); failure.IsFinal() {
			d.keepOutput(ctx, w.Node.Key(), failure)
			return false, latest
		}
		return done, nil
	})
	if !errors.Is(err, engine.ErrTimeout) {
		return err
	}
	if latest == nil {
		return engine.FinalFault("unhealthy", fmt.Errorf("it is not ready after %s", limit))
	}
	return latest
}

// judge looks at a workload as its step has left it.
func (d *Driver) judge(now view, w Work) (done bool, failure *Failure) {
	object, pods := now.objects[w.Node.Key()], now.pods[w.Name]
	if stored, found := d.applied.Load(w.Node.Key()); found {
		if applied := stored.(*api.Object); object == nil || object.UID != applied.UID || object.Generation < applied.Generation {
			return false, nil // the reading is older than the step
		}
	}
	if object == nil {
		return false, nil
	}
	var draining bool
	if w.Action == engine.Replace || slices.Contains(w.Effects, engine.Interrupts) {
		earlier, _ := d.earlierPods() // the step has read them
		isEarlier := func(pod corev1.Pod) bool { return earlier[pod.UID] }
		draining = slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return isEarlier(pod) && isDraining(pod) })
		pods = slices.DeleteFunc(slices.Clone(pods), isEarlier)
	}
	if IsReady(object) {
		return !draining, nil
	}
	return false, FailureOf(object, pods)
}

// Settle watches the Deployments whose pods the pass has made, and fails the step of the first that does not stay up.
func (d *Driver) Settle(ctx context.Context, steps []engine.Step, period time.Duration) {
	isWatched := func(step engine.Step) bool {
		return step.Kind == kube.Deployment && step.Action != engine.Delete && step.Action != engine.Wait
	}
	if !slices.ContainsFunc(steps, isWatched) {
		return
	}
	_ = engine.Poll(ctx, period, longestPause, func() (failed bool, _ error) { // running out of time is success
		now, err := d.look(ctx)
		for i, step := range steps {
			key := engine.Key{Kind: step.Kind, Name: step.Name}
			if err != nil || !isWatched(step) || now.objects[key] == nil || IsReady(now.objects[key]) {
				continue
			}
			if failure := FailureOf(now.objects[key], now.pods[step.Name]); failure.IsFinal() {
				d.keepOutput(ctx, key, failure)
				steps[i].Status, steps[i].Error, steps[i].Fault = engine.Failed, failure.Message, engine.FaultOf(failure.Err())
				return true, nil
			}
		}
		return false, nil
	})
}

// isDraining reports whether a pod that is on its way out may still answer a client.
func isDraining(pod corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && pod.DeletionTimestamp.After(time.Now()) && !api.HasEnded(pod) && PodFailure(pod, false) == nil
}

func (d *Driver) keepOutput(ctx context.Context, key engine.Key, f *Failure) {
	if f.Pod != "" {
		d.output.Store(key, d.client.LastLines(ctx, f.Pod, f.Restarted))
	}
}
