package portal

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"mothership/internal/component/observe"
	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

const markup = `<img id=planted src=x><b>bold</b>`

func TestTheAdminsPages(t *testing.T) {
	p, w := start(t)
	b := portaltest.NewBrowser(t)
	var setupBearer, section atomic.Value
	section.Store("ready")
	shop := w.Addon("shop", strings.ReplaceAll(`{"service": "shop", "version": "@", "components": [
		{"name": "main", "workload": "shop", "role": "primary", "summary": "@"}, {"name": "worker", "workload": "worker", "role": "required"}],
		"setup": {"path": "/api/setup", "sections": [{"key": "a", "title": "@", "description": "@", "target": "#@", "required": true}, {"key": "silent"}]},
		"ui": {"app": {"title": "@", "description": "@", "icon": "@"}, "console": true, "space": {"key": "s", "title": "@"}}}`, "@", markup))
	shop.HandleFunc("/api/setup", func(out http.ResponseWriter, r *http.Request) {
		setupBearer.Store(r.Header.Get("Authorization") + " " + r.UserAgent())
		fmt.Fprintf(out, `{"state": "ready", "sections": [null, {"key": "a", "state": %q, "summary": "said %s"}]}`, section.Load(), markup)
	})
	w.Put(observe.Workload{Name: "authentik", Platform: true})
	w.Put(observe.Workload{Name: "stray", Labels: map[string]string{"zaentrum.io/addon": "shop"}})
	w.Put(observe.Workload{Name: "foreign", State: "exited"})
	shows := func(selector string, parts ...string) string {
		t.Helper()
		text := b.Await(selector, parts...)
		if b.Eval(`document.querySelector("#planted, b")`) != "null" {
			t.Fatal("text became markup")
		}
		return text
	}

	b.Go(p.URL + "/portal/settings/addons#token=" + p.Token)
	b.Await("main", "No addon is installed")
	lacks(t, b.Eval("location"), "token")
	b.Type("#address", "http://shop:8080\r")
	shows("dialog", "Install "+markup, "not deployed")
	b.Shoot("preview")
	p.Want(200, "GET /addons", "[]")
	b.Press("#confirm")
	shows("article", "1/2 running", "Not working", "said "+markup, "silent optional ? unknown")
	harness.Contains(t, setupBearer.Load().(string), "Bearer ey", "Chrome")
	opensNoPower(t, p, strings.Fields(setupBearer.Load().(string))[1])
	b.Press(`nav [href$=operator]`)
	shows("main", "Platform Workload State Failures Fault authentik", "worker required ▲ not deployed",
		"declared by no addon Workload State Failures Fault stray", "foreign ▲ stopped")
	b.FitsAPhone("operator")
	b.Press(`nav [href$=addons]`)

	w.Put(observe.Workload{Name: "worker"})
	shows("article", "2/2 running", "Working")
	section.Store("degraded")
	b.Go(p.URL + "/portal/settings/addons")
	shows("article", "2/2 running", "Not working", "Setup ▲ degraded")
	section.Store("ready")
	w.Put(observe.Workload{Name: "worker", Fault: &observe.Fault{Count: 7, Incident: observe.Incident{Reason: "crash", Message: markup}}})
	lacks(t, shows("article", "1/2 running", "Not working", "Setup ✓ ready", "crash: "+markup), "Working")
	b.FitsAPhone("addons")
	w.Blind.Store(true)
	lacks(t, shows("body", "2 declared · unknown", "no answer from Podman"), "not deployed")
	w.Blind.Store(false)
	b.Press(`nav [href$=launchpad]`)
	shows(".tile", markup, "Not working")

	b.Press(`nav [href$=addons]`)
	shop.Declare(group("shop", "worker"))
	b.Press("#refresh-shop")
	b.Press("#confirm")
	lacks(t, b.Await("article", "shop ✕ Not working"), "Setup")
	b.Press("#remove-shop")
	b.Press("#confirm")
	b.Await("main", "left as they are: shop, worker", "No addon is installed")
	p.Want(200, install("shop"))
	b.Await("article", "1/2 running")
	harness.Must(t, p.Process.Process.Kill())
	b.Await("body", "The portal does not answer", "2 declared · unknown")
}

const probingConsole = `<script>
addEventListener("message", async ({data: {apiBase, token, path}}) => {
  const headers = {Authorization: "Bearer " + token};
  const tried = async (act) => { try { await act(); return "open"; } catch { return "closed"; } };
  const found = [path, location.hash,
    await tried(() => localStorage.length), await tried(() => parent.document.title),
    await tried(() => fetch("/api/portal/addons/a", {method: "DELETE", headers})), await tried(() => fetch("/api/portal/apps/b/x", {headers}))];
  fetch(apiBase + "/report?found=" + encodeURIComponent(found.join(" ")), {method: "PUT", headers});
});
parent.postMessage({type: "portal:ready"}, "*");
</script>`

func TestAConsoleGetsItsOwnAPIAndNoMore(t *testing.T) {
	p, w := start(t)
	b := portaltest.NewBrowser(t)
	var found atomic.Value
	a := w.Addon("a", `{"service": "a"}`)
	a.HandleFunc("/embed/", func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, probingConsole) })
	a.HandleFunc("/report", func(_ http.ResponseWriter, r *http.Request) { found.Store(r.FormValue("found")) })
	w.Addon("b", `{"service": "b"}`)
	p.Want(200, install("a"))
	p.Want(200, install("b"))
	b.Go(p.URL + "/portal/launchpad#token=" + p.Token)
	b.Await("main", "Nothing here yet")
	b.Go(p.URL + "/portal/app/a/settings#/mail")
	harness.Eventually(t, "the console reports", func() bool { return found.Load() != nil })
	harness.Contains(t, found.Load().(string), "/settings #/mail closed closed closed closed")
	// Opened outside the frame, the page is still not of the portal's origin.
	if b.Go(p.URL + "/api/portal/apps/a/embed/"); b.Eval("origin") != "null" {
		t.Error(b.Eval("origin"))
	}
}
