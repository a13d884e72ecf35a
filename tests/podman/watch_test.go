package podman

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mothership/internal/component/observe"
	"mothership/tests/harness"
)

func (f *fixture) awaitMail(part string) {
	f.T.Helper()
	harness.Eventually(f.T, "a mail says "+part, func() bool { return strings.Contains(f.Read("mail"), f.own(part)) })
}

func (f *fixture) mails() int { return strings.Count(f.Read("mail"), "\nSubject:") }

// heals makes a call, and waits for a new life of the container.
func (f *fixture) heals(id, call string) {
	f.T.Helper()
	before := f.life(id)
	f.call(call)
	harness.Eventually(f.T, id+" is healed after "+call, func() bool { return f.inspect(id).State.Running && f.life(id) != before })
}

func TestHealing(t *testing.T) {
	f := newFixture(t, `settle = "1m"`)
	f.Write("token", "hush")
	f.topology(app("a", ""), app("b", "env: {T: {file: token}}"), app("c", ""), app("bystander", ""))
	f.apply()
	f.Write("t.yaml", "a file that is being edited")
	f.Write("token", "not applied yet")
	watcher, check := f.watch(), f.untouched("bystander")
	f.Expect(1, "podman-controller", "watch")
	f.heals("a", "POST /containers/@-a/kill")
	f.heals("b", "DELETE /containers/@-b?force=true")
	f.heals("c", "POST /containers/@-c/stop")
	check()

	harness.Must(t, watcher.Kill())
	for id, fault := range map[string]string{"a": "transient crash", "c": "transient stopped"} {
		if w := f.awaitFault(id, fault); w.Fault.Count != 1 || w.State != "running" || len(w.History) != 1 {
			t.Errorf("%+v %+v", w, w.Fault)
		}
	}
	if f.mails() != 0 {
		t.Error(f.Read("mail"))
	}
}

func TestAFrozenContainerIsLeftAloneWhileOthersAreHealed(t *testing.T) {
	f := newFixture(t, "")
	f.topology(app("frozen", ""), app("other", ""))
	f.apply()
	f.call("POST /containers/@-frozen/pause")
	f.watch()
	f.heals("other", "POST /containers/@-other/kill")
	f.heals("other", "DELETE /containers/@-other?force=true")
	if state := f.inspect("frozen").State; !state.Paused || f.mails() != 0 {
		t.Errorf("it is %s; the mail: %s", state.Status, f.Read("mail"))
	}
	f.call("POST /containers/@-frozen/unpause")
}

func TestAnAppWaitsForItsDatabaseOnHealingAndAfterAReboot(t *testing.T) {
	f := newFixture(t, "")
	f.topology(volume, database("env: {READY_AFTER: 1}"), app("web", "", "db"))
	f.apply()
	f.call("POST /containers/@-web/kill")
	f.call("POST /containers/@-db/kill")
	f.watch()
	f.awaitRunning("web")
	f.startedAfter("web", "db", 900*time.Millisecond)

	// While it is paused, a topology stays down, although another is healed meanwhile.
	f.manager(0, "pause @")
	f.call("DELETE /containers/@-web?force=true")
	f.call("DELETE /containers/@-db?force=true")
	f.Write("other.yaml", strings.Replace(f.topologyText(app("other", "")), f.word, f.word+"-other", 1))
	f.manager(0, "apply other.yaml")
	defer f.manager(0, "remove @-other")
	f.heals("other", "POST /containers/@-other/kill")
	f.manager(0, "status @", "missing (healing paused)")
	f.manager(0, "resume @")
	f.awaitRunning("web")
	f.startedAfter("web", "db", 900*time.Millisecond)
}

func TestOneNoticeForACrashLoopAndOneForItsEnd(t *testing.T) {
	f := newFixture(t, `settle = "4s"`)
	f.topology(app("a", ""), volume, database(""))
	f.Write("t.yaml", f.Read("t.yaml")+"faultPolicy: [{nodeTypes: ['container:database'], tiers: [{threshold: 1}]}]\n")
	f.apply()
	f.watch()
	for kills := range 3 {
		if f.mails() != 0 {
			t.Fatalf("a notice after %d failures", kills)
		}
		f.heals("a", "POST /containers/@-a/kill")
	}
	f.awaitMail("@-a: crash")
	f.awaitMail("topology @ recovered")
	if w := f.status("a"); f.mails() != 2 || w.Fault.Count != 3 || !w.Fault.Recovered {
		t.Errorf("%+v\n%s", w.Fault, f.Read("mail"))
	}
	f.heals("db", "POST /containers/@-db/kill")
	f.awaitMail("@-db: crash")
}

func TestAPermanentFaultIsNotRetriedUntilTheNextApply(t *testing.T) {
	f := newFixture(t, `resync = "100ms"`)
	f.topology(app("a", `image: "localhost/@:late"`), app("b", ""))
	f.manager(1, "apply t.yaml")
	f.watch()
	f.importImage("localhost/@:late")
	f.heals("b", "POST /containers/@-b/kill")
	if w := f.awaitFault("a", "permanent image-missing"); w.Fault.Count != 1 || w.State != "missing" {
		t.Errorf("%+v", w)
	}
	f.apply("create @-a")
}

// A relay stands between the product and Podman, and meddles with the event stream, probes and lists.
type relay struct {
	silent, sick atomic.Bool
	// While hung is set, lists of containers get no answer, and are counted.
	hung        atomic.Bool
	waiting     atomic.Int32
	cut, inject chan string
	streams     atomic.Int32
}

func (f *fixture) relay() *relay {
	r := &relay{cut: make(chan string), inject: make(chan string)}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "podman"})
	proxy.Transport, proxy.FlushInterval = socketTransport(f.socket), -1
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch events := strings.HasSuffix(request.URL.Path, "/events"); {
		case strings.HasSuffix(request.URL.Path, "/healthcheck") && r.sick.Load():
			fmt.Fprint(w, `{"Status": "unhealthy"}`)
		case strings.HasSuffix(request.URL.Path, "/containers/json") && r.hung.Load():
			r.waiting.Add(1)
			<-request.Context().Done()
		case events && r.silent.Load():
			r.streams.Add(1)
			for {
				_ = http.NewResponseController(w).Flush()
				select {
				case event := <-r.inject:
					fmt.Fprintln(w, event)
				case <-r.cut:
					return
				case <-request.Context().Done():
					return
				}
			}
		default:
			proxy.ServeHTTP(w, request)
		}
	})}
	listener, err := net.Listen("unix", f.Path("relay.sock"))
	harness.Must(f.T, err)
	go func() { _ = server.Serve(listener) }()
	f.T.Cleanup(func() { _ = server.Close(); f.Env = f.Env[:len(f.Env)-1] })
	f.Env = append(f.Env, "CONTAINER_HOST=unix://"+f.Path("relay.sock"))
	return r
}

func TestWhatHappensInAGapOfTheStreamIsHealed(t *testing.T) {
	f := newFixture(t, "")
	f.topology(app("a", ""), app("b", ""))
	f.apply()
	old := f.inspect("b").ID
	f.topology(app("a", ""), app("b", "env: {NEW: 1}"))
	f.apply()
	r := f.relay()
	r.silent.Store(true)
	f.watch()
	check := f.untouched("b")
	died := fmt.Sprintf(`{"Type": "container", "Action": "died", "Actor": {"ID": %q, "Attributes": {"name": "%s-b", "mothership.topology": %[2]q}}}`, old, f.word)
	for _, meddle := range []func(){
		func() { r.cut <- "" },
		func() { r.inject <- "not an event" },
		func() { r.inject <- died; r.inject <- died }, // late, twice, and about another container
	} {
		f.call("POST /containers/@-a/kill")
		harness.Eventually(t, "it is down, or healed", func() bool { return f.inspect("a").State.Status != "stopping" })
		meddle()
		f.awaitRunning("a")
	}
	if check(); f.status("b").Fault != nil || r.streams.Load() != 3 {
		t.Errorf("%+v, after %d streams", f.status("b").Fault, r.streams.Load())
	}
}

func TestThePeriodicPassCoversASilentStream(t *testing.T) {
	f := newFixture(t, `resync = "500ms"`)
	f.topology(app("a", ""))
	f.apply()
	f.relay().silent.Store(true)
	f.watch()
	f.heals("a", "POST /containers/@-a/kill")
	f.heals("a", "DELETE /containers/@-a?force=true")
}

func TestAContainerThatFailsItsProbesIsRestarted(t *testing.T) {
	f := newFixture(t, `probe_interval = "200ms"`)
	f.topology(app("a", "health: {command: [test, -e, /tmp/ready], timeout: 2s}"), app("b", publish(freePort(t))+"health: {tcp: 8080}"))
	f.apply()
	r := f.relay()
	f.watch()
	before, check := f.life("a"), f.untouched("b")
	r.sick.Store(true)
	f.awaitFault("a", "transient unhealthy")
	harness.Eventually(t, "it is restarted", func() bool { return f.life("a") != before })
	r.sick.Store(false)
	harness.Eventually(t, "it is well", func() bool { return f.status("a").State == "running" })
	check()
}

func (f *fixture) watcher() *http.Client {
	return &http.Client{Transport: socketTransport(observe.WatcherSocket(f.Path("run"))), Timeout: time.Minute}
}

// served returns what the watcher answers at a path.
func (f *fixture) served(path string) string {
	f.T.Helper()
	reply, err := f.watcher().Get("http://watcher" + path)
	harness.Must(f.T, err)
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return string(text)
}

func TestMetricsDoNotWaitBehindAPassThatHangs(t *testing.T) {
	f := newFixture(t, `resync = "200ms"`)
	f.topology(app("a", ""))
	f.apply()
	r := f.relay()
	f.watch()
	r.hung.Store(true)
	harness.Eventually(t, "a pass hangs", func() bool { return r.waiting.Load() > 0 })
	r.hung.Store(false)
	harness.Contains(t, f.served("/metrics"), "mothership_podman_up 1")
}

func TestTheWatcherServesWorkloadsAndMetricsAndFeedsTheWatchdog(t *testing.T) {
	f := newFixture(t, "")
	f.topology(app("a", "labels: {zaentrum.io/addon: shop}"))
	f.apply()
	f.call(`POST /containers/create {"name": "@-theirs", "image": "localhost/@:1", "healthLogDestination": "local", "labels": {"password": "hush"}}`)
	defer f.call("DELETE /containers/@-theirs")
	f.Write("config/last-update-result.json", fmt.Sprintf(`{"ok": true, "start_time": %q}`, time.Now().AddDate(0, 0, -3).Format(time.DateTime)))
	systemd, err := net.ListenPacket("unixgram", f.Path("notify"))
	harness.Must(t, err)
	defer systemd.Close()
	f.Env = append(f.Env, "NOTIFY_SOCKET="+f.Path("notify"), "WATCHDOG_USEC=300000")
	f.watch()
	for _, want := range []string{"READY=1", "WATCHDOG=1", "WATCHDOG=1"} {
		message := make([]byte, 100)
		_ = systemd.SetDeadline(time.Now().Add(time.Minute))
		n, _, _ := systemd.ReadFrom(message)
		harness.Contains(t, string(message[:n]), want)
	}

	list, err := observe.Watched(t.Context(), f.Path("run"))
	harness.Must(t, err)
	byName := map[string]observe.Workload{}
	for _, w := range list {
		byName[strings.TrimPrefix(w.Name, f.word)] = w
	}
	if ours, theirs := byName["-a"], byName["-theirs"]; ours.Labels["zaentrum.io/addon"] != "shop" || theirs.State == "" || theirs.Topology != "" || theirs.Labels != nil {
		t.Errorf("%+v", byName)
	}
	harness.Contains(t, f.served("/metrics"), f.own(`mothership_workload_up{kind="container",name="@-a",topology="@"} 1`), "mothership_update_overdue 1")
	refused, err := f.watcher().Post("http://watcher/workloads", "", nil)
	harness.Must(t, err)
	defer refused.Body.Close()
	if refused.StatusCode != http.StatusMethodNotAllowed {
		t.Error(refused.Status)
	}
}
