package kubernetes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mothership/internal/site/problem"
	"mothership/internal/workload/history"
	"mothership/tests/harness"
)

// These stories need no node, since their only container is a job whose time does not come.

const (
	moduleRecord  = "config/.state/modules/shop.json"
	clusterRecord = "config/.state/kubernetes/topologies/shop.json"
	clusterHome   = "config/.state/kubernetes/homes/shop"
)

func withIdleModule(t *testing.T) cluster {
	t.Parallel()
	c := newCluster(t)
	c.declare(job("tidy", "true", `schedule: "TZ=UTC 0 0 29 2 *"`))
	c.Write("up/shop/topology.yaml", c.Read("shop.yaml"))
	c.Write("up/src/module-catalog.json", `{"applicationModules": [{"moduleName": "shop", "moduleJson": "shop/shop.json"}]}`)
	c.Write("up/shop/shop.json", `{"version": "1", "dependsOn": ["kubernetes:topology"]}`)
	c.Publish("up")
	c.says(0, "site repository add "+c.Path("up")+" --name modules")
	c.says(0, "add shop")
	return c
}

// cutOff does some work while the cluster does not answer.
func (c cluster) cutOff(do func()) {
	reachable := c.Read("kubeconfig")
	c.Write("kubeconfig", strings.Replace(reachable, ":6443", ":1", 1))
	do()
	c.Write("kubeconfig", reachable)
}

func (c cluster) isSuspended() bool {
	return c.kubectl("get cronjob tidy -o jsonpath={.spec.suspend}") == "true"
}

// killMove leaves what a move leaves that is killed once the module has arrived.
func (c cluster) killMove(from, to string, arrived time.Time) {
	c.Write(moduleRecord, fmt.Sprintf(`{"version": 1, "move": {"topology": "shop", "from": %q, "to": %q, "arrived": %q}}`,
		from, to, arrived.Format(time.RFC3339)))
}

// leave stops the copy on the cluster, as a move does.
func (c cluster) leave(status int) {
	c.says(status, `kubernetes service kubernetes:topology generation shop --detail={"action":"leave","stopped":{"by":"move"}}`)
}

func TestAStartThatTheClusterHasMissedIsMadeUpFor(t *testing.T) {
	c := withIdleModule(t)
	c.says(0, "stop shop")
	c.cutOff(func() { c.says(1, "start shop", "does not answer") })
	if !c.isSuspended() {
		t.Fatal("it was never stopped")
	}
	c.Start("podman-controller", "watch")
	harness.Eventually(t, "the watcher starts it", func() bool { return !c.isSuspended() })
}

func TestAMoveThatWasGivenUpIsNeverFinished(t *testing.T) {
	c := withIdleModule(t)
	c.leave(0)
	arrived := time.Now().UTC().Truncate(time.Second)
	c.killMove("kubernetes", "podman", arrived)
	c.Run("rm", clusterHome)
	c.says(1, "kubernetes remove shop", "may need this copy")

	c.Run("mv", "kubeconfig", "away")
	c.says(1, "module recover shop", "does not start again on Kubernetes")
	c.Run("mv", "away", "kubeconfig")
	long := arrived.Add(-2 * history.Probation)
	c.Write(moduleRecord, strings.Replace(c.Read(moduleRecord), arrived.Format(time.RFC3339), long.Format(time.RFC3339), 1))
	c.says(0, "start shop", "It runs on Kubernetes as before")
	if c.Run("test", "-e", clusterHome); c.isSuspended() {
		t.Fatal("it is not started again")
	}
}

func TestASourceThatDoesNotComeUpAgainCanBeMended(t *testing.T) {
	c := withIdleModule(t)
	c.leave(0)
	c.killMove("kubernetes", "podman", time.Now())
	c.kubectl("set image cronjob/tidy tidy=localhost/box:2")
	c.says(1, "module recover shop", "It is back on Kubernetes with its data, and does not come up there")
	c.says(0, "module reconcile shop --apply --adopt")
}

func TestACopyThatCouldNotBeStoppedIsNotCalledStopped(t *testing.T) {
	c := withIdleModule(t)
	c.Run("rm", clusterHome)
	c.Write("config/.state/topologies/shop.json", `{"version": 1, "name": "shop", "module": "shop"}`)
	c.cutOff(func() { c.leave(1) })
	c.says(1, "status", "a move could not stop its copy on Kubernetes")
	c.says(1, "kubernetes restart shop", "has its data on Podman")
	c.leave(0)
	if p := c.problemOf(problem.LeftBehind); p == nil || p.IsFault() {
		t.Fatalf("once it is stopped: %+v", p)
	}
}

func TestALostRecordDoesNotMoveATopology(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.declare(job("tidy", "true", `schedule: "TZ=UTC 0 0 29 2 *"`))
	c.applies("")
	c.Run("rm", clusterRecord)
	c.says(1, "container apply shop.yaml --runtime podman", "has its data on Kubernetes")
}

func TestPurgeSparesTheClaimOfATopology(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.declare(volume("shop"), job("tidy", "true", `schedule: "TZ=UTC 0 0 29 2 *", volumeMounts: {shop: /data}`, "shop"))
	c.applies("")
	c.kubectl("delete cronjob tidy")
	c.says(1, "kubernetes purge shop --yes", `is part of topology "shop"`)
	c.says(0, "container remove shop")
	c.says(1, "container purge shop --yes") // it means a volume of Podman
	if deleted := c.kubectl("get pvc shop -o jsonpath={.metadata.deletionTimestamp}"); deleted != "" {
		t.Fatal("the claim was deleted at", deleted)
	}
}
