package view

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mothership/internal/component/observe"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// ByHandAnnotation marks a Job that the owner has started. kubectl uses it too.
const ByHandAnnotation = "cronjob.kubernetes.io/instantiate"

func (v View) describeJob(w *observe.Workload, r *store.Record, spec *topology.Container) {
	w.Job = &observe.Job{Topology: r.Name, Module: r.Module, Name: w.Name, Schedule: spec.Job.Schedule, Runs: []observe.JobRun{}}
	name := kube.Name(w.Name)
	for _, object := range v.runs[name] {
		if run := v.RunOf(object); run.Outcome == "" {
			w.Job.Running = &run
		} else {
			w.Job.Runs = append(w.Job.Runs, run)
		}
	}
	switch {
	case w.Job.Running != nil && r.Stopped == nil:
		w.State = observe.Running
	case spec.IsScheduled() && v.live[engine.Key{Kind: kube.CronJob, Name: name}] != nil:
		w.State = observe.Scheduled
	case !spec.IsScheduled() && r.Proven:
		w.State = observe.Finished
	case !spec.IsScheduled() && len(v.runs[name]) > 0:
		w.State = observe.Finished
		if failure := driver.FailureOf(v.runs[name][0], v.pods[name]); failure != nil {
			w.State = observe.JobFailed
			fail(w, failure, 1)
		}
	}
}

// RunOf describes a Job. Its output is in its pod, which PodsOf lists.
func (v View) RunOf(object *api.Object) observe.JobRun {
	run := observe.JobRun{Trigger: observe.BySchedule, Started: object.CreationTimestamp.Time}
	if driver.Owner(object) != "" {
		run.Trigger = observe.ByApply
	} else if object.Annotations[ByHandAnnotation] != "" {
		run.Trigger = observe.ByHand
	}
	succeeded, failure := driver.JobResult(object)
	if !succeeded && failure == "" {
		return run
	}
	for _, condition := range api.As[batchv1.Job](object.Raw).Status.Conditions {
		run.Ended = condition.LastTransitionTime.Time
	}
	if run.Outcome = observe.RunSucceeded; !succeeded {
		run.Outcome, run.Message = observe.RunFailed, driver.FailureOf(object, v.PodsOf(object)).Message
	}
	return run
}

// PodsOf lists the pods of a Job.
func (v View) PodsOf(job *api.Object) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(v.pods[job.Labels[kube.NameLabel]]), func(pod corev1.Pod) bool { return !metav1.IsControlledBy(&pod, job) })
}

// Object returns an object of the namespace, or nil.
func (v View) Object(kind, name string) *api.Object {
	return v.live[engine.Key{Kind: kind, Name: name}]
}
