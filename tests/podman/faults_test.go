package podman

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"mothership/internal/controller/podman/api"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/tests/harness"
)

// A tripwire stands between the product and Podman, and counts two points in each call that changes something:
// before Podman has it, and before the caller has the answer.
type tripwire struct {
	points, at atomic.Int32
	// trip runs at that point. That call gets no answer, and while down is set no other does.
	trip     func()
	down     atomic.Bool
	underWay sync.RWMutex
	// reads makes the calls that change nothing count too.
	reads atomic.Bool
	// sparesOwnGroup lets the calls of the test's own process group pass, such as a watcher's.
	sparesOwnGroup atomic.Bool
}

// While the site has frozenFile, Podman takes connections behind a tripwire and answers none, as after a SIGSTOP.
const frozenFile = "frozen"

func (f *fixture) tripwire(trip func()) *tripwire {
	w := &tripwire{trip: trip}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "podman"})
	proxy.Transport, proxy.ErrorHandler = socketTransport(f.socket), func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ErrorLog = log.New(io.Discard, "", 0) // a watcher that is killed breaks its stream off
	abortIfDown := func() {
		if w.down.Load() {
			panic(http.ErrAbortHandler)
		}
	}
	point := func(r *http.Request) {
		if (r.Method != http.MethodGet || w.reads.Load()) && w.points.Add(1) == w.at.Load() {
			w.trip()
			panic(http.ErrAbortHandler)
		}
		abortIfDown()
	}
	server := &http.Server{ConnContext: withCallerGroup, Handler: http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		for files.Exists(f.Path(frozenFile)) && engine.Sleep(r.Context(), 20*time.Millisecond) == nil {
			continue
		}
		if w.sparesOwnGroup.Load() && r.Context().Value(callerGroup{}) == unix.Getpgrp() {
			proxy.ServeHTTP(out, r)
			return
		}
		if strings.HasSuffix(r.URL.Path, "/attach") { // it lasts as long as the container, and changes nothing
			abortIfDown()
			proxy.ServeHTTP(out, r)
			return
		}
		w.underWay.RLock()
		defer w.underWay.RUnlock()
		point(r)
		answer := httptest.NewRecorder()
		proxy.ServeHTTP(answer, r.WithContext(f.T.Context()))
		point(r)
		for name, values := range answer.Header() {
			out.Header()[name] = values
		}
		out.WriteHeader(answer.Code)
		_, _ = io.Copy(out, answer.Body)
	})}
	listener, err := net.Listen("unix", f.Path("tripwire.sock"))
	harness.Must(f.T, err)
	go func() { _ = server.Serve(listener) }()
	f.T.Cleanup(func() { _ = server.Close(); f.Env = f.Env[:len(f.Env)-1] })
	f.Env = append(f.Env, "CONTAINER_HOST=unix://"+f.Path("tripwire.sock"))
	return w
}

type callerGroup struct{}

// withCallerGroup notes the process group at the other end of a connection.
func withCallerGroup(ctx context.Context, connection net.Conn) context.Context {
	group := -1
	if raw, err := connection.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if caller, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				group, _ = unix.Getpgid(int(caller.Pid))
			}
		})
	}
	return context.WithValue(ctx, callerGroup{}, group)
}

func (w *tripwire) arm(at int32) { w.points.Store(0); w.at.Store(at) }

// settle waits until Podman has finished what it was asked before the fault.
func (w *tripwire) settle() {
	w.underWay.Lock()
	defer w.underWay.Unlock()
	w.at.Store(0)
}

// A shop is a topology of which each release replaces both containers and a secret, and renames a third container.
type shop struct {
	*fixture
	address string
	release int
	volumes []string
}

func newShop(f *fixture) *shop {
	f.importImage("localhost/@:1", "VOLUME /var/lib/postgresql/data")
	f.importImage("localhost/@-job:1") // a container that keeps data is not renamed unasked
	return &shop{fixture: f, address: freePort(f.T)}
}

func (s *shop) next() {
	s.release++
	s.Write("token", fmt.Sprint("token", s.release))
	env := fmt.Sprintf("env: {TAG: %d, TOKEN: {file: token}}", s.release)
	s.topology(volume, database(env), app("web", publish(s.address)+env, "db"), app(fmt.Sprint("job", s.release%2), `image: "localhost/@-job:1"`))
}

// isUp reports whether there are just the three containers, running under their own names.
func (s *shop) isUp() bool {
	var all []api.Container
	harness.Must(s.T, json.Unmarshal([]byte(s.call("GET /containers/json?all=true")), &all))
	ours := slices.DeleteFunc(all, func(c api.Container) bool { return !strings.HasPrefix(c.Name(), s.word) })
	return len(ours) == 3 && !slices.ContainsFunc(ours, func(c api.Container) bool { return !c.Running() || strings.Contains(c.Name(), "--") })
}

// healed requires that the watcher alone brings one whole release back, this one or the one before.
func (s *shop) healed() {
	s.T.Helper()
	env := s.Env
	s.Env = append(slices.Clone(env), "CONTAINER_HOST=unix://"+s.socket)
	watcher := s.Start("podman-controller", "watch")
	s.Env = env
	harness.Eventually(s.T, "the watcher has healed it", func() bool {
		release, _ := strconv.Atoi(page(s.address))
		return release >= s.release-1 && s.isUp() && s.inspect(fmt.Sprint("job", release%2)).State.Running &&
			slices.Contains(s.inspect("db").Config.Env, fmt.Sprint("TAG=", release))
	})
	harness.Must(s.T, watcher.Process.Signal(os.Interrupt))
	_ = watcher.Wait() // it may have been stopped before it had begun
}

// whole requires that every file parses, that the next apply converges with nothing left over, and that the data is where it was.
func (s *shop) whole() {
	s.T.Helper()
	harness.Must(s.T, filepath.WalkDir(s.Path("config"), func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); strings.HasSuffix(path, ".json") && !json.Valid(text) {
			return fmt.Errorf("%s does not parse", path)
		}
		return err
	}))
	s.apply()
	s.awaitPage(s.address, fmt.Sprint(s.release))
	if !s.isUp() {
		s.T.Fatal(s.call("GET /containers/json?all=true"))
	}
	var volumes []string
	for _, id := range []string{"db", "web"} {
		var volume struct{ Name, CreatedAt string }
		harness.Must(s.T, json.Unmarshal([]byte(s.call("GET /volumes/"+s.volumeAt(id, "/var/lib/postgresql/data")+"/json")), &volume))
		volumes = append(volumes, fmt.Sprint(volume))
	}
	if s.volumes != nil && !slices.Equal(volumes, s.volumes) {
		s.T.Fatalf("the volumes were %v, and are %v", s.volumes, volumes)
	}
	s.volumes = volumes
	used := 1 + len(s.history()) // the password, and the token of each generation
	if secrets := strings.Count(s.call("GET /secrets/json"), `"`+s.word+`"`); secrets != used {
		s.T.Fatalf("%d secrets, and %d are in use", secrets, used)
	}
}

// seededPoints picks n of the points from 1 to last, and on the real Podman, which is slower, two unless TEST_ALL_POINTS is set.
func seededPoints(n int, last int32) (points []int32) {
	if realSocket != "" && os.Getenv("TEST_ALL_POINTS") == "" {
		n = 2
	}
	order := rand.New(rand.NewPCG(9, uint64(last))).Perm(int(last))
	for i := range n {
		points = append(points, int32(order[i%len(order)]+1))
	}
	return points
}

func TestKillsAtSeededPointsOfAnApply(t *testing.T) {
	for _, first := range []bool{true, false} {
		t.Run(map[bool]string{true: "first", false: "later"}[first], func(t *testing.T) {
			s := newShop(newFixture(t, ""))
			applies := make(chan *exec.Cmd, 1)
			var wire *tripwire
			wire = s.tripwire(func() { wire.down.Store(true); _ = (<-applies).Process.Kill() }) // its controller dies with it
			start := func(at int32) {
				if s.next(); first && s.release > 1 {
					s.manager(0, "remove @")
				}
				wire.arm(at)
			}
			for range 3 { // by the third, each has the same points
				start(0)
				s.manager(0, "apply t.yaml --settle 0s")
			}
			points := seededPoints(map[bool]int{true: 20, false: 40}[first], wire.points.Load())
			s.whole()
			for i, at := range points {
				start(at)
				apply := s.Start("container-manager", "apply", "t.yaml", "--settle", "0s")
				applies <- apply
				if err := apply.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
					t.Fatalf("at point %d it ended with %v", at, err)
				}
				t.Logf("killed at point %d", at)
				wire.settle()
				if wire.down.Store(false); !first && i%2 == 1 {
					s.healed()
				}
				s.whole()
			}
		})
	}
}

func TestPodmanIsRestartedInMidApply(t *testing.T) {
	s := newShop(newSerialFixture(t, ""))
	var wire *tripwire
	wire = s.tripwire(func() {
		if realSocket != "" {
			_ = exec.Command("podman-service", "stop").Run()
			_ = exec.Command("podman-service", "start").Run()
			return
		}
		wire.down.Store(true)
		time.AfterFunc(20*time.Millisecond, func() { wire.down.Store(false) })
	})
	for range 3 {
		s.next()
		wire.arm(0)
		s.manager(0, "apply t.yaml --settle 0s")
	}
	points := seededPoints(6, wire.points.Load())
	s.whole()
	for _, at := range points {
		s.next()
		wire.arm(at)
		out := s.Try("container-manager", "apply", "t.yaml", "--settle", "0s")
		t.Logf("restarted at point %d: %s", at, out)
		wire.settle()
		harness.Eventually(t, "Podman is back", func() bool { return !wire.down.Load() })
		// Whether it got through or went back, something serves before anybody acts.
		harness.Eventually(t, "the shop serves", func() bool { return page(s.address) != "" })
		s.whole()
	}
}
