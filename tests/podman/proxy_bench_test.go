package podman

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"mothership/internal/controller/podman/api"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/proxy"
	"mothership/internal/workload/topology"
	"mothership/tests/harness"
)

const wikiRoute = "route: {port: 8080, host: wiki.example.org}"

func newProxyBench(b *testing.B) *routed {
	needsCaddy(b)
	r := newRouted(b, "")
	r.Env = append(r.Env, "DOCKER_HOST=unix://"+r.socket)
	b.Cleanup(r.wipe)
	r.topology(notebook("web", "0", wikiRoute))
	r.apply()
	r.trustOwnCA()
	return r
}

// byHand is a client for the Caddy of a hand-written Caddyfile, whose authority it does not know.
func (r *routed) byHand() *http.Client {
	client := r.client(inside)
	client.Transport.(*http.Transport).TLSClientConfig = &tls.Config{InsecureSkipVerify: true}
	harness.Eventually(r.T, "the other Caddy serves", func() bool { return strings.HasPrefix(ask(client, "GET", wikiURL+":8443", nil), "200") })
	return client
}

func (r *routed) writeCaddyfile(upstream string) {
	r.Write("Caddyfile", "{\nadmin off\nhttp_port 8081\nskip_install_trust\n}\nwiki.example.org:8443 {\ntls internal\nreverse_proxy "+upstream+"\n}\n")
}

func BenchmarkProxyReplacement(b *testing.B) {
	const replacements = 20
	r := newProxyBench(b)
	// The floor is under the same load, and is the slowest of as many tries.
	var bare time.Duration
	r.Run("podman", "run", "--detach", "--name", r.own("@-bare"), "--network", r.own("@-default"), "localhost/notebook:1")
	busy := startLoad(r.client(inside), "POST", wikiURL+"/count", 8, 5*time.Millisecond)
	for range replacements {
		started := time.Now()
		r.call("POST /containers/@-bare/stop")
		r.call("POST /containers/@-bare/start")
		bare = max(bare, time.Since(started))
	}
	busy.end()

	ours := startLoad(r.client(inside), "POST", wikiURL+"/count", 8, 5*time.Millisecond)
	for i := range replacements {
		r.topology(notebook("web", fmt.Sprint(i+1), wikiRoute))
		r.manager(0, "apply t.yaml --settle 0s")
	}
	if len(ours.end().failures) > 0 {
		b.Errorf("%.1000q", ours.failures)
	}

	r.writeCaddyfile("web:8080 {\nlb_try_duration 30s\n}")
	up := func(tag int) {
		r.Write("compose.yaml", r.own(fmt.Sprintf(`{name: @c, services: {web: {image: "localhost/notebook:1", environment: {TAG: %d}},
  caddy: {image: "localhost/caddy:2", command: [caddy, run, --config, /Caddyfile], ports: ["8443:8443"], volumes: ["./Caddyfile:/Caddyfile"]}}}`, tag)))
		r.compose()
	}
	up(0)
	compose := startLoad(r.byHand(), "POST", wikiURL+":8443/count", 8, 5*time.Millisecond)
	for i := range replacements {
		up(i + 1)
	}
	compose.end()
	b.ReportMetric(float64(len(ours.failures)), "failed")
	b.ReportMetric(float64(len(compose.failures)), "failed-with-compose")
	b.ReportMetric(harness.Ratio(ours.slowest, bare), "x-bare-stop-and-start")
	b.ReportMetric(harness.Ratio(compose.slowest, bare), "x-bare-with-compose")
	b.ReportMetric(ours.slowest.Seconds(), "s")
}

func BenchmarkProxyThroughput(b *testing.B) {
	r := newProxyBench(b)
	web := r.inspect("web")
	r.writeCaddyfile(api.AddressOf(&web) + ":8080")
	r.Run("podman", "run", "--detach", "--network", "host", "--volume", r.Path("Caddyfile")+":/Caddyfile",
		"localhost/caddy:2", "caddy", "run", "--config", "/Caddyfile")
	perRequest := func(client *http.Client, url string) func() time.Duration {
		return func() time.Duration {
			const length = 500 * time.Millisecond
			l := startLoad(client, "GET", url, 16, 0)
			time.Sleep(length)
			if len(l.end().failures) > 0 {
				b.Fatal(l.failures[0])
			}
			return length / time.Duration(len(l.acknowledged))
		}
	}
	times := race(21, perRequest(r.client(inside), wikiURL), perRequest(r.byHand(), wikiURL+":8443"))
	b.ReportMetric(harness.Ratio(times[1], times[0]), "x-throughput-of-caddyfile")
	b.ReportMetric(1/times[0].Seconds(), "requests/s")
}

// BenchmarkProxyRoutes times the apply of an app with a new route.
// The 198 routes in between belong to one topology, which has no containers.
func BenchmarkProxyRoutes(b *testing.B) {
	r := newProxyBench(b)
	count := 0
	add := func() time.Duration {
		count++
		r.Write("new.yaml",
			strings.ReplaceAll(r.topologyText(notebook("web", "1", fmt.Sprintf("route: {port: 8080, host: new%d.example.org}", count))), r.word, "new"))
		defer r.manager(0, "remove new")
		return r.Time("container-manager", "apply", "new.yaml")
	}
	second := harness.Median(7, add)

	var routes []proxy.Route
	for i := range 198 {
		route := topology.Route{Host: fmt.Sprintf("app%d.example.org", i), Port: 80}
		routes = append(routes, proxy.Route{Route: route, Owner: "many", Container: fmt.Sprint("app", i)})
	}
	request := proxy.Request("many", routes)
	request.Version = engine.Protocol
	harness.Must(b, files.WriteJSON(r.Path("many.json"), request, files.Public))
	r.Run("sh", "-c", "proxy-controller apply <many.json")
	last := harness.Median(7, add)
	b.ReportMetric(harness.Ratio(last, second), "x-second-route")
	b.ReportMetric(last.Seconds(), "s")
}
