package podman

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mothership/internal/workload/history"
	"mothership/tests/harness"
)

// A shopModule is a ledger that is installed as the module shop.
type shopModule struct{ *ledger }

func newShopModule(t *testing.T) shopModule {
	needsSimulated(t)
	s := unpublishedShop(newFixture(t, `settle = "300ms"`))
	s.ship(1)
	s.installShop()
	s.write("one")
	return s
}

func unpublishedShop(f *fixture) shopModule {
	s := shopModule{&ledger{fixture: f, address: freePort(f.T), volume: "@-data"}}
	s.declare(1)
	return s
}

// ship publishes what the ledger has declared. scripts are pairs of a name and its commands.
func (s shopModule) ship(version int, scripts ...string) {
	for i := 0; i < len(scripts); i += 2 {
		s.Write("up/shop/"+scripts[i], "#!/bin/sh\n"+s.own(scripts[i+1])+"\n")
	}
	_, nodes, _ := strings.Cut(s.Read("t.yaml"), "nodes:\n  ")
	s.fixture.release(fmt.Sprint(version), nodes)
}

func (s shopModule) night(status int, parts ...string) {
	s.T.Helper()
	s.says(status, "update-tappaas run", parts...)
}

func (s shopModule) says(status int, line string, parts ...string) {
	s.T.Helper()
	words := strings.Fields(s.own(line))
	out := s.Expect(status, words[0], words[1:]...)
	for _, part := range parts {
		harness.Contains(s.T, strings.Join(strings.Fields(out.Stdout+out.Stderr), " "), s.own(part))
	}
}

// is requires what runs, and that the config and the history say so too.
func (s shopModule) is(release int, rows string, generation int) {
	s.T.Helper()
	s.runs(release, rows, generation)
	var entries []history.Entry
	harness.Must(s.T, json.Unmarshal([]byte(s.Run("module-manager", "history", "shop", "--json").Stdout), &entries))
	current := entries[slices.IndexFunc(entries, func(e history.Entry) bool { return e.Current })]
	if current.Generation != generation || current.Commit == "" || !strings.Contains(s.Read("config/shop.json"), fmt.Sprintf("%q", current.Version)) {
		s.T.Fatalf("the history has %+v, and the config %s", current, s.Read("config/shop.json"))
	}
}

// killInScript kills a night while the release's update.sh waits.
func (s shopModule) killInScript(version int) {
	s.ship(version, "update.sh", `[ -e "$WORK/waited" ] || { touch "$WORK/waited"; sleep 600; }; [ -e "$WORK/good" ]`)
	run := s.Start("update-tappaas", "run")
	harness.Eventually(s.T, "the script runs", func() bool { return s.Try("test", "-e", "waited").Status == 0 })
	harness.Must(s.T, run.Process.Kill())
	_ = run.Wait()
}

// age makes the killed update an hour old.
func (s shopModule) age() {
	then := time.Now().Add(-time.Hour).Format(time.RFC3339)
	s.Write("config/.state/modules/shop.json", s.Run("jq", "--arg", "t", then, ".attempt.since = $t", "config/.state/modules/shop.json").Stdout)
}

func TestAReleaseThatDeletesRowsAndFailsGetsThemBackOnBothNights(t *testing.T) {
	s := newShopModule(t)
	check := s.untouched("web")
	s.night(0, "shop no change 1", "0 of 1 modules updated, 1 with no change")
	check()

	s.release(2, "deleted", dies)
	s.ship(2)
	s.night(1, "rolled back to version 1 (config and data), and passes", "@-web | rows are now deleted", "set aside in")
	s.is(1, "one", 1)
	s.isAside("deleted")
	s.write("one two")
	s.night(1, "now held")
	s.is(1, "one two", 1)

	// Neither a reconcile nor a change of the config brings the held release in.
	s.says(0, "module-manager reconcile shop --apply")
	s.night(0, "1 held")
	s.says(0, "module-manager modify shop --set description=mine")
	s.is(1, "one two", 2)
	s.says(0, "tappaas-cicd status", "snapshots: 1, set aside: 2")
}

func TestAKilledUpdateIsUndoneByWhoeverComesFirst(t *testing.T) {
	for name, recovery := range map[string]func(shopModule){
		"the next night":   func(s shopModule) { s.night(1) },
		"the failure unit": func(s shopModule) { s.says(0, "update-tappaas notify"); s.awaitMail("Its data is as it was") },
		"the watcher":      func(s shopModule) { s.watch(); s.awaitMail("Its data is as it was") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShopModule(t)
			s.release(2, "deleted")
			s.killInScript(2)
			check := s.untouched("web")
			s.says(0, "module-manager history shop")
			s.says(1, "tappaas-cicd status", "interrupted")
			check()
			recovery(s)
			s.is(1, "one", 1)
		})
	}
}

func TestAKilledUpdateThatHasServedIsNeverRewound(t *testing.T) {
	for _, good := range []bool{true, false} {
		t.Run(fmt.Sprint("good: ", good), func(t *testing.T) {
			s := newShopModule(t)
			s.release(2, "")
			s.killInScript(2)
			s.write("one, and a day's work")
			if s.age(); good {
				s.Write("good", "")
				s.says(0, "module-manager recover shop", "1 -> 2")
			} else {
				s.says(1, "module-manager recover shop", "It runs version 2, and is NOT working", "mothership rollback shop")
			}
			s.is(2, "one, and a day's work", 2)
			s.says(0, "module-manager rollback shop --yes")
			s.is(1, "one", 1)
			s.isAside("one, and a day's work")
		})
	}
}

func TestAnOldReleaseThatDiesAfterTheRollbackIsNotWorking(t *testing.T) {
	s := newShopModule(t)
	s.sim.Break(s.own("localhost/@:1"))
	s.release(3, "migrated", dies)
	s.ship(3)
	s.night(1, "rolled back to version 1", "NOT working")
}

func TestExitOneRollsAChangedImageBackEvenIfItsScriptPrunes(t *testing.T) {
	s := newShopModule(t)
	s.Write("t.yaml", strings.Replace(s.Read("t.yaml"), "image:", "followTag: true, image:", 1))
	s.ship(1, "test.sh", fmt.Sprintf("grep -q one %q", s.rowsFile(s.volume)),
		"update.sh", `touch "$WORK/applied"; [ ! -e "$WORK/wait" ] || until [ -e "$WORK/pruned" ]; do sleep 0.02; done`)
	s.night(0)
	image := s.inspect("web").Image

	s.release(1, "deleted", "ENV NEWER=1")
	s.Run("sh", "-c", "rm applied; touch wait")
	run := s.Start("update-tappaas", "run")
	harness.Eventually(t, "the script runs", func() bool { return s.Try("test", "-e", "applied").Status == 0 })
	s.sim.PruneImages(false)
	s.sim.OnStart(s.own("localhost/@:1"), func(map[string]string) string { return "" })
	s.Write("pruned", "")
	_ = run.Wait()
	harness.Contains(t, s.Read("update-tappaas.log"), "test.sh failed with status 1", "(config and data), and passes")
	if s.is(1, "one", 2); s.inspect("web").Image != image {
		t.Error("the moved tag's image runs")
	}
}

func TestARunningReleaseIsNeverHeld(t *testing.T) {
	s := newShopModule(t)
	s.ship(1, "update.sh", `[ ! -e "$WORK/mirror-down" ]`, "test.sh", `[ ! -e "$WORK/dead" ]`)
	s.night(0)
	check := s.untouched("web")
	s.Write("mirror-down", "")
	for range 3 {
		s.night(1, "update.sh failed")
	}
	s.Run("rm", "mirror-down")
	s.night(0, "no change")
	s.Write("dead", "")
	s.night(1, "NOT working")
	check()
}

func TestARenamedVolumeIsRefusedUntilItsDataIsCarried(t *testing.T) {
	s := newShopModule(t)
	s.volume = "@-renamed"
	s.release(2, "", dies)
	s.ship(2)
	for range 3 {
		s.night(1, "would start empty", "Next: mothership module update shop --carry-data", "It was not touched")
	}
	s.says(2, "module-manager update shop --carry-data")
	s.is(1, "one", 1)

	s.release(3, "")
	s.ship(3)
	s.night(1, "--carry-data")
	s.says(0, "module-manager update shop --carry-data")
	s.is(3, "one", 2)
	s.says(0, "module-manager rollback shop --yes")
	s.is(1, "one", 1)
}

func TestALostVolumeIsAcceptedWithAModuleCommand(t *testing.T) {
	s := newShopModule(t)
	s.says(0, "module-manager delete shop")
	s.call("DELETE /volumes/@-data")
	s.says(1, "module-manager add shop", "vanished", "--adopt")
	s.call(`POST /volumes/create {"Name": "@-data"}`)
	s.write("from the backup")
	s.manager(1, "apply modules/shop/topology.yaml --adopt", "mothership module reconcile shop --apply")
	s.says(1, "module-manager reconcile shop --apply", "--adopt")
	s.says(0, "module-manager reconcile shop --apply --adopt")
	s.is(1, "from the backup", 1)
	s.night(0, "no change")
}

func TestARenamedTopologyKeepsItsContainersAndPassword(t *testing.T) {
	s := newShopModule(t)
	secrets := func() string {
		return s.Run("sh", "-c", "find config/.state/secrets -type f | sort | xargs cat").Stdout
	}
	before := secrets()
	s.Write("up/shop/topology.yaml", strings.Replace(s.Read("up/shop/topology.yaml"), s.own("name: @}"), "name: other}", 1))
	s.Publish("up")
	if s.night(0); secrets() != before {
		t.Error("it got a new password")
	}
	s.is(1, "one", 2)
}

func TestAMountedFileOfTheReleaseGoesWithItsGeneration(t *testing.T) {
	s := newShopModule(t)
	s.Write("t.yaml", strings.Replace(s.Read("t.yaml"), "image:", `bindMounts: {/etc/app.conf: "${var.conf}:ro"}, image:`, 1))
	s.Write("t.yaml", strings.Replace(s.Read("t.yaml"), "${var.conf}", s.Path("modules/shared/app.conf"), 1))
	reads := func(want string) {
		t.Helper()
		for _, mount := range s.inspect("web").Mounts {
			if content, _ := os.ReadFile(mount.Source); mount.Destination == "/etc/app.conf" && string(content) == want {
				return
			}
		}
		t.Fatalf("the container does not read %q: %+v", want, s.inspect("web").Mounts)
	}
	s.Write("up/shared/app.conf", "first")
	s.ship(1, "test.sh", `[ "$(cat ../shared/app.conf)" != bad ] || exit 2`)
	s.night(0)
	reads("first")

	id := s.inspect("web").ID
	s.Write("up/shared/app.conf", "second")
	s.Publish("up")
	if s.night(0); s.inspect("web").ID == id {
		t.Error("the container was not replaced")
	}
	reads("second")

	s.Write("up/shared/app.conf", "bad")
	s.Publish("up")
	s.night(1, "and passes its tests")
	s.night(1, "now held")
	reads("second")
	s.says(0, "module-manager drift shop")

	s.Write("up/shared/app.conf", "mended")
	s.Publish("up")
	s.night(0)
	reads("mended")
}

func TestLostOrOlderStateIsNotActedOn(t *testing.T) {
	s := newShopModule(t)
	s.Run("cp", "-a", "config", "backup")
	s.release(2, "")
	s.ship(2)
	s.night(0)
	s.Run("cp", "-a", "config", "newest")
	s.watch()
	check := s.untouched("web")

	s.Run("cp", "-a", "backup/.state/generations/topologies", "config/.state/generations")
	s.Run("cp", "-a", "backup/.state/topologies", "config/.state")
	s.awaitMail("record-outdated")
	s.Run("rm", "-r", "config/.state/topologies", "config/.state/secrets", "config/.state/generations")
	s.awaitMail("Its containers are not healed")
	s.night(1)
	check()

	s.Run("cp", "-a", "newest/.", "config")
	s.night(0, "no change")
	check()
}

func TestAPausedTopologyIsLeftAloneByTheNight(t *testing.T) {
	s := newShopModule(t)
	s.manager(0, "pause @")
	s.call("POST /containers/@-web/stop")
	s.release(2, "")
	s.ship(2)
	if s.night(0, "skipped", "mothership container resume @"); s.inspect("web").State.Running {
		t.Fatal("the night started it")
	}
	s.says(1, "tappaas-cicd status", "shop is paused")
	s.manager(0, "resume @")
	s.night(0, "1 -> 2")
	s.call("POST /containers/@-web/pause")
	s.night(0, "frozen")
}

func TestARollbackOnPurposeShowsHoldsAndIsUndone(t *testing.T) {
	s := newShopModule(t)
	s.says(1, "module-manager rollback shop --yes", "no earlier generation")
	s.release(2, "")
	s.ship(2)
	s.night(0)
	s.write("one two")
	s.says(1, "module-manager rollback shop", "Version 2 -> 1", "The data goes back to", "ago: volume @-data", "--yes")
	s.is(2, "one two", 2)
	s.manager(1, "rollback @ --yes", "mothership rollback shop")

	s.says(0, "module-manager rollback shop --yes", "is held", "rollback shop --to 2")
	s.is(1, "one", 1)
	s.says(0, "module-manager modify shop --set description=mine --no-update")
	s.night(0, "you rolled it back")
	s.says(0, "module-manager rollback shop --to 2 --yes")
	s.is(2, "one two", 2)
	s.night(0, "1 of 1 modules updated")
	harness.Contains(t, s.Read("config/shop.json"), "mine")
}

func TestOnlyARollbackThatSucceedsEndsAStop(t *testing.T) {
	s := newShopModule(t)
	s.ship(1, "update.sh", `[ ! -e "$WORK/refuse" ]`)
	s.night(0)
	s.release(2, "")
	s.ship(2)
	s.night(0)
	s.write("damaged")
	s.watch()
	s.says(0, "module-manager stop shop")
	s.says(1, "module-manager rollback shop", "It is stopped now, and is started once it has gone back.", "--yes")
	s.staysDown("web")

	s.Write("refuse", "")
	s.says(2, "module-manager rollback shop --yes", "It is stopped, as you left it.")
	s.staysDown("web")
	s.says(0, "tappaas-cicd status", "stopped")

	harness.Must(t, os.Remove(s.Path("refuse")))
	s.says(0, "module-manager rollback shop --yes")
	s.is(1, "one", 2)
	s.isAside("damaged")
	s.heals("web", "POST /containers/@-web/kill")
}

func TestOldGenerationsGoWithTheirFiles(t *testing.T) {
	s := newShopModule(t)
	s.Write("config/site.json", s.Run("jq", ".snapshotRetention = 2", "config/site.json").Stdout)
	for release := 2; release <= 4; release++ {
		s.release(release, "")
		s.ship(release)
		s.night(0)
	}
	count := func() string { return s.Run("sh", "-c", "ls config/.state/generations/files | wc -l").Stdout }
	if len(s.history()) != 2 || count() != "2\n" {
		t.Errorf("generations: %+v; copies of files: %s", s.history(), count())
	}
	s.says(0, "module-manager delete shop --remove --yes")
	if count() != "0\n" || len(s.copies()) != 0 {
		t.Errorf("copies of files: %s; of data: %v", count(), s.copies())
	}
}

func TestADependantIsStoppedWhileItsProvidersDataMayGoBack(t *testing.T) {
	s := newShopModule(t)
	s.publishModule("front", "1", `"dependsOn": ["shop", "podman:topology"]`, app("front", ""))
	s.says(0, "update-tappaas refresh")
	s.says(0, "module-manager add front")
	s.watch()
	s.release(2, "deleted")
	s.ship(2, "update.sh", `sleep 0.7; container-manager status @-front >"$WORK/seen"; exit 1`)
	s.night(1, "(config and data)")
	if s.awaitRunning("front"); !strings.Contains(s.Read("seen"), "exited") {
		t.Errorf("the dependant was not stopped: %s", s.Read("seen"))
	}
}

func TestARestartDuringAnUpdateIsRefused(t *testing.T) {
	s := newShopModule(t)
	s.ship(2, "update.sh", `container-manager restart @ && ! TAPPAAS_MODULE= container-manager restart @ 2>"$WORK/said"`)
	s.night(0)
	harness.Contains(t, s.Read("said"), "is being updated")
}

func TestReleasesAreMixed(t *testing.T) {
	needsSimulated(t)
	s := unpublishedShop(newFixture(t, `settle = "300ms"`))
	old := shopModule{&ledger{fixture: s.released()}}
	s.ship(1, "test.sh", "true")
	old.installShop()
	s.write("one")
	old.night(0)
	old.watch()

	// The first night of the new binaries, under the released watcher, already brings a bad release with a test of its own.
	s.release(2, "deleted", dies)
	s.ship(2, "test.sh", "exit 2")
	s.night(1, "rolled back to version 1 (config and data), and passes")
	s.is(1, "one", 1)
	s.release(3, "")
	s.ship(3, "test.sh", "true")
	s.night(0)
	s.is(3, "one", 2)

	// The host is rolled back, and comes forward again.
	check := s.untouched("web")
	old.night(0)
	check()
	s.heals("web", "POST /containers/@-web/kill")
	s.release(4, "")
	s.ship(4)
	old.night(0, "3 -> 4")
	check = s.untouched("web")
	s.night(0, "no change")
	check()
	s.is(4, "one", 3)
	s.says(0, "module-manager rollback shop --yes", "has no snapshot")
	s.is(3, "one", 2)
}
