// Package portal tests addon-portal and addon-manager as their users meet them, beside a stand-in for the watcher.
package portal

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mothership/internal/addon"
	"mothership/internal/component/observe"
	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

var install = portaltest.Install

func start(t *testing.T) (*portaltest.Portal, *portaltest.World) {
	t.Parallel()
	s := harness.NewSite(t, "")
	return portaltest.Serve(s, ""), portaltest.NewWorld(s)
}

// group is the manifest of an addon whose primary has its name, with a required worker and further members.
func group(name, worker string, members ...string) string {
	return fmt.Sprintf(`{%s}`, strings.Join(append(members, fmt.Sprintf(`"service": %q, "components": [
		{"name": "main", "workload": %[1]q, "role": "primary"}, {"name": "worker", "workload": %q, "role": "required"}]`, name, worker)), ", "))
}

const withSetup = `"setup": {"path": "/api/setup", "sections": [{"key": "b", "ord": 2}, {"key": "a", "title": "First", "required": true, "target": "#/a"}]}`

func row(p *portaltest.Portal, key string) (r addon.Row) {
	p.Get("/addons/"+key, &r)
	return r
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q is in:\n%s", part, text)
		}
	}
}

func TestInstallRefreshRemove(t *testing.T) {
	p, w := start(t)
	shop := w.Addon("shop", group("shop", "shop-worker", withSetup, `"version": "1", "ui": {"console": true, "space": {"key": "trade"},
		"tiles": [{"key": "old", "title": "Old", "target": "/a"}, {"key": "untitled"}], "slots": [{"slot": "search.empty", "label": "Buy", "url": "/portal/app/shop?q={q}"}]}`))
	p.Want(200, install("shop", `"dryRun": true`), `"tiles":1`, `"slots":1`, `"phase":null,"ready":null`, `"sections":[{"key":"a"`, `"title":"b"`)
	if p.Try("test", "-e", "config/addons").Status == 0 {
		t.Fatal("a dry run wrote")
	}
	p.Want(200, install("shop"), `"refresh":false`)
	p.Want(200, "GET /launchpad", `"key":"trade"`, `"key":"addon.shop.old"`, `"url":"/portal/app/shop/a"`)
	p.Want(200, "GET /slots/search.empty", `"key":"shop.search.empty"`, p.URL+"/portal/app/shop?q={q}")
	harness.Contains(t, p.Run("addon-manager", "list").Stdout, "shop", "1/2 running")
	p.Want(409, `DELETE /tiles/addon.shop.old`, `belongs to addon "shop"`)

	shop.Declare(group("shop", "shop-worker", `"version": "2", "ui": {"console": true, "space": {"key": "trade"}}`))
	harness.Contains(t, p.Run("addon-manager", "show", "shop").Stdout, "refresh available", "not deployed")
	harness.Eventually(t, "the portal shows the drift", func() bool { return row(p, "shop").RefreshAvailable })
	harness.Contains(t, p.Run("addon-manager", "refresh", "shop").Stdout, "shop is refreshed")
	shop.Declare("\ufeff\r\n" + group("shop", "shop-worker", `"unknown": 1, "ui": {"space": {"key": "trade"}, "console": true}, "version": "2"`))
	if r := row(p, "shop"); r.RefreshAvailable || r.Setup != nil || r.Slots != 0 || r.Version != "2" {
		t.Fatalf("%+v", r)
	}
	lacks(t, p.Want(200, "GET /launchpad", `"key":"addon.shop"`), "addon.shop.old")
	p.Want(200, "GET /cli/discovery", `"capabilityVersion":1`, `"service":"shop"`)

	p.Want(200, "DELETE /addons/shop", `"removed":{"tiles":1,"rows":0,"space":"trade"},"remainingWorkloads":["shop"]`)
	p.Want(404, "DELETE /addons/shop")
	p.Want(200, "GET /launchpad", `"spaces":[]`)
	if w.Others.Load() != 0 {
		t.Error("the portal asked the watcher for more than the list")
	}
}

func TestASpaceGoesOnlyOnceEmpty(t *testing.T) {
	p, w := start(t)
	w.Addon("a", `{"service": "a", "ui": {"console": true, "space": {"key": "ours", "title": "Ours"}}}`)
	w.Addon("b", `{"service": "b", "ui": {"console": true}}`)
	p.Want(200, install("a"), `"components":[{"name":"a","workload":"a","role":"primary"`, `"setup":null`)
	p.Run("addon-manager", "add", "http://b:8080", "--space", "ours")
	p.Run("addon-manager", "refresh", "b")
	p.Want(200, "DELETE /addons/a", `"space":""`)
	p.Want(200, "GET /launchpad", `"title":"Ours"`, "addon.b")
}

func TestOwnership(t *testing.T) {
	p, w := start(t)
	w.Put(observe.Workload{Name: "authentik", Module: "identity", Platform: true})
	w.Put(observe.Workload{Name: "a-extra", Labels: map[string]string{"zaentrum.io/addon": "a"}})
	w.Addon("a", group("a", "shared"))
	p.Want(200, install("a"))
	b := w.Addon("b", group("b", "shared"))
	p.Want(409, install("b"), `"shared" already belongs to addon "a"`)
	b.Declare(group("b", "authentik"))
	p.Want(409, install("b", `"dryRun": true`), "the platform's own")
	p.Want(200, "GET /operator", `"group":"platform"`, `"addon":"a","declared":false`)
	b.Declare(group("b", "a-extra"))
	p.Want(200, install("b"))

	w.Addon("elsewhere", `{"service": "a"}`)
	p.Want(200, install("elsewhere", `"dryRun": true`), `"previousAddress":"http://a:8080"`)
	p.Want(409, install("elsewhere"), "confirm the move")
	p.Want(200, `POST /addons {"proxyUrl": "HTTP://A:8080/"}`, `"previousAddress":""`)
	harness.Contains(t, p.Run("addon-manager", "add", "http://elsewhere:8080", "--replace-address").Stdout, "moved from http://a:8080")

	w.Addon("wiki", `{"service": "wiki"}`)
	p.Want(200, `POST /apps {"key": "wiki", "baseUrl": "https://wiki.internal"}`)
	p.Want(409, `POST /apps {"key": "b", "baseUrl": "/b"}`)
	p.Want(422, `POST /apps {"key": "c", "baseUrl": "javascript:void(0)"}`, "baseUrl")
	p.Want(409, install("wiki"), "registered by hand")
	p.Want(200, `PATCH /apps/wiki {"baseUrl": "/portal/app/wiki", "proxyUrl": "http://wiki:8080/"}`)
	p.Want(200, install("wiki"), `"refresh":true,"adopt":true`)
	p.Want(200, "DELETE /addons/wiki")
	lacks(t, p.Want(200, "GET /apps"), "wiki")
}

func TestConcurrentInstallsCannotBothWin(t *testing.T) {
	p, w := start(t)
	var won atomic.Int32
	var racers, asked sync.WaitGroup
	asked.Add(8)
	for i := range 8 {
		name := fmt.Sprint("racer", i)
		w.Handler(name, http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
			asked.Done()
			asked.Wait()
			_, _ = io.WriteString(out, group(name, "prize"))
		}))
		racers.Go(func() {
			if i%2 == 0 && p.Send(install(name)).Status == 200 || i%2 == 1 && p.Try("addon-manager", "add", "http://"+name+":8080").Status == 0 {
				won.Add(1)
			}
		})
	}
	racers.Wait()
	if records, _ := filepath.Glob(p.Path("config/addons/*.json")); won.Load() != 1 || len(records) != 1 {
		t.Fatal(won.Load(), records)
	}
}

func TestWorkloadsThatCannotBeSeenAreUnknown(t *testing.T) {
	p, w := start(t)
	w.Addon("a", strings.Replace(group("a", "extra"), "required", "optional", 1))
	p.Want(200, install("a"))
	p.Want(200, "GET /addons", `"running":"1/2 running","health":"partial"`)
	w.Blind.Store(true)
	lacks(t, p.Want(200, "GET /addons", `"phase":"unknown","ready":null`, "2 declared · unknown"), `"phase":null`)
	p.Want(200, "GET /operator", `"available":false`, "no answer from Podman")
	p.Want(503, install("a"), "cannot be seen")
	p.Want(200, "DELETE /addons/a", `"remainingWorkloads":["a","extra"]`)
}

func TestBadAddressesAndManifests(t *testing.T) {
	p, w := start(t)
	var strays atomic.Int32
	bystander := w.Handler("bystander", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	w.Handler("redirect", http.RedirectHandler(bystander.URL, http.StatusFound))
	p.Want(400, `POST /addons {`)
	p.Want(400, `POST /addons {"proxyUrl": " "}`)
	for _, address := range []string{bystander.URL, strings.Replace(bystander.URL, "127.0.0.1", "localhost", 1), "http://absent:8080"} {
		p.Want(502, fmt.Sprintf(`POST /addons {"proxyUrl": %q}`, address), "names no workload")
	}
	if p.Want(502, install("redirect"), "redirect is not followed"); strays.Load() != 0 {
		t.Error("a request went astray")
	}
	a := w.Addon("a", `{"service": "a"}`)
	p.Want(400, install("a", `"publicBase": "https://other.internal"`))
	for manifest, want := range map[string]string{
		strings.Repeat(" ", 300<<10) + "{}": "502 larger than the limit", "{\n\"service\": }": "502 :2: not JSON", "[]": "502 must be an object",
		`{"service": "a", "version": 2}`: "502 version: must be text", strings.Repeat("[", 100<<10): "502 not JSON",
		"{}": "422 service: is missing", `{"service": "../a"}`: "422 service", group("b", "c"): "422 components[0].workload", group("a", "a"): "422 used twice",
		strings.Replace(group("a", "b"), "required", "primary", 1):                                        "422 components[1].role",
		strings.Replace(group("a", "b"), "primary", "optional", 1):                                        "422 none has the role primary",
		`{"service": "a", "setup": {"path": "/%2e%2e/b/api"}}`:                                            "422 setup.path",
		`{"service": "a", "ui": {"tiles": [{"key": "k", "title": "t", "target": "javascript:x"}]}}`:       "422 ui.tiles[0].target",
		`{"service": "a", "ui": {"slots": [{"slot": "s", "label": "l", "url": "//other.internal"}]}}`:     "422 ui.slots[0].url",
		`{"service": "a", "ui": {"slots": [{"slot": "s", "label": "l", "kind": "action", "url": "/x"}]}}`: "422 must lie under",
	} {
		a.Declare(manifest)
		if reply := p.Send(install("a")); fmt.Sprint(reply.Status) != want[:3] || !strings.Contains(reply.Body, want[4:]) {
			t.Errorf("%.80s: want %s, got %d %s", manifest, want, reply.Status, reply.Body)
		}
	}
	p.Want(200, "GET /addons", "[]")
}

func TestASlowAddonHoldsUpNoOther(t *testing.T) {
	p, w := start(t)
	w.Addon("quick", `{"service": "quick"}`)
	w.Addon("slow", `{"service": "slow"}`)
	p.Want(200, install("slow"))
	var waiting atomic.Int32
	w.Handler("slow", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		waiting.Add(1)
		defer waiting.Add(-1)
		<-r.Context().Done()
	}))
	refusal := make(chan portaltest.Reply, 1)
	go func() { refusal <- p.Send(install("slow")) }()
	harness.Eventually(t, "the install waits", func() bool { return waiting.Load() == 1 })
	p.Want(200, install("quick"))
	if p.Want(200, "GET /addons", `"key":"quick"`, `"key":"slow"`); waiting.Load() == 0 {
		t.Error("the others waited for the slow one")
	}
	harness.Contains(t, (<-refusal).Body, "within 5s")
	lacks(t, p.Want(200, "GET /cli/discovery", `"service":"quick"`), "slow")
}

func TestABrokenFileHidesNoOtherAddon(t *testing.T) {
	p, w := start(t)
	w.Addon("a", `{"service": "a"}`)
	p.Want(200, install("a"))
	p.Write("config/addons/b.json", "{")
	p.Want(200, "GET /addons", `"key":"a"`)
	p.Want(409, install("a"), "b.json")
	harness.Contains(t, p.Expect(1, "addon-manager", "validate").Stdout, "b.json")
}

func TestRealManifests(t *testing.T) {
	paths, _ := filepath.Glob(harness.Corpus(t, "addons", "*.manifest.json"))
	p, w := start(t)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		harness.Must(t, err)
		key := strings.Split(strings.SplitN(string(text), `"service"`, 2)[1], `"`)[1]
		w.Addon(key, string(text))
		p.Run("addon-manager", "validate", path)
		if p.Want(200, install(key)); row(p, key).RefreshAvailable {
			t.Error(path, "differs from itself")
		}
		p.Want(200, "DELETE /addons/"+key)
	}
	if len(paths) == 0 {
		t.Fatal("no manifests")
	}
}
