package kubernetes

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mothership/tests/harness"
)

// This runs before the parallel stories, which then have only the first node. That one has the claims.
func TestReplicasRollWithoutDowntimeAndOutliveANode(t *testing.T) {
	if os.Getenv("KUBE_NODES") == "1" {
		t.Skip("it needs two nodes: run 'make test-kubernetes'")
	}
	c := withNodes(t)
	declare := func(tag string) {
		c.declare(app("web", tag, "replicas: 2, route: {port: 8080, host: shop.example.org, access: public}"))
	}
	declare("1")
	c.applies("")
	harness.Contains(t, c.kubectl("get pods -o jsonpath={..nodeName}"), "node1", "node2")
	harness.Contains(t, c.kubectl("describe ingress web"), "door", "shop.example.org", "web:8080 (10.244.")
	address := c.kubectl("get service web -o jsonpath={.spec.clusterIP}")
	c.await("the Service leads to a pod", func() bool { return get(address) == "1" })

	var done atomic.Bool
	var asking sync.WaitGroup
	asking.Go(func() {
		for ; !done.Load(); time.Sleep(300 * time.Millisecond) {
			if got := get(address); got != "1" && got != "2" {
				t.Errorf("during the change, a client got %q", got)
			}
		}
	})
	declare("2")
	out := c.Try("mothership", strings.Fields(apply)...)
	done.Store(true)
	asking.Wait()
	if got := get(address); out.Status != 0 || got != "2" {
		t.Fatalf("it serves %q after %s", got, out)
	}

	c.Run("sh", "-c", `kill "$(cat "$0/node2.pid")"`, os.Getenv("CLUSTER_STATE"))
	c.await("the status names the node", func() bool {
		return strings.Contains(c.Try("mothership", "status").Stdout, "node-lost: its node node2 does not answer")
	})
	c.await("every request reaches the other replica", func() bool {
		for range 10 {
			if get(address) != "2" {
				return false
			}
		}
		return true
	})
}
