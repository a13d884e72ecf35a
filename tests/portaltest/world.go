package portaltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"mothership/internal/component/observe"
	"mothership/tests/harness"
)

func ownHost() string { return fmt.Sprintf("127.1.%d.%d", os.Getpid()>>7&255, 1+os.Getpid()&127) }

// A World stands in for the watcher: it serves a list of workloads on the site's socket.
type World struct {
	site *harness.Site
	// Reads counts the requests for the list, and Others all requests but those for the list and the overview.
	Reads, Others atomic.Int32
	// Blind makes it answer as the watcher does when Podman is away.
	Blind atomic.Bool

	mu        sync.Mutex
	workloads observe.WorkloadList
	modules   string
}

// NewWorld starts with no workloads.
func NewWorld(s *harness.Site) *World {
	w := &World{site: s, workloads: observe.WorkloadList{}}
	s.Write("run/.keep", "")
	listener, err := net.Listen("unix", observe.WatcherSocket(s.Path("run")))
	harness.Must(s.T, err)
	server := &http.Server{Handler: http.HandlerFunc(w.serve)}
	go func() { _ = server.Serve(listener) }()
	s.T.Cleanup(func() { _ = server.Close() })
	return w
}

func (w *World) serve(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case r.Method == http.MethodGet && r.URL.Path == "/overview":
		fmt.Fprintf(out, `{"site": "test", "ok": true, "problems": [], "modules": [%s]}`, w.modules)
	case r.Method != http.MethodGet || r.URL.Path != "/workloads":
		w.Others.Add(1)
		http.NotFound(out, r)
	case w.Blind.Load():
		http.Error(out, "no answer from Podman", http.StatusServiceUnavailable)
	default:
		w.Reads.Add(1)
		_ = json.NewEncoder(out).Encode(w.workloads)
	}
}

// Put adds or replaces a container. It runs, in a topology, unless it says otherwise.
func (w *World) Put(workload observe.Workload) {
	if workload.Kind = "container"; workload.State == "" {
		workload.State, workload.Topology = observe.Running, "test"
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.workloads = append(slices.DeleteFunc(w.workloads, func(old observe.Workload) bool { return old.Name == workload.Name }), workload)
}

// Route makes the overview show one module, with an address.
func (w *World) Route(module, url string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.modules = fmt.Sprintf(`{"name": %q, "state": "running", "url": %q}`, module, url)
}

// Publish adds a container whose port 8080 is at an address.
func (w *World) Publish(name, address string) {
	w.Put(observe.Workload{Name: name, Image: "localhost/" + name + ":1", Published: map[uint16]string{8080: address}})
}

// An Addon is a container that serves a manifest, and whatever routes a test adds.
type Addon struct {
	*http.ServeMux
	Server   *httptest.Server
	manifest atomic.Pointer[string]
}

// Declare replaces the manifest.
func (a *Addon) Declare(manifest string) { a.manifest.Store(&manifest) }

// Addon starts one.
func (w *World) Addon(name, manifest string) *Addon {
	a := &Addon{ServeMux: http.NewServeMux()}
	a.Declare(manifest)
	a.HandleFunc(observe.ManifestPath, func(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, *a.manifest.Load()) })
	a.Server = w.Handler(name, a)
	return a
}

// Handler starts a container that answers in a way of its own.
func (w *World) Handler(name string, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	w.site.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	w.Publish(name, server.Listener.Addr().String())
	return server
}

// Example runs the example addon's two programs as processes, with their data in the folder "data". It returns the primary's address.
func (w *World) Example(p *Portal) string {
	s, address := p.Site, FreeAddress(p.T)
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", s.Path("heartbeat"), ".")
	build.Dir = filepath.Join(harness.Project(), "examples/heartbeat/app")
	if out := harness.Capture(s.T, build); out.Status != 0 {
		s.T.Fatal(out)
	}
	s.Write("data/.keep", "")
	s.Env = append(s.Env, "STORAGE_KEY=generated", "DATA_DIR="+s.Path("data"), "LISTEN="+address, "PORTAL_KEYS="+p.URL+"/.well-known/jwks.json")
	s.Start(s.Path("heartbeat"), "serve")
	s.Start(s.Path("heartbeat"), "work")
	w.Publish("heartbeat", address)
	w.Put(observe.Workload{Name: "heartbeat-worker"})
	harness.Eventually(s.T, "the example is installed", func() bool { return p.Send(Install("heartbeat")).Status == http.StatusOK })
	return address
}
