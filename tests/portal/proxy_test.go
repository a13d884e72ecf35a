package portal

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"mothership/tests/harness"
)

func TestProxy(t *testing.T) {
	p, w := start(t)
	a := w.Addon("a", `{"service": "a"}`)
	a.HandleFunc("/", func(out http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("hint") {
			out.WriteHeader(http.StatusEarlyHints)
		}
		out.Header().Set("Set-Cookie", "planted=1")
		if to := r.URL.Query().Get("to"); to != "" {
			out.Header().Set("Location", to)
			out.WriteHeader(http.StatusFound)
		}
		fmt.Fprintf(out, "%s %s%s [%s] [%s] %s", r.Method, r.Host, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Cookie"), r.Header.Get("X-Forwarded-Prefix"))
	})
	p.Want(200, install("a"))
	reply := p.Send("PUT /apps/a/api/x%2Fy?q=1;2", "Cookie", "sso=1")
	harness.Contains(t, reply.Body, "PUT a:8080/api/x%2Fy?q=1;2 [Bearer ey", "] [] /api/portal/apps/a")
	_, received, _ := strings.Cut(reply.Body, "[Bearer ")
	received, _, _ = strings.Cut(received, "]")
	opensNoPower(t, p, received)
	harness.Contains(t, reply.Header.Get("Content-Security-Policy"), "sandbox allow-scripts")
	lacks(t, fmt.Sprint(reply.Header), "planted", "allow-same-origin")
	harness.Contains(t, p.Send("GET /apps/a/embed/?hint").Header.Get("X-Content-Type-Options"), "nosniff")
	p.Want(200, "GET /apps/a/embed/x.js", "/embed/x.js [] []")
	p.Want(404, "GET /apps/b/x", `{"error":`)
	for line, status := range map[string]int{
		"GET /apps/a/embed/": 200, "GET /apps/a/.well-known/x": 200, "GET /apps/a/api/x": 401, "GET /apps/a/embedded": 401, "POST /apps/a/embed/x": 401,
		"GET /apps/a/embed/../api": 401, "GET /apps/a/embed/%2e%2e/api": 401, "GET /apps/a/embed/..%2fapi": 401, "GET /apps/a/embed/%252e%252e/api": 401,
	} {
		if got := p.Send(line, "Authorization", "").Status; got != status {
			t.Errorf("%s: %d", line, got)
		}
	}
	for to, want := range map[string]string{"/next": "/next", "http://a:8080/next": "/next", "../../../addons": "/addons", "/api/portal/apps/a/x": "/x"} {
		if got := p.Send("GET /apps/a/x?to=" + to).Header.Get("Location"); got != "/api/portal/apps/a"+want {
			t.Errorf("%s became %s", to, got)
		}
	}
	p.Want(502, "GET /apps/a/x?to=//other.internal/", "not its workload")
}

func TestProxyStreams(t *testing.T) {
	p, w := start(t)
	next := make(chan string, 1)
	w.Addon("a", `{"service": "a"}`).HandleFunc("/stream", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/event-stream")
		for line := range next {
			fmt.Fprintln(out, line)
			out.(http.Flusher).Flush()
		}
	})
	p.Want(200, install("a"))
	defer close(next)
	next <- "data: 1"
	reply := p.Open("GET /apps/a/stream", "Accept", "text/event-stream")
	defer reply.Body.Close()
	lines := bufio.NewScanner(reply.Body)
	for i := 1; i <= 3; i++ {
		if !lines.Scan() || lines.Text() != fmt.Sprint("data: ", i) {
			t.Fatal(lines.Text(), lines.Err())
		}
		next <- fmt.Sprint("data: ", i+1)
	}
}

func TestThePortalAsksForNoSetupAndStoresNoState(t *testing.T) {
	p, w := start(t)
	var calls atomic.Int32
	w.Addon("a", group("a", "w", withSetup, `"defaults": {"password": "hush"}`)).HandleFunc("/", func(out http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		fmt.Fprint(out, `{"state": "needs-setup"}`)
	})
	p.Want(200, install("a"))
	stored := func() string { return p.Run("sh", "-c", "find config -type f | sort | xargs cat").Stdout }
	before := stored()
	for _, path := range strings.Fields("addons addons/a launchpad operator site cli/discovery") {
		p.Want(200, "GET /"+path)
	}
	if p.Run("addon-manager", "show", "a"); calls.Load() != 0 {
		t.Error("the platform called the addon on its own authority")
	}
	p.Want(200, `PUT /apps/a/api/settings {"password": "hush"}`)
	p.Want(200, "GET /apps/a/api/setup", "needs-setup")
	if lacks(t, before, "hush", "running", "phase", "needs-setup"); stored() != before {
		t.Error("something was stored")
	}
}
