package podman

import (
	"fmt"
	"testing"
	"time"

	"mothership/tests/harness"
)

// release publishes a version of the module shop, whose topology has the given nodes.
func (f *fixture) release(version string, nodes ...string) {
	f.Write("up/src/module-catalog.json", `{"applicationModules": [{"moduleName": "shop", "moduleJson": "shop/shop.json"}]}`)
	f.Write("up/shop/shop.json", fmt.Sprintf(`{"version": %q, "dependsOn": ["podman:topology"]}`, version))
	f.Write("up/shop/topology.yaml", f.topologyText(nodes...))
	f.Publish("up")
}

func (f *fixture) installShop() {
	f.Run("site-manager", "repository", "add", f.Path("up"), "--name", "modules")
	f.Run("module-manager", "add", "shop")
}

func TestAReleaseThatDiesSoonIsRolledBackHeldAndFixed(t *testing.T) {
	f, address := newFixture(t, `settle = "2s"`), freePort(t)
	web := func(tag string) string { return app("web", publish(address)+`image: "localhost/@:`+tag+`"`) }
	f.importImage("localhost/@:2", "ENV DIE_AFTER=1")
	f.release("1", web("1"), app("steady", ""))
	f.installShop()
	f.watch()
	f.manager(1, "remove @", "belongs to module")
	f.Run("update-tappaas", "run")
	check := f.untouched("steady")

	f.release("2", web("2"), app("steady", ""))
	for range 2 {
		harness.Contains(t, f.Expect(1, "update-tappaas", "run").Stdout, "rolled back to version 1", f.own("@-web: it ended with status 1"))
		if f.awaitPage(address, "1"); f.mails() != 1 {
			t.Fatal(f.Read("mail"))
		}
	}
	held := f.untouched("web")
	harness.Contains(t, f.Run("update-tappaas", "run").Stdout, "1 held")
	if held(); f.mails() != 1 {
		t.Fatal(f.Read("mail"))
	}

	// The same files, with a mended image under the same tag.
	f.importImage("localhost/@:2")
	harness.Contains(t, f.Run("update-tappaas", "run").Stdout, "1 -> 2")
	f.awaitPage(address, "2")
	f.awaitMail("update recovered")
	check()
}

func TestTheModulesOwnTestRollsItsContainersBack(t *testing.T) {
	f, address := newFixture(t, `settle = "0s"`), freePort(t)
	f.release("1", app("web", publish(address)+"env: {TAG: 1, KEY: {generate: one}}"))
	f.installShop()
	f.watch()
	// The watcher leaves alone a container that the module's script stops, for as long as the update takes.
	f.Write("up/shop/pre-update.sh", "#!/bin/sh\ntouch \"$WORK/waiting\"; until [ -e \"$WORK/go\" ]; do sleep 0.02; done\n")
	f.Write("up/shop/update.sh", "#!/bin/sh\nexit 1\n")
	f.release("2", app("web", publish(address)+"env: {TAG: 2, KEY: {generate: two}}"), app("extra", ""))
	run := f.Start("update-tappaas", "run")
	harness.Eventually(t, "the script runs", func() bool { return f.Try("test", "-e", "waiting").Status == 0 })
	f.call("POST /containers/@-web/stop")
	if harness.Within(time.Second, func() bool { return f.inspect("web").State.Running }) {
		t.Error("the watcher raced the sweep")
	}
	f.Write("go", "")
	_ = run.Wait()
	harness.Contains(t, f.Read("update-tappaas.log"), "rolled back to version 1")
	if f.awaitPage(address, "1"); f.inspect("extra").ID != "" {
		t.Error("a container of the bad release is left")
	}
	f.heals("web", "POST /containers/@-web/kill")
}

func TestWithVolumesTheSweepTakesAMovedTagOnlyWhereAllowed(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	f.release("1", volume, app("keeps", "volumeMounts: {@-data: /data}"), app("follows", "followTag: true"))
	f.installShop()
	before, kept := f.life("follows"), f.inspect("keeps").ID
	f.importImage("localhost/@:1", "ENV NEWER=1")
	if f.Run("update-tappaas", "run"); f.life("follows") == before {
		t.Error("the moved tag was not taken")
	}
	if now := f.inspect("keeps"); now.ID != kept || !now.State.Running {
		t.Error("the container with the data was replaced, or is down")
	}
	f.Run("module-manager", "drift", "shop")

	// A release without the service removes the containers, and keeps the data.
	f.Write("up/shop/shop.json", `{"version": "2", "dependsOn": []}`)
	f.Publish("up")
	f.Run("update-tappaas", "run")
	if f.call("GET /volumes/@-data/json"); f.inspect("keeps").ID != "" {
		t.Error("its container is left")
	}
}
