package podman

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// released returns the fixture with the last release's binaries in place of today's.
func (f *fixture) released() *fixture {
	old, site := *f, *f.Site
	site.Bin = harness.Released(f.T)
	site.Env = append(slices.Clone(f.Env), "PATH="+site.Bin+":"+os.Getenv("PATH"))
	old.Site = &site
	return &old
}

// publishModule writes a release of a module whose topology is "@-NAME". fields are further members of its JSON.
func (f *fixture) publishModule(name, version, fields string, nodes ...string) {
	f.Write(fmt.Sprintf("up/%s/%[1]s.json", name), f.own(fmt.Sprintf(`{"version": %q, %s}`, version, fields)))
	f.Write("up/"+name+"/topology.yaml", strings.Replace(f.topologyText(nodes...), f.own("name: @}"), f.own("name: @-"+name+"}"), 1))
	var entries []string
	paths, _ := filepath.Glob(f.Path("up/*/topology.yaml"))
	for _, path := range paths {
		entries = append(entries, fmt.Sprintf(`{"moduleName": %q, "moduleJson": "%[1]s/%[1]s.json"}`, filepath.Base(filepath.Dir(path))))
	}
	f.Write("up/src/module-catalog.json", `{"applicationModules": [`+strings.Join(entries, ",")+`]}`)
	f.Publish("up")
	f.T.Cleanup(func() { f.Try("container-manager", "remove", f.own("@-"+name), "--force") })
}

const onPodman = `"dependsOn": ["podman:topology"]`

// releasedSite has the last release make a site: an addon with data and a generated secret, a held release,
// a topology from a file, and three nights of history. It returns the names of the containers.
func releasedSite(t *testing.T) (f *fixture, containers []string) {
	f = newFixture(t, `settle = "0s"`)
	old, address := f.released(), freePort(t)
	manifest := `'{"service": "shop", "version": "1"}'`
	f.publishModule("shop", "1", `"dependsOn": ["podman:topology", "portal:addon"], "address": "http://@-shop:8080"`,
		volume, app("shop", publish(address)+"volumeMounts: {@-data: /data}, env: {KEY: {generate: key}, TAG: "+manifest+"}"))
	blog := func(version string) {
		f.publishModule("blog", version, onPodman, `posts: {type: "container:volume", spec: {name: @-posts}}`,
			app("blog", "volumeMounts: {@-posts: /posts}, env: {TAG: "+version+"}"))
	}
	blog("1")
	old.Run("site-manager", "repository", "add", f.Path("up"), "--name", "modules")
	old.Run("tappaas-cicd", "install")
	old.Run("module-manager", "add", "shop")
	old.Run("module-manager", "add", "blog")
	f.topology(app("loose", "env: {KEY: {generate: key}}"))
	old.apply()
	old.Run("update-tappaas", "run")

	f.Write("up/blog/update.sh", "#!/bin/sh\nexit 1\n")
	blog("2")
	old.Expect(1, "update-tappaas", "run")
	harness.Contains(t, old.Expect(1, "update-tappaas", "run").Stdout, "now held")
	return f, []string{"shop", "blog", "loose"}
}

func TestASiteOfTheLastReleaseOpensWhole(t *testing.T) {
	f, containers := releasedSite(t)
	old, untouched := f.released(), f.untouched(containers...)
	secrets := func() string {
		return f.Run("sh", "-c", "find config/.state/secrets -type f | sort | xargs cat").Stdout
	}
	views := [][]string{
		{"module-manager", "list", "--json"}, {"addon-manager", "list", "--json"}, {"container-manager", "status", "--json"},
		{"update-tappaas", "history", "--json"}, {"tappaas-cicd", "validate", "--json"},
	}
	before := secrets()
	for _, view := range views {
		if was, is := old.Run(view[0], view[1:]...).Stdout, f.Run(view[0], view[1:]...).Stdout; is != was {
			t.Errorf("%s showed:\n%s\nand shows:\n%s", view, was, is)
		}
	}
	harness.Contains(t, f.Run("module-manager", "list").Stdout, "held")
	harness.Contains(t, f.Run("addon-manager", "list").Stdout, "shop")

	f.watch()
	f.manager(0, "plan t.yaml", "no changes")
	mails := f.mails()
	for range 2 {
		harness.Contains(t, f.Run("update-tappaas", "run").Stdout, "1 held")
	}
	f.apply("no changes")
	untouched()
	if secrets() != before || f.mails() != mails {
		t.Errorf("the secrets changed, or a notice was sent:\n%s", f.Read("mail"))
	}
	harness.Contains(t, f.Run("sh", "-c", "update-tappaas history --json | jq length").Stdout, "5")
	f.heals("shop", "POST /containers/@-shop/kill")

	// The fix of the held release goes in.
	f.Write("up/blog/update.sh", "#!/bin/sh\n")
	f.Run("sed", "-i", "s/2/3/", "up/blog/blog.json")
	f.Publish("up")
	harness.Contains(t, f.Run("update-tappaas", "run").Stdout, "1 -> 3")
}
