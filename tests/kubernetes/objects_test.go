package kubernetes

import (
	"fmt"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	reference "github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"mothership/internal/site/problem"
	"mothership/tests/harness"
)

func TestJobsRunOnceBeforeTheirDependantsAndByHand(t *testing.T) {
	t.Parallel()
	c := withNodes(t)
	declare := func(tag, migration string) {
		c.declare(app("db", "1", ""), job("migrate", migration, "env: {KEY: {generate: key}}", "db"), app("web", tag, "memory: 100m, cpus: 1", "migrate"),
			job("tidy", "echo nothing to tidy; exit 4", `schedule: "TZ=UTC 0 0 29 2 *"`))
	}
	declare("1", "wget -qO- db:8080")
	c.says(2, plan, "create db Deployment is missing")
	c.applies("")
	c.says(0, "container status", "shop db 1/1 running", "shop migrate finished", "shop tidy scheduled")
	c.says(0, "container logs shop migrate", "1")
	c.says(1, "container run shop tidy", "tidy | nothing to tidy", "status 4")
	c.says(1, "status", "its job tidy failed")

	declare("2", "echo $KEY is refused; exit 3")
	c.says(2, plan, "web.image: localhost/box:1 -> localhost/box:2")
	c.says(1, apply, "it ended with status 3", "migrate | *** is refused", "web blocked")
	declare("1", "wget -qO- db:8080")
	c.says(0, plan, "no changes")
}

func TestASlowLoopOfRunningOutOfMemoryStaysAProblem(t *testing.T) {
	t.Parallel()
	c := withNodes(t)
	c.declare(app("web", "1", `memory: 32m, command: [sh, -c, "httpd -p 8080 -h /www; sleep 20; exec dd if=/dev/zero of=/dev/null bs=200M"]`))
	c.says(0, apply)
	c.await("it runs again, and its fault is still shown", func() bool {
		return strings.Contains(c.says(0, "container status"), "1/1 running oom (transient")
	})
}

func TestAFailedChangeIsUndone(t *testing.T) {
	t.Parallel()
	c := withNodes(t)
	harness.Must(t, serveRegistry())
	c.Write("password", "first-one")
	good := app("web", "1", "env: {PASSWORD: {file: password}}")
	c.declare(good)
	c.applies("")
	c.Write("password", "second-one")
	c.says(2, plan, "web.PASSWORD: changed", "Deployment: secrets: changed")
	c.declare(app("web", "2", `env: {PASSWORD: {file: password}}, command: [sh, -c, "echo it broke; exit 7"], aliases: [new]`))
	c.says(1, apply, "it ended with status 7", "web | it broke", "the earlier state is back")
	if got := c.inside("web", "echo $PASSWORD; cat /www/index.html") + c.kubectl("get service new --ignore-not-found"); got != "first-one\n1" {
		t.Fatalf("after going back, it has %q", got)
	}
	c.declare(app("web", "2", `command: [sh, -c, "httpd -p 8080 -h /www; sleep 20; exit 8"]`))
	c.says(1, apply+" --settle 3m", "it ended with status 8", "the earlier state is back")
	c.declare(strings.Replace(good, "localhost/box:1", registryHost+"/absent:1", 1))
	c.says(1, apply, "absent:1", "not found")
	c.says(0, "container status", "1/1 running")
}

// A scheduled job has no pods for now, so this needs no node.
func TestOnlyWhatIsOursIsChanged(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	nightly := job("tidy", "true", `schedule: "TZ=UTC 0 0 29 2 *", memory: 2g, cpus: 2`)
	c.kubectl("create cronjob stranger --image localhost/box:1 --schedule @yearly")
	c.declare(nightly, strings.ReplaceAll(nightly, "tidy", "stranger"))
	c.says(1, apply, "exists and is not ours", "--adopt")
	c.declare(nightly, strings.ReplaceAll(nightly, "tidy", "second"))
	c.applies("")

	c.kubectl("set image cronjob/tidy tidy=localhost/box:2")
	c.says(1, apply, "another manager owns a field", "kubectl-set")
	harness.Contains(t, c.kubectl("get cronjob tidy -o wide"), "box:2")
	c.applies("--adopt")
	c.kubectl("annotate cronjob tidy note=mine")
	c.kubectl("delete networkpolicy --all")
	c.declare(nightly)
	c.applies("", "NetworkPolicy is missing", "CronJob is no longer declared")
	harness.Contains(t, c.kubectl("get cronjobs -o jsonpath={..metadata.name}/{..note}"), "stranger tidy/mine")

	c.Write("shop.yaml", strings.Replace(c.Read("shop.yaml"), "name: shop", "name: till", 1))
	c.says(1, apply+" --adopt", `belongs to "shop"`)
	c.kubectl("delete rolebinding mothership")
	c.await("the rights are gone", func() bool { return c.Try("mothership", "kubernetes", "status").Status == 1 })
	c.says(1, "container remove shop", "forbidden")
	c.says(1, "doctor", "check the setting kubernetes.namespace")
}

func TestDataIsNeverLeftBehindOrUpdatedWithoutASnapshot(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.Write("mothership.toml", c.Read("mothership.toml")+"[backup]\nimage = 'NO IMAGE'\n")
	declare := func(claim, script string) {
		c.declare(volume(claim), job("tidy", script, `schedule: "TZ=UTC 0 0 29 2 *", env: {KEY: {generate: key}}, volumeMounts: {`+claim+": /data}", claim))
	}
	declare("rows", "true")
	c.applies("")
	if key := c.Read("config/.state/secrets/shop/key"); len(key) < 16 || strings.Contains(c.kubectl("get cronjobs -o yaml"), strings.TrimSpace(key)) {
		t.Fatalf("the secret %q is outside the Secret", key)
	}
	c.says(1, "container apply shop.yaml --runtime podman", "has its data on Kubernetes")
	if os.Getenv("KUBE_NODES") != "0" {
		declare("rows", "false")
		c.says(1, apply, "nothing was changed", "backup.image")
	}
	declare("other", "true")
	c.says(1, apply, "the volume rows holds data", "--start-empty")
	declare("rows", "true")
	c.Run("mv", "config/.state/secrets/shop", "lost")
	c.says(1, apply, "a new value might not open the data")
	c.Run("mv", "lost", "config/.state/secrets/shop")

	c.says(1, "kubernetes purge rows --yes", "mounts the claim")
	c.says(0, "container remove shop", "The claim rows stays")
	c.applies("")
	c.kubectl("delete pvc rows")
	c.says(1, "status", "its claim held data")
	c.says(1, apply, "has vanished")
	c.applies("--start-empty --no-snapshot")
	c.says(0, "container remove shop")
	c.says(0, "kubernetes purge rows --yes")
	c.kubectl("wait --for=delete --timeout=2m pvc/rows")
}

func TestTheOwnersCommandsOnATopologyFromAFile(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for _, script := range []string{"true", "false"} {
		c.declare(job("tidy", script, `schedule: "TZ=UTC 0 0 29 2 *"`))
		c.applies("")
	}
	cronJob := func() string { return c.kubectl("get cronjob tidy -o jsonpath={.spec.suspend}{..args}") }
	c.says(0, "container history shop", "2")
	c.says(0, "container jobs shop", "tidy", "29 2")
	c.says(0, "container rollback shop --yes", "Generation 1 runs")
	c.says(0, "container stop shop")
	harness.Contains(t, cronJob(), `true["sh","-c","true"]`)
	c.says(1, apply, "stays stopped")
	c.says(0, "container start shop")
	harness.Contains(t, cronJob(), `false["sh","-c","true"]`)
	c.says(1, "container pause shop", "cannot be paused")
	c.says(0, "container resume shop")
	c.says(1, "kubernetes service kubernetes:topology test absent", "has not been applied")

	c.Write("config/.state/kubernetes/topologies/shop.json", "{")
	c.says(1, "status", "mothership kubernetes repair shop")
	c.says(0, "kubernetes repair shop")
	c.says(0, "kubernetes drift")
	c.kubectl("delete cronjob tidy")
	c.says(2, "kubernetes drift", "CronJob is missing")
	c.remedies(problem.ContainersDown)
}

func TestTheRequestsOfAnIdleApplyDoNotGrowWithTheApps(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	config, err := clientcmd.BuildConfigFromFlags("", c.Path("kubeconfig"))
	harness.Must(t, err)
	server, _ := url.Parse(config.Host)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(config)
	harness.Must(t, err)
	counter := harness.ServeDevice(t, proxy)
	c.kubectl("config --kubeconfig kubeconfig unset clusters.test.certificate-authority-data")
	c.kubectl("config --kubeconfig kubeconfig set-cluster test --insecure-skip-tls-verify --server " + counter.URL)
	requests := func(count int) int {
		var nodes []string
		for i := range count {
			nodes = append(nodes, job(fmt.Sprint("job", i), "true", `schedule: "TZ=UTC 0 0 29 2 *", memory: 1g, cpus: 1, env: {KEY: {generate: key}}`))
		}
		c.declare(nodes...)
		c.applies("")
		counter.Requests()
		c.says(0, apply, "no changes")
		return len(counter.Requests())
	}
	if few, many := requests(2), requests(20); few == 0 || many != few {
		t.Errorf("%d requests for 2 apps, and %d for 20", few, many)
	}
}

func TestAnImageThatKeepsDataOutsideItsVolumesIsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	tag, err := reference.NewTag(push(t, c.namespace+":1", "/bin/start", nil, "/var/cache/", "/data"))
	harness.Must(t, err)
	found, err := remote.Head(tag)
	harness.Must(t, err)
	declare := func(mounts string) { // by its digest, so that no node has to pull it
		nightly := job("tidy", "true", `schedule: "TZ=UTC 0 0 29 2 *", volumeMounts: {rows: /data}, `+mounts, "rows")
		c.declare(volume("rows"), strings.Replace(nightly, "localhost/box:1", tag.Context().Digest(found.Digest.String()).String(), 1))
	}
	declare("")
	c.says(1, apply, "tidy: its image keeps data in /var/cache, which would be lost")
	declare("tmpfs: {/var/cache: size=1m}")
	c.applies("")
}

func TestWhatAClusterCannotDoIsRefusedByName(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.Write("srv/file", "")
	c.declare(app("web", "1", "route: {port: 8080, host: shop.example.org}, bindMounts: {/srv: "+c.Path("srv")+"}"))
	c.says(1, apply, "web: bindMounts", "web: route: an Ingress cannot enforce private access")
	c.declare(app("web", "1", "replicas: 2"))
	c.says(1, "container apply shop.yaml --runtime podman", "has 2 replicas")
}
