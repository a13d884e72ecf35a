package podman

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"mothership/tests/harness"
)

func TestAVolumeThatOnlyTheNewReleaseWritesComesBack(t *testing.T) {
	l := newLedger(t)
	l.topology(volume, app("web", ""))
	l.manager(0, "apply t.yaml --start-empty --settle 0s")
	l.release(2, "damaged", dies)
	l.manager(1, "apply t.yaml --settle 500ms", "Its data is as it was")
	if rows, _ := os.ReadFile(l.rowsFile("@-data")); string(rows) != "one" {
		t.Errorf("the rows are %q", rows)
	}
}

func TestTheRemedyForASharedFolderHoldsAfterASecondTry(t *testing.T) {
	needsSimulated(t)
	l := &ledger{fixture: newFixture(t, "")}
	l.Write("shared/rows", "one")
	declare := func(tag string) {
		l.topology(app("web", `image: "localhost/@:`+tag+`", bindMounts: {/data: `+l.Path("shared")+"}"))
	}
	declare("1")
	l.apply()
	l.release(2, "damaged", dies)
	declare("2")
	remedy := regexp.MustCompile(`rollback \S+ --from \S+ --only [^']+`).FindString(l.manager(1, "apply t.yaml --settle 500ms"))
	l.manager(1, "apply t.yaml --settle 500ms")
	if l.manager(0, remedy+" --yes"); l.Read("shared/rows") != "one" {
		t.Errorf("the rows are %q", l.Read("shared/rows"))
	}
}

func TestARollbackDoesNotOverwriteWhatAnotherTopologyWritesNow(t *testing.T) {
	f := newFixture(t, "")
	f.Write("shared/rows", "one")
	for _, tag := range []string{"1", "2"} {
		f.topology(app("web", fmt.Sprintf(`env: {TAG: %s}, bindMounts: {/data: "%s:snapshot"}`, tag, f.Path("shared"))))
		f.apply()
	}
	f.Write("other.yaml", strings.NewReplacer(f.own("name: @"), f.own("name: @b")).Replace(f.Read("t.yaml")))
	f.manager(0, "apply other.yaml --settle 0s")
	t.Cleanup(func() { f.Try("container-manager", "remove", f.own("@b")) })
	f.Write("shared/rows", "theirs")
	if f.manager(1, "rollback @ --yes", "topology @b writes there too", "--keep-data"); f.Read("shared/rows") != "theirs" {
		t.Errorf("the rows are %q", f.Read("shared/rows"))
	}
	f.manager(0, "rollback @ --yes --keep-data")
}

func TestARollbackToContainersThatAreGoneSaysHowTheDataComesBack(t *testing.T) {
	s := newShopModule(t)
	s.release(2, "migrated")
	s.ship(2)
	s.night(0)
	s.Write("up/shop/shop.json", `{"version": "3", "dependsOn": []}`)
	s.Publish("up")
	s.night(0)
	s.says(1, "module-manager rollback shop --to 1 --yes", "--keep-data")
	s.says(0, "module-manager rollback shop --to 1 --yes --keep-data")
	s.says(0, "module-manager rollback shop --to 1 --yes")
	s.is(1, "one", 1)
}

func TestDataInTheModulesFolderLiftsNoHold(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	f.Write("up/shop/data/keep", "")
	web := app("web", `bindMounts: {/data: "`+f.Path("modules/shop/data")+`:snapshot"}`)
	f.release("1", web)
	f.installShop()
	f.Write("up/shop/update.sh", "#!/bin/sh\nexit 1\n")
	f.release("2", web)
	for night, status := range []int{1, 1, 0} {
		f.Write("modules/shop/data/rows", fmt.Sprint(night))
		f.Expect(status, "update-tappaas", "run")
	}
}

// killRollback updates to release 2, and kills the rollback to release 1 while its update.sh waits.
func (s shopModule) killRollback() {
	t := s.T
	const waitsOnce = `[ ! -e "$WORK/slow" ] || { rm "$WORK/slow"; sleep 600; }`
	s.ship(1, "update.sh", waitsOnce)
	s.night(0)
	s.release(2, "")
	s.ship(2)
	s.night(0)
	s.write("one two")
	s.Write("slow", "")
	run := s.Start("module-manager", "rollback", "shop", "--yes")
	harness.Eventually(t, "the script runs", func() bool { return s.Try("test", "-e", "slow").Status != 0 })
	harness.Must(t, run.Process.Kill())
	_ = run.Wait()
}

func TestAKilledRollbackHoldsNothing(t *testing.T) {
	s := newShopModule(t)
	s.killRollback()
	s.night(0, "shop no change 2")
	s.is(2, "one two", 3)
}

func TestAKilledReleaseThatNeverComesUpIsRolledBackHoweverLate(t *testing.T) {
	s := newShopModule(t)
	s.Write("mothership.toml", strings.Replace(s.Read("mothership.toml"), "300ms", "10m", 1))
	s.release(2, "damaged")
	s.ship(2)
	run := s.Start("update-tappaas", "run")
	s.awaitPage(s.address, "2")
	harness.Must(t, run.Process.Kill())
	_ = run.Wait()
	s.Write("mothership.toml", strings.Replace(s.Read("mothership.toml"), "10m", "300ms", 1))
	s.sim.Break(s.own("localhost/@:2"))
	s.call("POST /containers/@-web/kill")
	s.age()
	s.says(0, "module-manager recover shop", "rolled back to version 1 (config and data)")
	s.is(1, "one", 1)
}
