package portal

import (
	"crypto/rand"
	"crypto/rsa"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mothership/tests/harness"
)

func TestTheExampleKeepsItsOwnSettings(t *testing.T) {
	p, w := start(t)
	address := w.Example(p)
	monitor := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hush-hush" {
			out.WriteHeader(http.StatusForbidden)
		}
	}))
	defer monitor.Close()
	patch := func(revision string, status int, body string, parts ...string) {
		t.Helper()
		reply := p.Send("PATCH /apps/heartbeat/api/settings "+body, "If-Match", revision)
		if harness.Contains(t, reply.Body, parts...); reply.Status != status || strings.Contains(reply.Body, "hush") {
			t.Fatal(reply)
		}
	}
	says := func(text string) {
		t.Helper()
		harness.Eventually(t, "the setup says "+text, func() bool { return strings.Contains(p.Send("GET /apps/heartbeat/api/setup").Body, text) })
	}
	says(`"state":"needs-setup"}`)
	patch("0", 422, `{"url": "nonsense", "seconds": 1}`, `"field":"url"`, `"field":"seconds"`)
	patch("0", 200, `{"url": "`+monitor.URL+`", "token": "hush-hush"}`, `"set":true`)
	patch("0", 409, `{"seconds": 60}`)
	patch("1", 200, `{"seconds": 60}`, `"set":true`)
	patch("2", 422, `{"url": "http://127.0.0.1:1"}`, "never sent to a new host")
	says("The last call succeeded")
	lacks(t, p.Read("data/settings.json"), "hush", "aHVzaC1odXNo")
	patch("2", 200, `{"token": {"clear": true}}`, `"set":false`)
	says(`"state":"degraded"}`)
	p.Want(200, "GET /apps/heartbeat/api/audit", `"fields":["url","token"]`, `"fields":["seconds"]`, `"fields":["token"]`)

	reply, err := http.Get("http://" + address + "/api/settings")
	harness.Must(t, err)
	defer reply.Body.Close()
	if reply.StatusCode != 401 {
		t.Error("it trusts whoever reaches it")
	}
}

func TestTheExampleChecksAProvidersBearerItself(t *testing.T) {
	p, w, idp := startWithProvider(t)
	p.Env = append(p.Env, "OIDC_ISSUER="+idp.URL, "OIDC_AUDIENCE=portal")
	const admin = `"groups": ["zaentrum-admin"]`
	impostor := &provider{Server: idp.Server}
	impostor.key, _ = rsa.GenerateKey(rand.Reader, 2048)
	impostor.lifetime.Store(3600)
	url := "http://" + w.Example(p) + "/api/settings" // past the portal, which would refuse most of these first
	for name, c := range map[string]struct {
		token  string
		status int
	}{
		"Authentik": {idp.token(admin), 200}, "Keycloak": {idp.token(`"realm_access": {"roles": ["zaentrum-admin"]}`), 200}, "local": {p.Token, 200},
		"another role": {idp.token(`"groups": ["staff"]`), 403}, "no role": {idp.token(""), 403},
		"another audience": {idp.token(admin + `, "aud": "wiki"`), 401}, "another issuer": {idp.token(admin + `, "iss": "https://other.internal"`), 401},
		"expired": {idp.token(admin + `, "exp": 1`), 401}, "another key": {impostor.token(admin), 401},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		request.Header.Set("Authorization", "Bearer "+c.token)
		reply, err := http.DefaultClient.Do(request)
		harness.Must(t, err)
		if reply.Body.Close(); reply.StatusCode != c.status {
			t.Errorf("%s: %s", name, reply.Status)
		}
	}
}
