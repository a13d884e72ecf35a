package kubernetes

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"mothership/tests/harness"
)

// readyAtOnce marks each new pod of the namespace as ready. It stands in for the nodes, since two emulated ones cannot run 50 apps.
func (c cluster) readyAtOnce() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("TEST_KUBECONFIG"))
	harness.Must(c.T, err)
	client, err := rest.HTTPClientFor(config)
	harness.Must(c.T, err)
	pods := config.Host + "/api/v1/namespaces/" + c.namespace + "/pods"
	watch, err := client.Get(pods + "?watch=1&resourceVersion=0") // without a version, this etcd makes the watch time out
	harness.Must(c.T, err)
	c.T.Cleanup(func() { _ = watch.Body.Close() })
	go func() {
		for events := json.NewDecoder(watch.Body); ; {
			var event struct{ Object corev1.Pod }
			if events.Decode(&event) != nil {
				return
			}
			if slices.ContainsFunc(event.Object.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }) {
				continue
			}
			ready := strings.NewReader(`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`)
			request, _ := http.NewRequest(http.MethodPatch, pods+"/"+event.Object.Name+"/status", ready)
			request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
			if reply, err := client.Do(request); err == nil {
				_ = reply.Body.Close()
			}
		}
	}()
}

func withApps(b *testing.B, count int) cluster {
	c := newCluster(b)
	var nodes []string
	for i := range count {
		nodes = append(nodes, app(fmt.Sprint("app", i), "1", ""))
	}
	c.declare(nodes...)
	return c
}

func (c cluster) median(name, line string) time.Duration {
	return harness.Median(7, func() time.Duration { return c.Time(name, strings.Fields(line)...) })
}

func BenchmarkCluster(b *testing.B) {
	ours, kubectl, helm := withApps(b, 50), newCluster(b), newCluster(b)
	objects := ours.Run("container-manager", "export", "shop.yaml").Stdout
	kubectl.Write("objects.yaml", objects)
	helm.Write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	helm.Write("chart/templates/objects.yaml", objects)
	for _, c := range []cluster{ours, kubectl, helm} {
		c.readyAtOnce()
	}
	applyAll, upgrade := "-n "+kubectl.namespace+" apply --server-side -f objects.yaml", "-n "+helm.namespace+" upgrade --install shop ./chart"

	up := ours.Time("mothership", strings.Fields(apply)...)
	time.Sleep(10 * time.Second) // the cluster's controllers get their allowance of requests back
	peerUp := kubectl.Time("sh", "-c", "kubectl "+applyAll+" && kubectl -n "+kubectl.namespace+" wait --for=condition=Available --timeout=5m deployments --all")
	b.ReportMetric(up.Seconds(), "s-up")
	b.ReportMetric(harness.Ratio(up, peerUp), "x-kubectl-up")

	helm.Run("helm", strings.Fields(upgrade+" --wait")...)
	idle := ours.median("mothership", apply)
	b.ReportMetric(idle.Seconds(), "s-idle")
	b.ReportMetric(harness.Ratio(kubectl.median("kubectl", applyAll), idle), "x-faster-than-kubectl")
	b.ReportMetric(harness.Ratio(helm.median("helm", upgrade), idle), "x-faster-than-helm")
}

// BenchmarkClusterReach reads Deployments that have no pods.
func BenchmarkClusterReach(b *testing.B) {
	var plans []time.Duration
	for _, count := range []int{100, 1000} {
		c := withApps(b, count)
		c.kubectl("create quota none --hard pods=0")
		first := c.Start("mothership", strings.Fields(apply)...)
		c.await("all are applied", func() bool { return c.Try("mothership", strings.Fields(plan)...).Status == 0 })
		harness.Must(b, first.Process.Signal(os.Interrupt))
		_ = first.Wait()
		plans = append(plans, c.median("mothership", plan))
		b.ReportMetric(plans[len(plans)-1].Seconds(), "s-plan")
		b.ReportMetric(c.median("mothership", "container status").Seconds(), "s-status")
		b.ReportMetric(harness.RunForPeakMB(b, c.Command("kubernetes-controller", "drift")), "MB")
	}
	b.ReportMetric(harness.Ratio(plans[1], plans[0]), "x-plan-of-100")
}
