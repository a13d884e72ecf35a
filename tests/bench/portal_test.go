package bench

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

func portalOf(b *testing.B, addons int) (*portaltest.Portal, *portaltest.World) {
	s := harness.NewSite(b, "")
	p, w := portaltest.Serve(s, ""), portaltest.NewWorld(s)
	for i := range addons {
		name := fmt.Sprint("addon", i)
		w.Addon(name, fmt.Sprintf(`{"service": %q, "ui": {"console": true}, "setup": {"path": "/setup", "sections": [{"key": "a"}]}}`, name))
		p.Want(200, portaltest.Install(name))
	}
	return p, w
}

func BenchmarkPortalListing(b *testing.B) {
	const times = 101
	small, _ := portalOf(b, 20)
	large, world := portalOf(b, 200)
	list := func(p *portaltest.Portal) time.Duration {
		return harness.Median(times, func() time.Duration {
			start := time.Now()
			p.Want(200, "GET /addons")
			return time.Since(start)
		})
	}
	before := world.Reads.Load()
	b.ReportMetric(harness.Ratio(list(large), list(small)), "x-for-10x-addons")
	b.ReportMetric(float64(world.Reads.Load()-before)/times, "view-reads/list")
	b.ReportMetric(harness.Ratio(median(large.Site, "addon-manager", "list"), median(small.Site, "addon-manager", "list")), "x-for-10x-addons-cli")
	b.ReportMetric(harness.PeakMB(large.Process), "MB")
}

// load is the time of 4000 requests, 8 at a time.
func load(b *testing.B, url, token string) time.Duration {
	transport := &http.Transport{MaxIdleConnsPerHost: 8}
	defer transport.CloseIdleConnections()
	var sent atomic.Int32
	var clients sync.WaitGroup
	start := time.Now()
	for range 8 {
		clients.Go(func() {
			request, _ := http.NewRequest(http.MethodGet, url, nil)
			request.Header.Set("Authorization", "Bearer "+token)
			for sent.Add(1) <= 4000 {
				reply, err := transport.RoundTrip(request)
				if err != nil || reply.StatusCode != http.StatusOK {
					b.Error(url, reply, err)
					return
				}
				_, _ = io.Copy(io.Discard, reply.Body)
				_ = reply.Body.Close()
			}
		})
	}
	clients.Wait()
	return time.Since(start)
}

// caddyBefore starts Caddy as a bare proxy to an address, and returns its own, or "" where there is no Caddy.
func caddyBefore(s *harness.Site, address string) string {
	if _, err := exec.LookPath("caddy"); err != nil {
		s.T.Log("without caddy on PATH, the proxy is compared with no peer")
		return ""
	}
	own := portaltest.FreeAddress(s.T)
	s.Write("caddy.json", fmt.Sprintf(`{"admin": {"disabled": true}, "apps": {"http": {"servers": {"peer": {"listen": [%q],
		"routes": [{"handle": [{"handler": "reverse_proxy", "upstreams": [{"dial": %q}]}]}]}}}}}`, own, address))
	s.Start("caddy", "run", "--config", s.Path("caddy.json"))
	harness.Eventually(s.T, "Caddy serves", func() bool { return strings.Contains(s.Read("caddy.log"), "serving initial configuration") })
	return own
}

// The example addon's API checks the bearer and reads its settings. Its manifest is a file in memory, the hardest case for a proxy.
func BenchmarkPortalProxy(b *testing.B) {
	p, w := portalOf(b, 20)
	address := w.Example(p)
	peer := caddyBefore(p.Site, address)
	for name, path := range map[string]string{"api": "/api/setup", "static": "/.well-known/zaentrum-capability.json"} {
		var direct, proxied, byPeer []time.Duration
		for range 7 {
			direct = append(direct, load(b, "http://"+address+path, p.Token))
			proxied = append(proxied, load(b, p.URL+"/api/portal/apps/heartbeat"+path, p.Token))
			if peer != "" {
				byPeer = append(byPeer, load(b, "http://"+peer+path, p.Token))
			}
		}
		if peer != "" {
			b.ReportMetric(harness.Ratio(harness.Middle(byPeer), harness.Middle(proxied)), "x-caddy-"+name)
		}
		b.ReportMetric(harness.Ratio(harness.Middle(direct), harness.Middle(proxied)), "of-direct-rate-"+name)
	}
	b.ReportMetric(harness.PeakMB(p.Process), "MB")
}
