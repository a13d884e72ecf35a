package podman

import (
	"context"
	"encoding/json"
	"syscall"
	"testing"

	"mothership/internal/component/observe"
	"mothership/tests/harness"
)

// everything is the view that addon-manager gets when no watcher runs.
func (f *fixture) everything() observe.View {
	var list observe.WorkloadList
	harness.Must(f.T, json.Unmarshal([]byte(f.Run("podman-controller", "status", "--json", observe.Everything).Stdout), &list))
	return observe.NewView(list, nil)
}

func TestAFoundationModulesContainersAreThePlatforms(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	f.release("1", app("web", ""))
	f.installShop()
	if w, found := f.everything().Find(f.own("@-web")); !found || w.Platform {
		t.Fatalf("%+v", w)
	}
	f.Run("sed", "-i", `s/"version"/"tier": "foundation", &/`, "config/shop.json")
	f.watch()
	if w, _ := observe.NewView(observe.Watched(context.Background(), f.Path("run"))).Find(f.own("@-web")); !w.Platform {
		t.Fatalf("%+v", w)
	}
}

func TestAForeignContainerHasAnAddressAndShowsItsCrashLoop(t *testing.T) {
	needsReal(t)
	f, address := newFixture(t, ""), freePort(t)
	t.Cleanup(func() { f.request("DELETE", "/containers/@-foreign?force=true&timeout=0", nil) })
	f.Run("podman", "--remote", "run", "-d", "--name", f.own("@-foreign"), "--restart=always", "-p", address+":8080", f.own("localhost/@:1"))
	w, _ := f.everything().Find(f.own("@-foreign"))
	if w.Troubled() || w.Published[8080] != address {
		t.Fatalf("%+v", w)
	}
	f.awaitPage(w.Address+":8080", "1")
	harness.Must(t, syscall.Kill(f.inspect("foreign").State.Pid, syscall.SIGKILL)) // Podman does not restart what it has killed itself
	harness.Eventually(t, "it runs again, and does not count as well", func() bool {
		w, _ := f.everything().Find(f.own("@-foreign"))
		return w.Up() && w.Troubled()
	})
}

func TestAWrongNameIsAnsweredWithTheRightOnes(t *testing.T) {
	f := newFixture(t, "")
	f.topology(app("web", ""))
	f.apply()
	f.manager(1, "status topology.yaml", "has been applied, only @")
	f.manager(1, "logs @ wbe", "only @-web")
	f.manager(1, "restart @ wbe", "only @-web")
}

func TestAnOldPodmanIsRefusedAndFoundByTheDoctor(t *testing.T) {
	needsSimulated(t)
	f := newFixture(t, "")
	f.topology(app("web", ""))
	f.apply()
	f.sim.SetVersion("4.3.1")
	f.manager(1, "apply t.yaml", "is version 4.3.1", "4.7 or later")
	harness.Contains(t, f.Expect(1, "mothership", "doctor").Stdout, "is version 4.3.1")
}
