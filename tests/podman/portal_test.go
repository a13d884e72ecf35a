package podman

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"mothership/internal/addon"
	"mothership/internal/addon/action"
	"mothership/internal/component/observe"
	"mothership/internal/site"
	"mothership/internal/workload/history"
	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

// TestTheMorningAfter deals with a bad night from a phone, behind a proxy with TLS.
// It runs alone, since Chromium drops its requests when another test makes a network.
func TestTheMorningAfter(t *testing.T) {
	f, b := newSerialFixture(t, `settle = "0s"`), portaltest.NewBrowser(t)
	f.release("1", app("web", ""))
	f.installShop()
	f.importImage("localhost/@:2")
	f.release("2", app("web", `image: "localhost/@:2"`))
	f.Run("update-tappaas", "run")
	f.Write("up/shop/update.sh", "#!/bin/sh\necho 'the table orders has no column price' >&2\nexit 1\n")
	f.release("3", app("web", `image: "localhost/@:2"`))
	f.Expect(1, "update-tappaas", "run")

	front := httptest.NewUnstartedServer(nil)
	p := portaltest.Serve(f.Site, fmt.Sprintf("url = 'https://%s'", front.Listener.Addr()))
	behind, _ := url.Parse(p.URL)
	front.Config.Handler = httputil.NewSingleHostReverseProxy(behind)
	front.StartTLS()
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	f.Env = append(f.Env, "SUDO_USER=owner")
	b.Go(strings.TrimSpace(f.Run("mothership", "portal").Stdout))
	f.Env = f.Env[:len(f.Env)-1]
	b.Await("main", "The site's state is unknown")
	f.watch()
	b.Await("main", "Needs a look: 1 fault", f.state().Problems[0].What, "has no column price", "rolled back to version 2", "1 failed", "are free")
	b.Look(1200, 900, "light")
	b.Shoot("portal")
	b.FitsAPhone("overview")

	// Without the executor, a button shows its command.
	b.Press("#update-failed-ack-shop")
	b.Await("dialog", "mothership ack shop --until 7d", "does not run")
	b.Press("#cancel")
	p.StartExecutor()
	act := func(button, command string, effects ...string) {
		t.Helper()
		b.Press(button)
		b.Await("dialog", append(effects, command)...)
		b.FitsAPhone("dialog")
		b.Press("#confirm")
		b.Await("#activity", "done "+command, "asked by owner")
		harness.Contains(t, b.Eval("document.activeElement.id"), "activity")
	}
	act("#update-failed-ack-shop", "mothership ack shop --until 7d", "Nothing is fixed")
	b.Await("main", "All is well", "Acknowledged: by owner")

	b.Press("#modules a")
	b.Await("#generations", "Version 1 → 2", f.own("→ localhost/@:2"))
	b.Await("#containers", f.own("@-web"), "ready")
	b.Await("#log", strings.TrimSpace(f.Run("mothership", "logs", "shop", "--tail", "1").Stdout))
	b.FitsAPhone("module")
	act("#rollback-shop-1", "mothership rollback shop --to 1", "Version 2 -> 1")
	b.Await("#facts", "Version: 1")
	act("#stop-shop", "mothership stop shop")
	b.Await("#containers", "stopped by owner")
	act("#start-shop", "mothership start shop")
	act("#restart-shop", "mothership restart shop")
	act("#pin-shop", "mothership pin shop --until 7d")
	b.Press("#update-shop")
	b.Await("dialog", "unpin it first")
	b.Press("#cancel")
	act("#unpin-shop", "mothership unpin shop")
	f.remove("up/shop/update.sh")
	f.release("4", app("web", ""))
	act("#update-shop", "mothership update shop")
	b.Await("#facts", "Version: 4")
	if realSocket != "" {
		f.inside("web", "echo '<b>bold</b>' >/proc/1/fd/1")
		b.Await("#log", "<b>bold</b>")
	}
	// The rootless Podman is another user's, and cannot reach the folder of the backups.
	if _, err := exec.LookPath("restic"); err == nil && realSocket != "" && os.Getenv("TEST_PODMAN_ROOTLESS") == "" {
		f.setUpBackups(f.Path("backups"))
		act("#backup-shop", "mothership backup run shop")
		b.Press("#backups summary")
		b.Await("#backups", "iB", "mothership restore shop --at")
	}
	b.Press("nav [href$=updates]")
	b.Await("#last-run", "release 3; version 2 ran afterwards")
	b.FitsAPhone("updates")
	harness.Contains(t, f.Run("portal-executor", "list").Stdout, "owner", "Chrome on Linux", "mothership rollback shop --to 1")
}

// confirmationOf plans an action on the module shop, and returns the request that confirms it.
func confirmationOf(p *portaltest.Portal, verb string) string {
	p.T.Helper()
	var plan action.Plan
	answer := p.Want(200, `POST /actions/plan {"subject": "shop", "days": 7, "to": 2, "verb": "`+verb+`"}`)
	harness.Must(p.T, json.Unmarshal([]byte(answer), &plan))
	return `POST /actions {"ticket": "` + plan.Ticket + `"}`
}

func TestTheExecutorRefusesWhatIsForgedReplayedOrStale(t *testing.T) {
	s := newInstalledShop(t)
	p := portaltest.Serve(s.Site, "")
	executor := p.StartExecutor()
	for _, request := range []string{
		`"remove", "subject": "shop"`, `"exec", "subject": "shop"`, `"stop", "subject": "--force"`, `"stop"`, `"ack", "subject": "--clear", "days": 1`,
		`"run", "subject": "shop"`, `"run", "subject": "shop", "job": "--help"`,
	} {
		p.Want(400, `POST /actions/plan {"verb": `+request+`}`)
	}
	p.Want(404, `POST /actions/plan {"verb": "stop", "subject": "absent"}`)
	p.Want(404, `POST /actions/plan {"verb": "run", "subject": "shop", "job": "absent"}`, "has no job")
	p.Want(409, `POST /actions {"ticket": "forged"}`)

	stop, restart, later := confirmationOf(p, "stop"), confirmationOf(p, "restart"), confirmationOf(p, "start")
	other := strings.TrimSpace(s.Run("addon-manager", "token").Stdout)
	if reply := p.Send(stop, "Authorization", "Bearer "+other); reply.Status != 409 {
		t.Error(reply)
	}
	p.Want(200, stop)
	p.Want(409, stop, "used before")
	harness.Eventually(t, "it is stopped", func() bool { return strings.Contains(p.Send("GET /actions").Body, `"done"`) })
	p.Want(409, restart, "has changed since")
	p.Want(409, `POST /actions/plan {"verb": "update", "subject": "shop"}`, "start it first")

	// The executor checks for itself, whatever the portal would let through.
	var snapshot struct{ AddonBearer string }
	stream := p.Open("GET /events")
	defer stream.Body.Close()
	_, _ = stream.Body.Read(make([]byte, len("data:")))
	harness.Must(t, json.NewDecoder(stream.Body).Decode(&snapshot))
	for credential, want := range map[string]addon.Cause{snapshot.AddonBearer: addon.Forbidden, "session.a.b": addon.SignedOut, "": addon.SignedOut} {
		for _, path := range []string{"/actions", "/modules/shop/logs"} {
			err := action.Client{RunDir: s.Path("run"), Credential: credential}.Ask(t.Context(), http.MethodGet, path, nil, new(any))
			if addon.CauseOf(err) != want {
				t.Errorf("%s with %.20q: %v", path, credential, err)
			}
		}
	}

	// A sign-out ends a log that is open.
	log := p.Open("GET /modules/shop/logs", "Authorization", "Bearer "+other)
	defer log.Body.Close()
	if reply := p.Send("POST /auth/end", "Authorization", "Bearer "+other); log.StatusCode != 200 || reply.Status != 200 {
		t.Error(log.Status, reply)
	}
	_, err := io.Copy(io.Discard, log.Body)
	harness.Must(t, err)

	harness.Must(t, executor.Process.Kill())
	_, _ = executor.Process.Wait()
	p.StartExecutor()
	p.Want(409, later, "too old")
	p.Want(200, "GET /actions", "mothership stop shop")
}

func TestTheExecutorDoesOnlyWhatItsPlanShowed(t *testing.T) {
	s := newShopModule(t)
	p := portaltest.Serve(s.Site, "")
	p.StartExecutor()

	s.release(2, "")
	s.ship(2)
	s.Run("mothership", "update", "shop")
	s.Run("mothership", "rollback", "shop", "--yes")
	rollback := confirmationOf(p, "rollback")
	journal, err := history.OfModule(site.Root{Dir: s.Path("config")}, "shop")
	harness.Must(t, err)
	s.Run("container-manager", "discard", journal.Name, journal.DataOf(2).ID, "--yes")
	p.Want(409, rollback, "has changed since")

	s.ship(3, "update.sh", "exit 1")
	s.Expect(2, "mothership", "update", "shop")
	ack := confirmationOf(p, "ack")
	s.ship(4)
	s.Expect(2, "mothership", "update", "shop")
	p.Want(409, ack, "has changed since")

	pin := confirmationOf(p, "pin")
	s.Run("mothership", "pin", "shop")
	p.Want(409, pin, "has changed since")

	s.Run("mothership", "unpin", "shop")
	update := confirmationOf(p, "update")
	s.Run("mothership", "pin", "--until", "1d")
	p.Want(409, update, "has changed since")
	p.Want(409, `POST /actions/plan {"verb": "update", "subject": "shop"}`, "The site is pinned")

	s.Deploy("identity", `"version": "1"`, nil)
	p.Want(409, `POST /actions/plan {"verb": "stop", "subject": "identity"}`, "foundation module", "mothership stop identity --force")
}

func TestAnOutsideSupervisorHidesNoCrash(t *testing.T) {
	needsReal(t)
	f := newFixture(t, "")
	f.watch()
	name := f.own("@-worker")
	t.Cleanup(func() { f.Try("podman", "rm", "--force", "--time=0", name) })
	shows := func(what string, holds func(state, fault string) bool) {
		t.Helper()
		harness.Eventually(t, what, func() bool {
			w, _ := observe.NewView(observe.Watched(t.Context(), f.Path("run"))).Find(name)
			return w.Fault != nil && w.Troubled() && holds(w.State, w.Fault.Message)
		})
	}
	f.Expect(7, "podman", "run", "--network=none", "--name", name, "--entrypoint=sh", f.own("localhost/@:1"), "-c", "exit 7")
	shows("the status shows", func(_, fault string) bool { return fault == "it exited with status 7" })
	f.Run("podman", "run", "--network=none", "--replace", "--detach", "--name", name, f.own("localhost/@:1"))
	shows("a new start is not yet well", func(state, fault string) bool { return state == "running" && strings.Contains(fault, "status 7") })
}
