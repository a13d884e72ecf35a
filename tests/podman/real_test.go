package podman

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"mothership/tests/harness"
)

func (f *fixture) cli(args ...string) string {
	f.T.Helper()
	cmd := exec.Command("podman", args...)
	cmd.Env = append(cmd.Environ(), "CONTAINER_HOST=unix://"+f.socket)
	out := harness.Capture(f.T, cmd)
	if out.Status != 0 {
		f.T.Fatal(out)
	}
	return out.Stdout
}

func (f *fixture) inside(id, command string) string {
	return f.cli("exec", f.own("@-"+id), "sh", "-c", command)
}

func TestATrueOutOfMemoryKill(t *testing.T) {
	needsReal(t)
	f := newFixture(t, "")
	f.topology(app("hog", `memory: 16m, cpus: 0.5, command: [sh, -c, "trap exit TERM; until rm /tmp/eat; do sleep 0.1; done; exec tail /dev/zero"]`))
	f.apply()
	f.watch()
	f.inside("hog", "touch /tmp/eat")
	f.awaitFault("hog", "transient oom")
	f.awaitRunning("hog")
}

func TestPulls(t *testing.T) {
	needsReal(t)
	f := newFixture(t, `settle = "0s"`)
	var outages, requests atomic.Int32
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	listener, err := net.Listen("tcp", "127.0.0.1:5000")
	harness.Must(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch manifest := strings.Contains(r.URL.Path, "/manifests/"); {
		case manifest && strings.Contains(r.URL.Path, "private"):
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"errors": [{"code": "UNAUTHORIZED", "message": "authentication required"}]}`)
		case manifest && requests.Add(1) > 0 && outages.Add(-1) >= 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			store.ServeHTTP(w, r)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	push := func(tag string) {
		f.importImage("localhost/@:"+tag, "ENV PUSHED=1")
		f.cli("push", "-q", f.own("localhost/@:"+tag), "127.0.0.1:5000/shop:latest")
	}
	address := freePort(t)
	shop := func(name string) string { return app("web", publish(address)+`image: "127.0.0.1:5000/`+name+`"`) }
	push("first")

	for name, fault := range map[string]string{"shop:absent": "permanent image-missing", "private:1": "permanent login-refused"} {
		f.topology(shop(name))
		f.manager(1, "apply t.yaml")
		f.awaitFault("web", fault)
	}
	outages.Store(2)
	f.topology(shop("shop:latest"))
	f.apply("503", "trying again")
	f.awaitPage(address, "first")

	push("second")
	requests.Store(0)
	if f.apply("no changes"); requests.Load() != 0 {
		t.Error("a plain apply asked the registry")
	}
	f.manager(0, "apply t.yaml --pull --settle 0s", "has moved")
	f.awaitPage(address, "second")

	// The sweep takes a moved tag, and an outage of the registry costs it nothing else.
	f.release("1", shop("shop:latest"))
	f.installShop()
	push("third")
	outages.Store(100)
	harness.Contains(t, f.Run("update-tappaas", "run").Stdout, "DEFERRED:")
	outages.Store(0)
	f.Run("update-tappaas", "run")
	f.awaitPage(address, "third")
}

// postgres is an image of this machine's PostgreSQL that behaves as the official one does, and its major version.
var postgres = sync.OnceValues(func() ([]byte, string) {
	var major bytes.Buffer
	cmd := exec.Command("bash", harness.Project()+"/tests/podman/postgres-image.sh")
	cmd.Stderr = &major
	archive, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprint(err, major.String()))
	}
	return archive, strings.TrimSpace(major.String())
})

func (f *fixture) importPostgres(name, major string) {
	archive, _ := postgres()
	f.importArchive(name, archive, `ENTRYPOINT ["/bin/entry"]`, `CMD ["postgres"]`, "USER postgres", "STOPSIGNAL SIGINT",
		"VOLUME /var/lib/postgresql/data", "ENV PGDATA=/var/lib/postgresql/data", "ENV PG_MAJOR="+major, "ENV NAME="+name)
}

// The published example, by hand and then as a module.
func TestGuestbookKeepsItsRows(t *testing.T) {
	needsReal(t)
	f, address := newFixture(t, `settle = "1s"`), freePort(t)
	_, major := postgres()
	f.importPostgres("localhost/pg:a", major)
	f.importPostgres("localhost/pg:b", major)
	f.importPostgres("localhost/pg:next", "99")
	f.Run("cp", "-R", harness.Project()+"/examples/guestbook", ".")
	apply := "apply guestbook/topology.yaml --var listen=" + address + " --var image=localhost/pg:"
	visits := 0
	visit := func() {
		t.Helper()
		visits++
		harness.Eventually(t, "the page answers", func() bool { return page(address+"/health") != "" })
		f.awaitPage(address, fmt.Sprint("Visitors so far: ", visits))
	}
	f.manager(0, apply+"a")
	visit()
	f.manager(0, apply+"b", "replace guestbook-db image:")
	visit()
	f.manager(1, apply+"next", "its data is from PostgreSQL "+major)
	f.watch()
	f.call("DELETE /containers/guestbook-db?force=true")
	visit()

	// The journal outlives the topology. Without that too, the data itself says what wrote it.
	f.manager(0, "remove guestbook")
	f.manager(1, apply+"next", "its data is from PostgreSQL "+major)
	f.Run("rm", "config/.state/generations/topologies/guestbook.json")
	f.manager(1, apply+"next", "its data is from PostgreSQL "+major)
	f.manager(0, "remove guestbook")

	f.Write("guestbook/guestbook.json", fmt.Sprintf(`{"dependsOn": ["podman:topology"], "variables": {"listen": %q, "image": "localhost/pg:a"}}`, address))
	f.Run("sh", "-c", "cd guestbook && module-manager add guestbook")
	defer f.manager(0, "remove guestbook --force")
	visit()
	f.Write("guestbook/serve.sh", "exit 3")
	harness.Contains(t, f.Expect(1, "update-tappaas", "sweep").Stdout, "guestbook-app: it ended with status 3", "rolled back")
	visit()
}

func TestTheShortRoute(t *testing.T) {
	needsReal(t)
	f := newFixture(t, `settle = "0s"`)
	_, major := postgres()
	f.importPostgres(f.own("localhost/@-pg:1"), major)
	f.manager(0, "new @ localhost/@-pg:1 orders --database-image localhost/@-pg:1 --env IDLE=1")
	f.Run("mothership", "add", "./"+f.word)
	t.Cleanup(func() { f.Try("mothership", "remove", f.word, "--remove", "--yes") })
	byURL := []string{"exec", f.word, "--", "sh", "-c", `env -u PGPASSWORD -u PGHOST psql -Atc 'select current_database()' "$DATABASE_URL"`}
	harness.Contains(t, f.Run("mothership", byURL...).Stdout, "orders")
	f.Run("mothership", "secret", "rotate", f.word, "db-password")
	harness.Contains(t, f.Run("mothership", byURL...).Stdout, "orders")
	harness.Contains(t, f.cli("exec", f.word, "psql", "-Atc", "select current_database()"), "orders")
}

func TestTheWatcherOutlivesPodmansService(t *testing.T) {
	needsReal(t)
	f := newSerialFixture(t, "")
	f.topology(app("a", ""))
	f.apply()
	f.watch()
	harness.Must(t, exec.Command("podman-service", "stop").Run())
	harness.Must(t, exec.Command("podman", "kill", f.own("@-a")).Run())
	harness.Must(t, exec.Command("podman-service", "start").Run())
	f.awaitRunning("a")
}

func TestDemoWithPodman(t *testing.T) {
	needsReal(t)
	f := newFixture(t, "")
	f.Env = append(f.Env, "DEMO_DIR="+f.Path("demo"))
	harness.Contains(t, f.Run(harness.Project()+"/examples/demo/demo.sh").Stdout,
		"installed worker", "(config and data)", "They are back", "Update ok: ", " of 4 modules updated")
}
