package portal

import (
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
