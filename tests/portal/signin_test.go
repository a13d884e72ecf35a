package portal

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/action"
	"mothership/internal/addon/bearer"
	"mothership/internal/addon/signin"
	"mothership/internal/site"
	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

func TestWhoMayDoWhat(t *testing.T) {
	p, _, idp := startWithProvider(t)
	key, err := bearer.Key(t.Context(), site.Root{Dir: p.Path("config")})
	harness.Must(t, err)
	expired, _ := bearer.Sign(key, "admin", "zaentrum-admin", time.Now().Add(-time.Second))
	const admin = `"groups": ["zaentrum-admin"]`
	for name, c := range map[string]struct {
		token  string
		status int
	}{
		"local": {p.Token, 200}, "none": {"", 401}, "expired local": {expired, 401},
		"another site's": {strings.TrimSpace(harness.NewSite(t, "").Run("addon-manager", "token").Stdout), 401},
		"Authentik":      {idp.token(admin), 200}, "Keycloak": {idp.token(`"realm_access": {"roles": ["zaentrum-admin"]}`), 200},
		"no role": {idp.token(`"groups": ["staff"]`), 403}, "another client": {idp.token(admin + `, "azp": "wiki"`), 403},
		"another audience": {idp.token(admin + `, "aud": "wiki"`), 401}, "expired": {idp.token(admin + `, "exp": 1`), 401},
		"another client, as RFC 9068 names it": {idp.token(admin + `, "azp": null, "client_id": "wiki"`), 403},
	} {
		if reply := p.Send("GET /addons", "Authorization", "Bearer "+c.token); reply.Status != c.status {
			t.Errorf("%s: %d %s", name, reply.Status, reply.Body)
		}
	}
	user := "Bearer " + idp.token("")
	for status, lines := range map[int][]string{
		200: {"GET /me", "GET /launchpad", "GET /slots/x"},
		403: {"POST /addons", "DELETE /addons/a", "GET /operator", "GET /site", "POST /apps", "PATCH /tiles/a", "DELETE /spaces/a", "POST /extensions"},
	} {
		for _, line := range lines {
			if none := p.Send(line, "Authorization", ""); none.Status != 401 || none.Header.Get("WWW-Authenticate") != "Bearer" || p.Send(line, "Authorization", user).Status != status {
				t.Error(line)
			}
		}
	}
	p.Want(400, `POST /auth/token {"code": "unknown", "verifier": "x"}`, "invalid_grant")
	p.Want(200, "GET /cli/discovery", `"clientId":"portal"`)
	if info, err := os.Stat(p.Path("config/.state/keys")); err != nil || info.Mode().Perm() != 0o700 {
		t.Error("others can read the private key")
	}
	lacks(t, p.Read("config/.state/portal/jwks.json"), `"d"`)
}

func TestTheLocalBearerWorksWhileTheProviderIsDown(t *testing.T) {
	p, _, idp := startWithProvider(t)
	idp.Close()
	p.Want(502, "POST /auth/start", "mothership portal")
	p.Want(200, "GET /addons")
}

func TestATokenThatAwaitsItsRenewalSignsNobodyOut(t *testing.T) {
	p, _, idp := startWithProvider(t)
	p.StartExecutor()
	store := signin.Store{Root: site.Root{Dir: p.Path("config")}}
	for refresh, want := range map[string]addon.Cause{"a refresh token": addon.Unreachable, "": addon.SignedOut} {
		credential, id := signin.NewCredential()
		tokens := signin.Tokens{Access: idp.token(`"groups": ["zaentrum-admin"], "exp": 1`), Refresh: refresh}
		harness.Must(t, store.Save(credential, signin.Session{ID: id, Renewed: time.Now()}, tokens))
		err := action.Client{RunDir: p.Path("run"), Credential: credential}.Ask(t.Context(), http.MethodGet, "/actions", nil, new(any))
		if addon.CauseOf(err) != want {
			t.Errorf("with %q: %v", refresh, err)
		}
	}
}

func TestAnotherSiteChangesNothing(t *testing.T) {
	p, w := start(t)
	w.Addon("a", `{"service": "a"}`)
	if got := p.Send(install("a"), "Origin", "https://other.internal", "Sec-Fetch-Site", "cross-site"); got.Status != 403 {
		t.Error(got)
	}
	for _, path := range []string{"/addons", "/apps/a/api"} {
		if got := p.Send("OPTIONS "+path, "Origin", "https://other.internal", "Access-Control-Request-Method", "POST"); got.Header.Get("Access-Control-Allow-Origin") != "" {
			t.Error(got)
		}
	}
	p.Want(200, "GET /addons", "[]")
}

func TestSignInByOIDCInABrowser(t *testing.T) {
	p, _, _ := startWithProvider(t)
	b := portaltest.NewBrowser(t)
	b.Go(p.URL + "/portal/callback?code=x&state=y")
	b.Await("main", "was not started in this tab")
	b.Go(p.URL + "/portal/operator")
	b.Await("#sso")
	b.Shoot("sign-in")
	b.Press("#sso")
	b.Await("body", "sso-admin", "There are no containers")
	b.Press("#sign-out")
	b.Await("main", "Sign in")
	b.Type("#token", p.Token+"\r")
	b.Await("main", "There are no containers")
}

func TestASignInOutlivesItsBearer(t *testing.T) {
	p, w, idp := startWithProvider(t)
	b := portaltest.NewBrowser(t)
	p.Env = append(p.Env, "OIDC_ISSUER="+idp.URL, "OIDC_AUDIENCE=portal")
	w.Example(p)
	idp.lifetime.Store(6)
	b.Go(p.URL + "/portal/app/heartbeat#monitor")
	b.Press("#sso")
	b.Await("#account", "sso-admin")
	harness.Eventually(t, "the console has the focus", func() bool { return b.Eval("document.activeElement.tagName") == "IFRAME" })
	b.Eval(`new MutationObserver(() => window.alerted ||= alerts.innerText).observe(alerts, {childList: true})`)
	b.Type("", "http://127.0.0.1:1/half")

	clock := "Bearer " + idp.token("")
	harness.Eventually(t, "the first bearer expires", func() bool { return p.Send("GET /me", "Authorization", clock).Status == 401 })
	b.Type("", "-typed\r")
	harness.Eventually(t, "the console saves", func() bool { return strings.Contains(p.Read("data/settings.json"), "/half-typed") })
	p.Want(200, "GET /apps/heartbeat/api/audit", "sso-admin")
	lacks(t, b.Eval("window.alerted"), "does not answer")

	// Once the provider refuses the refresh token, the sign-in ends, and the next one returns to the page.
	idp.disabled.Store(true)
	b.Await("main", "Your sign-in has ended")
	idp.disabled.Store(false)
	b.Press("#sso")
	b.Await("#account", "sso-admin")
	harness.Contains(t, b.Eval("location"), "/portal/app/heartbeat#monitor")
	b.Press("#sign-out")
	b.Await("main", "Sign in")
	lacks(t, b.Eval("JSON.stringify(localStorage)"), "credential")
}
