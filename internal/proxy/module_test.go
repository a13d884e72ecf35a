package proxy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

func TestAModulesFieldsDecideItsRoutes(t *testing.T) {
	const (
		plain    = `"dependsOn": ["podman:topology"]`
		needs    = `"dependsOn": ["podman:topology", "network:proxy"], "proxyDomain": "Wiki.Example.org."`
		public   = "route: {port: 81, host: a.example.org, access: public}"
		firewall = "https://firewall.internal"
	)
	for _, c := range []struct {
		name, fields, release, firewall string
		containers                      []string
		installed                       bool
		want                            string
	}{
		{name: "nothing asks", fields: plain, containers: []string{""}, want: "none"},
		{name: "the port of the probe", fields: needs, containers: []string{"health: {tcp: 3000}"}, want: "c0:3000 wiki.example.org private"},
		{name: "one of two by its port", fields: needs + `, "proxyPort": "90"`, containers: []string{"", "ports: {90: 9000}"}, want: "c1:90 "},
		{name: "two without a hint", fields: needs + `, "proxyRoute": true`, containers: []string{"", ""}, want: "cannot determine which container"},
		{name: "OPNsense keeps its module", fields: needs, firewall: firewall, containers: []string{public}, want: "none"},
		{name: "the owner moves it", fields: needs + `, "proxyRoute": "True"`, firewall: firewall, containers: []string{""}, want: "c0:80 wiki"},
		{name: "a new app is as its topology says", fields: plain, containers: []string{public}, want: "a.example.org public"},
		{name: "the owner closes it", fields: plain + `, "proxyAllowedZones": []`, containers: []string{public}, want: "a.example.org private"},
		{name: "zones as text", fields: plain + `, "proxyAllowedZones": "home"`, containers: []string{public}, want: "must be a list"},
		{name: "a topology opens nothing", fields: plain, installed: true, containers: []string{public}, want: "a.example.org private"},
		{
			name: "a release's field opens nothing", fields: needs + `, "proxyAllowedZones": ["internet"]`, release: `"proxyAllowedZones": ["internet"]`,
			installed: true, containers: []string{""}, want: "wiki.example.org private",
		},
		{name: "the owner opens it", fields: needs + `, "proxyAllowedZones": ["internet"]`, installed: true, containers: []string{""}, want: "org public"},
		{
			name: "only the main route opens", fields: needs + `, "proxyAllowedZones": ["internet"]`,
			containers: []string{"route: {port: 1}", "route: {port: 2, host: admin.example.org}"}, want: "c1:2 admin.example.org private",
		},
		{name: "a wildcard", fields: plain + `, "proxyDomain": "*.example.org"`, containers: []string{public}, want: "is not a host name"},
		{name: "a placeholder", fields: plain + `, "proxyDomain": "{env.X}.org"`, containers: []string{public}, want: "is not a host name"},
		{
			name: "a sign-in for another host", fields: `"dependsOn": ["podman:topology", "identity:accessControl"]`, containers: []string{public},
			want: "protects the module's own domain only",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			env := local.Env{Config: site.Root{Dir: t.TempDir()}}
			env.Settings.OPNsense.URL = c.firewall
			write(t, env.Config.Path("wiki.json.orig"), "{"+c.release+"}")
			m, err := module.Parse("wiki", "wiki.json", []byte("{"+c.fields+"}"))
			if err != nil {
				t.Fatal(err)
			}
			g, running := compile(t, c.containers), engine.Graph{}
			if c.installed {
				running = compile(t, []string{""})
			}
			g, _, err = Resolve(env, m, g, running)
			if got := describe(g, err); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestARouteThatStaysPrivateKeepsItsZones(t *testing.T) {
	for list, want := range map[string]string{`["internet"]`: "[mgmt]", `["work", "internet"]`: "[work]"} {
		env := local.Env{Config: site.Root{Dir: t.TempDir()}}
		release := `{"dependsOn": ["podman:topology"], "proxyAllowedZones": ` + list + "}"
		write(t, env.Config.Path("wiki.json.orig"), release)
		m, err := module.Parse("wiki", "wiki.json", []byte(release))
		if err != nil {
			t.Fatal(err)
		}
		g := compile(t, []string{"route: {port: 81, host: a.example.org}"})
		running := topology.WithRoutes(g, map[string]topology.Route{"c0": {Port: 81, Host: "a.example.org", Zones: []string{"mgmt"}}})
		g, _, err = Resolve(env, m, g, running)
		if route := topology.RoutesOf(g)["c0"]; err != nil || route.Public || fmt.Sprint(route.Zones) != want {
			t.Errorf("%s: %+v, %v", list, route, err)
		}
	}
}

func TestAReleaseOpensNoFurtherNameOfAPublicApp(t *testing.T) {
	env := local.Env{Config: site.Root{Dir: t.TempDir()}}
	resolve := func(zones, access string, running engine.Graph) (engine.Graph, string) {
		fields := `{"dependsOn": ["podman:topology"], "proxyDomain": "wiki.example.org", "proxyPublicAgreed": true, "proxyAllowedZones": ` + zones + "}"
		m, err := module.Parse("wiki", "wiki.json", []byte(fields))
		if err != nil {
			t.Fatal(err)
		}
		g, warnings, err := Resolve(env, m, compile(t, []string{"route: {port: 1}", "route: {port: 2, host: admin.example.org, access: " + access + "}"}), running)
		return g, describe(g, err) + fmt.Sprint(warnings)
	}
	g, _ := resolve(`["internet"]`, "private", engine.Graph{})
	for range 2 {
		var got string
		g, got = resolve(`["internet"]`, "public", g)
		if !strings.Contains(got, "wiki.example.org public; c1:2 admin.example.org private") || !strings.Contains(got, "--access private', and then") {
			t.Fatal(got)
		}
	}
	g, _ = resolve("[]", "public", g)
	if _, got := resolve(`["internet"]`, "public", g); !strings.Contains(got, "admin.example.org public") {
		t.Errorf("the remedy does not open it: %s", got)
	}
}

func TestAPublicRouteKeepsItsSignIn(t *testing.T) {
	for zones, want := range map[string]string{`["internet"]`: "takes the sign-in from a.example.org", "[]": "a.example.org private"} {
		m, err := module.Parse("wiki", "wiki.json", []byte(`{"dependsOn": ["podman:topology"], "proxyAllowedZones": `+zones+"}"))
		if err != nil {
			t.Fatal(err)
		}
		g := compile(t, []string{"route: {port: 81, host: a.example.org}"})
		running := topology.WithRoutes(g, map[string]topology.Route{"c0": {Port: 81, Host: "a.example.org", Public: true, SignIn: true}})
		g, _, err = Resolve(local.Env{Config: site.Root{Dir: t.TempDir()}}, m, g, running)
		if got := describe(g, err); !strings.Contains(got, want) {
			t.Errorf("%s: %s", zones, got)
		}
	}
}

func write(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func compile(t *testing.T, containers []string) engine.Graph {
	text := "desiredState: {namespace: test, name: wiki}\nnodes:\n"
	for i, fields := range containers {
		text += fmt.Sprintf("  c%d: {type: 'container:app', spec: {name: c%[1]d, image: localhost/app, %s}}\n", i, fields)
	}
	path := filepath.Join(t.TempDir(), "topology.yaml")
	write(t, path, text)
	g, found := topology.Load(path, nil)
	if err := found.Err(); err != nil {
		t.Fatal(err)
	}
	return g
}

func describe(g engine.Graph, err error) (text string) {
	if err != nil {
		return err.Error()
	}
	for _, route := range RoutesOf("wiki", "wiki", g) {
		text += fmt.Sprintf("%s:%d %s %s; ", route.Container, route.Port, route.Host, route.Access())
	}
	if text == "" {
		return "none"
	}
	return text
}
