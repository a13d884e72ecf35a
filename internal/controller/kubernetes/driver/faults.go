package driver

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
)

// A Failure is why a workload is not ready, in our classes of fault.
type Failure struct {
	Class           engine.Class
	Reason, Message string
	// mayPass says that an apply goes on waiting, as for a pod whose claim is not bound yet.
	mayPass bool
	// Pod has the output, if it has run. Restarted says that it has been started again since.
	Pod       string
	Restarted bool
}

// IsFinal reports whether waiting is of no use. It is false for nil.
func (f *Failure) IsFinal() bool { return f != nil && !f.mayPass }

// Err is nil for nil.
func (f *Failure) Err() error {
	if f == nil {
		return nil
	}
	return &engine.Fault{Class: f.Class, Reason: f.Reason, Final: true, Err: errors.New(f.Message)}
}

// IsReady reports whether all pods of a Deployment are new and available, or a Job has succeeded. A CronJob is always ready.
func IsReady(object *api.Object) bool {
	switch object.Kind {
	case kube.Job:
		succeeded, _ := JobResult(object)
		return succeeded
	case kube.Deployment:
		d := api.As[appsv1.Deployment](object.Raw)
		wanted, status := *d.Spec.Replicas, d.Status
		return status.ObservedGeneration >= d.Generation && status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted
	}
	return true
}

// IsActive reports whether a Job has not ended.
func IsActive(job *api.Object) bool {
	succeeded, failure := JobResult(job)
	return !succeeded && failure == ""
}

// JobResult says how a Job has ended, if it has.
func JobResult(object *api.Object) (succeeded bool, failure string) {
	for _, condition := range api.As[batchv1.Job](object.Raw).Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			return true, ""
		case condition.Type == batchv1.JobFailed:
			return false, cmp.Or(condition.Message, "it failed")
		}
	}
	return false, ""
}

// FailureOf says why a workload is not ready, or returns nil if it is just on its way.
func FailureOf(object *api.Object, pods []corev1.Pod) (found *Failure) {
	for _, pod := range pods {
		if f := PodFailure(pod, object.Kind != kube.Deployment); f.IsFinal() {
			return f
		} else if f != nil {
			found = f
		}
	}
	if object.Kind == kube.Job {
		if _, message := JobResult(object); message != "" {
			return &Failure{Class: engine.Permanent, Reason: "job-failed", Message: message}
		}
		return found
	}
	for _, condition := range api.As[appsv1.Deployment](object.Raw).Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && found == nil { // as by a quota
			found = &Failure{Class: engine.Transient, Reason: "unschedulable", Message: condition.Message, mayPass: true}
		}
	}
	return found
}

// PodFailure says what keeps a pod from running, or returns nil.
func PodFailure(pod corev1.Pod, isJob bool) *Failure {
	has := func(kind corev1.PodConditionType, status corev1.ConditionStatus) *corev1.PodCondition {
		i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == status })
		if i < 0 {
			return nil
		}
		return &pod.Status.Conditions[i]
	}
	// Only the control plane marks a pod as not ready while its node last said that its containers are.
	if has(corev1.PodReady, corev1.ConditionFalse) != nil && has(corev1.ContainersReady, corev1.ConditionTrue) != nil {
		return &Failure{Class: engine.Transient, Reason: runner.NodeLost, Message: fmt.Sprintf("its node %s does not answer", pod.Spec.NodeName), mayPass: true}
	}
	if unplaced := has(corev1.PodScheduled, corev1.ConditionFalse); unplaced != nil {
		message := "no node can run it: " + unplaced.Message
		if strings.Contains(message, "PersistentVolumeClaim") {
			message += " (a claim keeps the storage class that it was made with: after a wrong kubernetes.storage_class, purge it)"
		}
		return &Failure{Class: engine.Transient, Reason: "unschedulable", Message: message, mayPass: true}
	}
	if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed && !isJob {
		return nil // another pod takes its place
	}
	for _, status := range pod.Status.ContainerStatuses {
		if f := cmp.Or(StartFailure(status), endFailure(status, isJob)); f != nil {
			f.Pod = pod.Name
			return f
		}
	}
	return nil
}

// recovery is how long a container must stay up after a crash to count as well. A kubelet ends its back-off after the same time.
const recovery = 10 * time.Minute

// RecentCrash finds a container that runs again, and may be in a slow crash loop. It returns nil if there is none.
func RecentCrash(pods []corev1.Pod) *Failure {
	for _, pod := range pods {
		for _, status := range pod.Status.ContainerStatuses {
			if last := status.LastTerminationState.Terminated; last != nil && pod.DeletionTimestamp == nil && time.Since(last.FinishedAt.Time) < recovery {
				status.Ready = false
				f := endFailure(status, false)
				f.Pod = pod.Name
				return f
			}
		}
	}
	return nil
}

// A kubelet gives every failed pull the same reason. Only the text of the registry's answer tells them apart.
var (
	imageMissing = regexp.MustCompile(`(?i)not found|manifest unknown|name unknown`)
	loginRefused = regexp.MustCompile(`(?i)unauthorized|forbidden|denied`)
)

// StartFailure says why a container cannot be made, or returns nil.
func StartFailure(status corev1.ContainerStatus) *Failure {
	waiting := status.State.Waiting
	if waiting == nil {
		return nil
	}
	f := &Failure{Class: engine.Permanent, Message: cmp.Or(waiting.Message, waiting.Reason)}
	isPull := waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff"
	switch {
	case waiting.Reason == "InvalidImageName", waiting.Reason == "ErrImageNeverPull", isPull && imageMissing.MatchString(f.Message):
		f.Reason = "image-missing"
	case isPull && loginRefused.MatchString(f.Message):
		f.Reason = "login-refused"
	case isPull:
		f.Class, f.Reason, f.mayPass = engine.Transient, "registry", true
	case waiting.Reason == "CreateContainerConfigError", waiting.Reason == "CreateContainerError":
		f.Class, f.Reason, f.mayPass = engine.Transient, "error", true
	default:
		return nil
	}
	return f
}

func endFailure(status corev1.ContainerStatus, isJob bool) *Failure {
	ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	if ended == nil || status.Ready || isJob && ended.ExitCode == 0 {
		return nil
	}
	f := &Failure{Class: engine.Transient, Reason: "crash", Message: fmt.Sprintf("it ended with status %d", ended.ExitCode)}
	f.Restarted = status.State.Running != nil
	if ended.Reason == "OOMKilled" {
		f.Reason, f.Message = "oom", "it ran out of memory"
	} else if ended.Message != "" {
		f.Message += ": " + ended.Message
	}
	if isJob {
		f.Class, f.Reason = engine.Permanent, "job-failed"
	}
	return f
}
