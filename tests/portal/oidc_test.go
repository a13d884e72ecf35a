package portal

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

// reportingConsole tells its addon of each bearer that it is handed.
const reportingConsole = `<script>
let apiBase;
addEventListener("message", ({data}) => fetch((apiBase ??= data.apiBase) + "/report?token=" + data.token, {headers: {Authorization: "Bearer " + data.token}}));
parent.postMessage({type: "portal:ready"}, "*");
</script>`

// handedTo installs an addon, and returns the last bearer that its console was handed.
func handedTo(p *portaltest.Portal, w *portaltest.World) (last func() string) {
	var handed atomic.Value
	handed.Store("")
	a := w.Addon("a", `{"service": "a"}`)
	a.HandleFunc("/embed/", func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, reportingConsole) })
	a.HandleFunc("/report", func(_ http.ResponseWriter, r *http.Request) { handed.Store(r.FormValue("token")) })
	p.Want(200, install("a"))
	return func() string { return handed.Load().(string) }
}

func opensNoPower(t *testing.T, p *portaltest.Portal, token string) {
	t.Helper()
	for _, line := range []string{
		"GET /addons", "DELETE /addons/a", "GET /operator", "GET /site", "GET /overview", "POST /extensions", "GET /devices", "POST /auth/end",
		"GET /modules/a/logs", "GET /modules/a/backups", "GET /modules/a/generations", "GET /actions", "POST /actions/plan", "POST /actions",
	} {
		if reply := p.Send(line, "Authorization", "Bearer "+token); reply.Status != 403 {
			t.Errorf("%s: %d %s", line, reply.Status, reply.Body)
		}
	}
}

func TestSignInAtARealProvider(t *testing.T) {
	t.Parallel()
	prefix := os.Getenv("OIDC_PROVIDER_PREFIX")
	if prefix == "" {
		t.Skip("skipped: this needs node, and npm's oidc-provider in $OIDC_PROVIDER_PREFIX")
	}
	s, issuer := harness.NewSite(t, ""), portaltest.FreeAddress(t)
	p, w := portaltest.Serve(s, fmt.Sprintf("issuer = 'http://%s'\nclient_id = 'portal'", issuer)), portaltest.NewWorld(s)
	s.Start("node", filepath.Join(harness.Project(), "tests/portal/testdata/provider.mjs"), prefix, issuer, p.URL)
	providerSays := func(text string) {
		t.Helper()
		harness.Eventually(t, "the provider says "+text, func() bool { return strings.Contains(s.Read("node.log"), text) })
	}
	turn := func(change string) {
		reply, err := http.Post("http://"+issuer+"/switch?"+change, "", nil)
		harness.Must(t, err)
		harness.Must(t, reply.Body.Close())
	}
	b, handed := portaltest.NewBrowser(t), handedTo(p, w)
	providerSays("listening")
	signIn := func() {
		b.Press("#sso")
		b.Await("form", "Sign-in")
		b.Type("[name=login]", "owner\tany\r")
		b.Await("body", "Continue")
		b.Press("[type=submit]")
		b.Await("#account", "owner")
	}
	b.Go(p.URL + "/portal/app/a")
	signIn()

	// The console's bearer is renewed, and none opens anything.
	harness.Eventually(t, "the console has a bearer", func() bool { return handed() != "" })
	first := handed()
	opensNoPower(t, p, first)
	harness.Eventually(t, "the console has another", func() bool { return handed() != first })
	opensNoPower(t, p, handed())

	// A restart while the provider is down signs nobody out.
	turn("down")
	p.Restart()
	b.Go(p.URL + "/portal/settings/addons")
	lacks(t, b.Await("main", "provider cannot be used"), "503")
	turn("up")
	b.Await("article", "1/1 running")

	turn("demote")
	b.Await("body", "You are no longer an admin", "Nothing here yet")
	lacks(t, b.Text("body"), "Operator", "running")

	credential := b.Eval("localStorage.credential")
	b.Press("#sign-out")
	providerSays("a refresh token was revoked")
	b.Press("[name=logout]")
	providerSays("the session has ended")
	b.Await("body", "Sign-out Success")
	if reply := p.Send("GET /me", "Authorization", "Bearer "+credential); reply.Status != 401 {
		t.Error(reply)
	}
	b.Go(p.URL)
	b.Press("#sso")
	b.Await("form", "Sign-in")
}

func TestAProvidersBearerLosesItsPowerOnceAnAddonHasIt(t *testing.T) {
	p, w, idp := startWithProvider(t)
	handedTo(p, w)
	token := idp.token(`"groups": ["zaentrum-admin", "zaentrum-addon"]`)
	for line, status := range map[string]int{"GET /addons": 200, "POST /actions/plan": 403, "GET /modules/a/logs": 403} {
		if reply := p.Send(line, "Authorization", "Bearer "+token); reply.Status != status {
			t.Error(line, reply)
		}
	}
	p.Send("GET /apps/a/report", "Authorization", "Bearer "+token)
	p.Restart()
	opensNoPower(t, p, token)
}
