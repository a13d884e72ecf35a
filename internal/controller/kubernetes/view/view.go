// Package view shows the cluster's workloads. It only reads.
package view

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"mothership/internal/component/observe"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// alarmAt is the number of restarts at which the owner is told without delay.
const alarmAt = 3

// A View is the namespace at one moment.
type View struct {
	live api.Inventory
	pods map[string][]corev1.Pod
	// runs has the Jobs of each job, the newest first.
	runs map[string][]*api.Object
}

// Read asks once for each kind, whatever the number of topologies.
func Read(ctx context.Context, client *api.Client) (View, error) {
	live, err := client.List(ctx, kube.Deployment, kube.Job, kube.CronJob, kube.Claim, kube.Service, api.Pod)
	v := View{live: live, pods: live.Pods(), runs: map[string][]*api.Object{}}
	for _, object := range live.Sorted() {
		if name := object.Labels[kube.NameLabel]; object.Kind == kube.Job {
			v.runs[name] = append(v.runs[name], object)
		}
	}
	for _, runs := range v.runs {
		slices.SortStableFunc(runs, func(a, b *api.Object) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	}
	return v, err
}

// Of lists the containers of a topology, and its volumes that have vanished.
func (v View) Of(r *store.Record) (list observe.WorkloadList, err error) {
	specs, err := store.Specs(r.Graph)
	for _, node := range r.Graph.Nodes {
		w := observe.Workload{
			Topology: r.Name, Name: node.Name, Kind: node.Kind, Module: r.Module, Paused: r.Paused, Stopped: r.Stopped, State: observe.Missing,
			Runtime: topology.Kubernetes, File: r.Graph.Labels[topology.LabelFile],
		}
		_, held := r.Volumes[node.Name]
		claim := v.live.Claim(node.Name)
		switch spec := specs[node.Name]; {
		case err != nil:
			return nil, err
		case node.Kind == topology.KindContainer:
			w.Image, w.Labels = spec.Image, spec.Labels
			v.describe(&w, r, spec)
		case node.Kind == topology.KindVolume && held && (claim == nil || claim.DeletionTimestamp != nil):
			fail(&w, &driver.Failure{Class: engine.Permanent, Reason: driver.VolumeMissing, Message: "its claim held data, and has been deleted"}, 1)
		default:
			continue
		}
		list = append(list, w)
	}
	slices.SortFunc(list, func(a, b observe.Workload) int { return cmp.Compare(a.Name, b.Name) })
	return list, err
}

func (v View) describe(w *observe.Workload, r *store.Record, spec *topology.Container) {
	name := kube.Name(w.Name)
	if spec.Job != nil {
		v.describeJob(w, r, spec)
	} else if object := v.live[engine.Key{Kind: kube.Deployment, Name: name}]; object != nil && driver.Owner(object) == r.Name {
		v.describeDeployment(w, object, v.pods[name])
	}
}

// Foreign lists the Deployments that no topology has made.
func (v View) Foreign() (list observe.WorkloadList) {
	for _, object := range v.live.Sorted() {
		if object.Kind != kube.Deployment || driver.Owner(object) != "" {
			continue
		}
		deployment := api.As[appsv1.Deployment](object.Raw)
		w := observe.Workload{
			Name: object.Name, Kind: topology.KindContainer, Runtime: topology.Kubernetes, Labels: observe.PublicLabels(object.Labels),
			Image: deployment.Spec.Template.Spec.Containers[0].Image,
		}
		v.describeDeployment(&w, object, v.selected(deployment))
		list = append(list, w)
	}
	return list
}

// selected lists the pods of a Deployment that need not have our label.
func (v View) selected(deployment appsv1.Deployment) (pods []corev1.Pod) {
	selector, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector)
	for _, pod := range v.pods[deployment.Spec.Template.Labels[kube.NameLabel]] {
		if err == nil && selector.Matches(labels.Set(pod.Labels)) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (v View) describeDeployment(w *observe.Workload, object *api.Object, pods []corev1.Pod) {
	deployment := api.As[appsv1.Deployment](object.Raw)
	count := &observe.Replicas{Desired: int(*deployment.Spec.Replicas)}
	count.Ready, count.Updated = int(deployment.Status.ReadyReplicas), int(deployment.Status.UpdatedReplicas)
	for _, pod := range pods {
		for _, status := range pod.Status.ContainerStatuses {
			count.Restarts += int(status.RestartCount)
		}
	}
	var failure *driver.Failure
	if !driver.IsReady(object) {
		failure = driver.FailureOf(object, pods)
	}
	switch w.Replicas = count; {
	case count.Desired == 0:
		w.State = "exited"
	case count.Ready > 0 && failure == nil:
		w.State = observe.Running
	case count.Ready > 0:
		w.State = observe.Unhealthy
	case failure == nil:
		w.State = "starting"
	default:
		w.State = "failing"
	}
	fail(w, cmp.Or(failure, driver.RecentCrash(pods)), max(count.Restarts, 1))
	v.locate(w, object.Name, pods)
}

func fail(w *observe.Workload, failure *driver.Failure, count int) {
	if failure == nil {
		return
	}
	if failure.Pod == "" || failure.Class == engine.Permanent { // the restarts have another cause
		count = 1
	}
	message := fmt.Sprintf("%.500s", strings.Join(strings.Fields(failure.Message), " "))
	w.Fault = &observe.Fault{Count: count, Incident: observe.Incident{Class: failure.Class, Reason: failure.Reason, Message: message, At: time.Now()}}
	if failure.Class == engine.Permanent || count >= alarmAt {
		w.Alarm = 1
	}
}

// locate finds where this machine reaches a workload: at the Service of its name, or at a pod if that Service has no address.
func (v View) locate(w *observe.Workload, name string, pods []corev1.Pod) {
	object := v.live[engine.Key{Kind: kube.Service, Name: name}]
	if object == nil {
		return
	}
	service := api.As[corev1.Service](object.Raw)
	host := service.Spec.ClusterIP
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		host = cmp.Or(ingress.IP, host)
	}
	if host == corev1.ClusterIPNone {
		for _, pod := range pods {
			if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
				w.Address = pod.Status.PodIP
			}
		}
		return
	}
	w.Published = map[uint16]string{}
	for _, port := range service.Spec.Ports {
		if port.Protocol == corev1.ProtocolTCP && host != "" {
			w.Published[uint16(port.Port)] = net.JoinHostPort(host, fmt.Sprint(port.Port))
		}
	}
}
