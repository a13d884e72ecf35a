// Package kubernetes runs kubernetes-controller against the real cluster of tests/with-kubernetes, under the Role that we ship.
package kubernetes

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mothership/tests/harness"
)

// patience is how long an emulated node may take for anything.
const patience = 4 * time.Minute

var namespaces atomic.Int32

// A cluster is a site with a namespace of its own.
type cluster struct {
	*harness.Site
	namespace string
}

func newCluster(t testing.TB) cluster {
	if os.Getenv("TEST_KUBECONFIG") == "" {
		t.Skip("it needs a cluster: run 'make test-kubernetes'")
	}
	c := cluster{harness.NewSite(t, "[podman]\nsettle = '1s'"), fmt.Sprintf("test-%d-%d", os.Getpid(), namespaces.Add(1))}
	c.Env = append(c.Env, "KUBECONFIG="+os.Getenv("TEST_KUBECONFIG"), "CONTAINER_HOST=unix://"+os.Getenv("TEST_PODMAN_SOCKET"))
	c.kubectl("create namespace " + c.namespace)
	t.Cleanup(func() { c.kubectl("delete namespace --wait=false " + c.namespace) })
	c.kubectl("apply -f " + filepath.Join(harness.Project(), "modules/kubernetes/role.yaml"))
	c.kubectl("wait --for=jsonpath={.data.token} --timeout=2m secret/mothership-token")
	c.kubectl("wait --for=create --timeout=2m serviceaccount/default")
	token, err := base64.StdEncoding.DecodeString(c.kubectl("get secret mothership-token -o jsonpath={.data.token}"))
	harness.Must(t, err)
	c.Run("cp", os.Getenv("TEST_KUBECONFIG"), "kubeconfig")
	c.kubectl("config --kubeconfig kubeconfig set-credentials admin --token " + string(token))
	c.Write("mothership.toml", c.Read("mothership.toml")+
		fmt.Sprintf("\n[kubernetes]\nkubeconfig = %q\nnamespace = %q\ningress_class = 'door'\n", c.Path("kubeconfig"), c.namespace))
	return c
}

// withNodes is newCluster for a story whose pods must run.
// Of those, -test.short leaves only the move to the cluster.
func withNodes(t *testing.T) cluster {
	if os.Getenv("KUBE_NODES") == "0" || testing.Short() && t.Name() != "TestAModuleMovesToTheClusterAndIsRolledBackThere" {
		t.Skip("it needs nodes: run 'make test-kubernetes'")
	}
	return newCluster(t)
}

// kubectl acts as the cluster's admin.
func (c cluster) kubectl(line string) string {
	c.T.Helper()
	return c.Run("kubectl", append([]string{"--namespace", c.namespace}, strings.Fields(line)...)...).Stdout
}

func (c cluster) declare(nodes ...string) {
	c.Write("shop.yaml", "desiredState: {namespace: demo, name: shop}\nnodes:\n  "+strings.Join(nodes, "\n  ")+"\n")
}

// app is a container of the image that serves its tag.
func app(id, tag, spec string, needs ...string) string {
	return fmt.Sprintf(`%s: {type: "container:app", dependsOn: [%s], spec: {name: %[1]s, image: "localhost/box:%[3]s", health: {http: {port: 8080}}, %[4]s}}`,
		id, strings.Join(needs, ", "), tag, spec)
}

func job(id, script, spec string, needs ...string) string {
	return fmt.Sprintf(`%s: {type: "container:job", dependsOn: [%s], spec: {name: %[1]s, image: "localhost/box:1", command: [sh, -c, %[3]q], %[4]s}}`,
		id, strings.Join(needs, ", "), script, spec)
}

func volume(name string) string {
	return fmt.Sprintf(`%s: {type: "container:volume", spec: {name: %[1]s}}`, name)
}

const (
	plan  = "container plan --runtime kubernetes shop.yaml"
	apply = "container apply --runtime kubernetes shop.yaml"
)

// says runs a command of mothership, and requires its status and some parts of its output.
func (c cluster) says(status int, line string, parts ...string) string {
	c.T.Helper()
	text := strings.Join(strings.Fields(c.Expect(status, "mothership", strings.Fields(line)...).String()), " ")
	harness.Contains(c.T, text, parts...)
	return text
}

// applies requires an apply that succeeds, and an empty plan after it.
func (c cluster) applies(options string, parts ...string) {
	c.T.Helper()
	c.says(0, apply+" "+options, parts...)
	c.says(0, plan, "no changes")
}

func (c cluster) inside(name, script string) string {
	c.T.Helper()
	return strings.TrimSpace(c.Run("kubectl", "--namespace", c.namespace, "exec", "deploy/"+name, "--", "sh", "-c", script).Stdout)
}

func (c cluster) await(what string, holds func() bool) {
	c.T.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(time.Second) {
		if time.Now().After(end) {
			c.T.Fatalf("never: %s\n%s", what, c.kubectl("get pods -o wide"))
		}
	}
}

// get asks on a new connection, as a Service balances connections.
func get(address string) string {
	client := http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Get("http://" + address + ":8080")
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return strings.TrimSpace(string(body))
}
