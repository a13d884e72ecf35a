package podman

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"mothership/internal/site/problem"
	"mothership/tests/harness"
)

// A watchedRegistry is a real registry on loopback that lists the requests for it.
type watchedRegistry struct {
	*fixture
	store      http.Handler
	repository string
	limited    atomic.Bool
	mu         sync.Mutex
	requests   []string
}

func (f *fixture) startWatchedRegistry() *watchedRegistry {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	r := &watchedRegistry{fixture: f, store: store}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/v2/" {
			store.ServeHTTP(w, request)
			return
		}
		r.mu.Lock()
		r.requests = append(r.requests, request.Method+" "+request.URL.Path)
		r.mu.Unlock()
		if r.limited.Load() {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		store.ServeHTTP(w, request)
	}))
	f.T.Cleanup(server.Close)
	r.repository = server.Listener.Addr().String() + "/shop"
	return r
}

// push publishes an image that serves page. The simulated Podman cannot pull, so it gets the image directly.
func (r *watchedRegistry) push(tag, page string, changes ...string) {
	name, local := r.repository+":"+tag, r.own("localhost/@:"+page)
	if realSocket == "" {
		r.importImage(name, changes...)
		request := httptest.NewRequest(http.MethodPut, "/v2/shop/manifests/"+tag, strings.NewReader(`{"schemaVersion": 2}`))
		r.store.ServeHTTP(httptest.NewRecorder(), request)
		return
	}
	r.importImage(local, changes...)
	r.cli("push", "-q", local, name)
	r.cli("rmi", local)
}

func (r *watchedRegistry) asked() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := strings.Join(r.requests, ", ")
	r.requests = nil
	return text
}

func (r *watchedRegistry) advice(parts ...string) problem.Problem {
	r.T.Helper()
	p := r.problemOf(problem.NewerImage)
	if p == nil || p.IsFault() {
		r.T.Fatalf("%+v", r.state())
	}
	harness.Contains(r.T, p.What, parts...)
	return *p
}

func TestANewerVersionIsListedAndTakenWithOneCommand(t *testing.T) {
	s, address := shopModule{&ledger{fixture: newFixture(t, `settle = "1s"`)}}, freePort(t)
	r := s.startWatchedRegistry()
	ship := func(version, tag string) {
		s.fixture.release(version, volume, app("web", publish(address)+`volumeMounts: {/data: "@-data"}, image: "`+r.repository+":"+tag+`"`))
	}
	for _, tag := range []string{"1.0", "1.1", "1.2-rc1"} {
		r.push(tag, tag)
	}
	r.push("2.0", "2.0", "ENV DIE_AFTER=0")
	ship("1", "1.0")
	s.installShop()
	r.asked()
	s.night(0)
	if got := r.asked(); got != "HEAD /v2/shop/manifests/1.0, GET /v2/shop/tags/list" {
		t.Error("the night has asked:", got)
	}
	if s.night(0); r.asked() != "" {
		t.Error("a second run on one day has asked the registry again")
	}
	s.Run("sh", "-c", r.advice("runs 1.0, and 1.1 is out, and 2.0 is a new major version").Next)
	s.awaitPage(address, "1.1")
	if p := s.problemOf(problem.NewerImage); p != nil {
		t.Errorf("%+v", p)
	}
	s.says(1, "mothership set shop --image web=1.0", "an earlier version")
	s.says(64, "mothership set shop --image web=other/app:2", "is no tag")

	ship("2", "1.0")
	s.night(0)
	s.awaitPage(address, "1.1")
	s.says(2, "mothership set shop --image web=2.0", "rolled back")
	s.night(0)
	s.awaitPage(address, "1.1")

	r.push("1.3", "1.3")
	ship("3", "1.3")
	s.night(0)
	s.awaitPage(address, "1.3")
}

func TestAMovedTagIsListedAndTakenByItsDigest(t *testing.T) {
	needsReal(t)
	s, address := shopModule{&ledger{fixture: newFixture(t, `settle = "0s"`)}}, freePort(t)
	r := s.startWatchedRegistry()
	r.push("1", "first")
	s.fixture.release("1", volume, app("web", publish(address)+`volumeMounts: {/data: "@-data"}, image: "`+r.repository+`:1"`))
	s.installShop()
	s.says(0, "mothership podman images", "nothing newer is known")
	for _, page := range []string{"second", "third"} {
		r.push("1", page)
		s.says(0, "mothership podman images")
		s.Run("sh", "-c", r.advice("its tag has a newer image").Next)
		s.awaitPage(address, page)
		s.says(0, "mothership podman images", "nothing newer is known")
	}
	r.push("2", "major")
	s.says(0, "mothership podman images")
	s.says(1, "mothership set shop --image web", "2 is a new major version")
	s.Run("sh", "-c", r.advice("2 is a new major version").Next)
	s.awaitPage(address, "major")
}

func TestARegistryThatLimitsTheRateIsLeftAlone(t *testing.T) {
	needsSimulated(t)
	f := newFixture(t, "")
	r := f.startWatchedRegistry()
	r.push("1.0", "")
	r.push("1.1", "")
	f.topology(app("a", `image: "`+r.repository+`:1.0"`), app("b", `image: "`+r.repository+`:1.1"`))
	f.apply()
	f.Run("podman-controller", "images")
	r.limited.Store(true)
	r.asked()
	harness.Contains(t, f.Expect(1, "podman-controller", "images").Stdout, "1.1 is out", "limits the rate")
	if got := r.asked(); strings.Contains(got, "1.1") || strings.Contains(got, "tags") {
		t.Error("it went on asking:", got)
	}
	r.advice("1.1 is out")
}
