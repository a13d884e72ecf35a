// Package podman is one suite for topologies. It runs against the simulated Podman, and under tests/with-podman against the real one.
package podman

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/containers/podman/v5/libpod/define"

	"mothership/internal/component/observe"
	"mothership/tests/harness"
	"mothership/tests/podmansim"
)

var realSocket = os.Getenv("TEST_PODMAN_SOCKET")

// A fixture is a site beside a Podman. The real one is shared, so "@" in any name, file or command stands for a word of this test's own.
type fixture struct {
	*harness.Site
	word   string
	socket string
	podman *http.Client
	// sim is of no use beside the real Podman.
	sim podmansim.Sim
}

var fixtures atomic.Int32

func newFixture(t testing.TB, settings string) *fixture {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	return newSerialFixture(t, settings)
}

func newSerialFixture(t testing.TB, settings string) *fixture {
	f := &fixture{Site: harness.NewSite(t, "[podman]\n"+settings), word: fmt.Sprint("t", fixtures.Add(1), "x"), socket: realSocket}
	if realSocket == "" {
		f.socket = f.Path("podman.sock")
		f.sim = podmansim.Start(t, f.socket)
	}
	f.Env = append(f.Env, "CONTAINER_HOST=unix://"+f.socket)
	f.podman = &http.Client{Transport: socketTransport(f.socket)}
	f.importImage("localhost/@:1")
	t.Cleanup(func() { f.Try("container-manager", "remove", f.word, "--force") })
	return f
}

func socketTransport(socket string) *http.Transport {
	return &http.Transport{MaxIdleConnsPerHost: 8, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
}

func needsReal(t testing.TB) {
	if realSocket == "" {
		t.Skip("skipped: this needs the real Podman of 'make test-podman'")
	}
}

func (f *fixture) own(text string) string { return strings.ReplaceAll(text, "@", f.word) }

// request calls Podman behind the product's back.
func (f *fixture) request(method, path string, body io.Reader) (int, string) {
	request, _ := http.NewRequest(method, "http://podman/v5.0.0/libpod"+f.own(path), body)
	reply, err := f.podman.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text)
}

// call is a request that must succeed, written as "POST /path BODY".
func (f *fixture) call(line string) string {
	f.T.Helper()
	parts := append(strings.SplitN(line, " ", 3), "")
	status, text := f.request(parts[0], parts[1], strings.NewReader(f.own(parts[2])))
	if status/100 != 2 && status != http.StatusNotModified {
		f.T.Fatalf("%s: %d %s", line, status, text)
	}
	return text
}

// entry is what the test image runs; the simulated Podman acts the same way.
const entry = `#!/bin/sh
trap 'exit 0' TERM INT
rm -f /tmp/ready; echo "$TAG" >/tmp/index.html; echo started
mkdir -p /tmp/.well-known; cp /tmp/index.html /tmp/.well-known/zaentrum-capability.json
(sleep "${READY_AFTER:-0}"; touch /tmp/ready; exec httpd -f -p 8080 -h /tmp) &
sleep "${DIE_AFTER:-86400}" & wait $!
exit "${EXIT_STATUS:-1}"
`

var rootFS = sync.OnceValue(func() []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	add := func(header tar.Header, content []byte) {
		header.Size, header.Mode = int64(len(content)), 0o777
		_ = writer.WriteHeader(&header)
		_, _ = writer.Write(content)
	}
	if busybox, err := os.ReadFile("/bin/busybox"); err == nil && realSocket != "" {
		add(tar.Header{Name: "tmp/", Typeflag: tar.TypeDir}, nil)
		add(tar.Header{Name: "bin/busybox"}, busybox)
		add(tar.Header{Name: "bin/entry"}, []byte(entry))
		add(tar.Header{Name: "bin/pg_isready"}, []byte("#!/bin/sh\ntest -e /tmp/ready\n"))
		for _, name := range strings.Fields("sh sleep rm touch httpd test false cat tail wget mkdir cp") {
			add(tar.Header{Name: "bin/" + name, Typeflag: tar.TypeSymlink, Linkname: "busybox"}, nil)
		}
	}
	_ = writer.Close()
	return archive.Bytes()
})

// importImage makes an image that serves its tag. changes are lines of a Containerfile.
func (f *fixture) importImage(name string, changes ...string) {
	f.T.Helper()
	name = f.own(name)
	f.importArchive(name, rootFS(), append([]string{`CMD ["/bin/entry"]`, "ENV TAG=" + name[strings.LastIndex(name, ":")+1:]}, changes...)...)
}

func (f *fixture) importArchive(name string, archive []byte, changes ...string) {
	f.T.Helper()
	query := url.Values{"reference": {name}, "changes": changes}
	if status, text := f.request("POST", "/images/import?"+query.Encode(), bytes.NewReader(archive)); status != http.StatusOK {
		f.T.Fatalf("import %s: %s", name, text)
	}
}

// topology writes t.yaml, the topology "@" with the given nodes.
func (f *fixture) topology(nodes ...string) { f.Write("t.yaml", f.topologyText(nodes...)) }

func (f *fixture) topologyText(nodes ...string) string {
	return f.own("desiredState: {namespace: test, name: @}\nnodes:\n  " + strings.Join(nodes, "\n  ") + "\n")
}

// app is a node whose container is "@-ID". spec holds further fields.
func app(id, spec string, dependsOn ...string) string {
	if !strings.Contains(spec, "image:") {
		spec = `image: "localhost/@:1", ` + spec
	}
	return fmt.Sprintf(`%s: {type: "container:app", dependsOn: [%s], spec: {name: @-%[1]s, %[3]s}}`, id, strings.Join(dependsOn, ", "), spec)
}

func database(spec string) string {
	return strings.Replace(app("db", "databaseName: d, username: u, password: {generate: pw}, dataVolume: @-data, "+spec), "container:app", "container:database", 1)
}

const volume = `data: {type: "container:volume", spec: {name: @-data}}`

// manager runs container-manager, which must end with the status and print the parts.
func (f *fixture) manager(status int, arguments string, parts ...string) string {
	f.T.Helper()
	out := f.Expect(status, "container-manager", strings.Fields(f.own(arguments))...)
	said := strings.Join(strings.Fields(out.Stdout+out.Stderr), " ")
	for _, part := range parts {
		harness.Contains(f.T, said, f.own(part))
	}
	return said
}

// apply applies t.yaml, and shows that nothing is left to do.
func (f *fixture) apply(parts ...string) string {
	f.T.Helper()
	said := f.manager(0, "apply t.yaml --settle 0s", parts...)
	f.manager(0, "plan t.yaml", "no changes")
	return said
}

// inspect describes the container "@-ID". One that is missing has no id, and the status "missing".
func (f *fixture) inspect(id string) define.InspectContainerData {
	data := define.InspectContainerData{State: &define.InspectContainerState{Status: "missing"}}
	if status, text := f.request("GET", "/containers/@-"+id+"/json", nil); status == http.StatusOK {
		harness.Must(f.T, json.Unmarshal([]byte(text), &data))
	}
	return data
}

// life identifies one run of one container.
func (f *fixture) life(id string) string {
	data := f.inspect(id)
	return fmt.Sprint(data.ID, data.State.Status, data.State.StartedAt)
}

// untouched returns a check that the containers have not been restarted or replaced since.
func (f *fixture) untouched(ids ...string) (check func()) {
	before := map[string]string{}
	for _, id := range ids {
		before[id] = f.life(id)
	}
	return func() {
		f.T.Helper()
		for id, life := range before {
			if f.life(id) != life || !f.inspect(id).State.Running {
				f.T.Fatalf("%s was %s, and is %s", id, life, f.life(id))
			}
		}
	}
}

func (f *fixture) awaitRunning(ids ...string) {
	f.T.Helper()
	for _, id := range ids {
		harness.Eventually(f.T, id+" runs", func() bool { return f.inspect(id).State.Running })
	}
}

func (f *fixture) status(id string) (w observe.Workload) {
	f.T.Helper()
	var list []observe.Workload
	harness.Must(f.T, json.Unmarshal([]byte(f.Run("container-manager", "status", "--json").Stdout), &list))
	for _, w := range list {
		if w.Name == f.own("@-"+id) {
			return w
		}
	}
	f.T.Fatalf("no %s in %+v", id, list)
	return w
}

// awaitFault waits until status shows a fault, written as "CLASS REASON".
func (f *fixture) awaitFault(id, want string) observe.Workload {
	f.T.Helper()
	var w observe.Workload
	if !harness.Within(30*time.Second, func() bool {
		w = f.status(id)
		return w.Fault != nil && fmt.Sprint(w.Fault.Class, " ", w.Fault.Reason) == want
	}) {
		f.T.Fatalf("%s has the fault %+v, want %s", id, w.Fault, want)
	}
	return w
}

// watch starts the watcher, and waits until it has reached Podman.
func (f *fixture) watch() (process *os.Process) {
	f.T.Helper()
	cmd := f.Start("podman-controller", "watch")
	harness.Eventually(f.T, "the watcher serves", func() bool {
		_, err := observe.Watched(context.Background(), f.Path("run"))
		return err == nil
	})
	return cmd.Process
}

// ports hands out numbers below those that the kernel picks, each once.
var ports atomic.Int32

func freePort(t testing.TB) string {
	for range 1000 {
		address := fmt.Sprint("127.0.0.1:", 20000+os.Getpid()%20*500+int(ports.Add(1)))
		if listener, err := net.Listen("tcp", address); err == nil {
			_ = listener.Close()
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

func publish(address string) string { return fmt.Sprintf("ports: {8080: %q}, ", address) }

var web = http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// page returns what an address serves, or "".
func page(address string) string {
	reply, err := web.Get("http://" + address)
	if err != nil {
		return ""
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return strings.TrimSpace(string(text))
}

func (f *fixture) awaitPage(address, want string) {
	f.T.Helper()
	harness.Eventually(f.T, address+" serves "+want, func() bool { return page(address) == want })
}

// startedAfter requires that one container started at least so long after another.
func (f *fixture) startedAfter(later, earlier string, gap time.Duration) {
	f.T.Helper()
	if got := f.inspect(later).State.StartedAt.Sub(f.inspect(earlier).State.StartedAt); got < gap {
		f.T.Fatalf("%s started %s after %s", later, got, earlier)
	}
}
