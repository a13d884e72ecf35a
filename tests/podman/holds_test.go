package podman

import (
	"testing"

	"mothership/tests/harness"
)

func TestAKilledRollbackThatIsFinishedLateKeepsItsHold(t *testing.T) {
	s := newShopModule(t)
	s.killRollback()
	s.age()
	s.says(0, "module-manager recover shop", "2 -> 1")
	s.night(0, "you rolled it back", "1 held")
	s.is(1, "one", 2)
}

func TestAReleaseThatKillsTheRunTwiceIsHeld(t *testing.T) {
	s := newShopModule(t)
	s.release(2, "deleted")
	s.ship(2, "update.sh", `touch "$WORK/waited"; sleep 600`)
	for range 2 {
		run := s.Start("update-tappaas", "run")
		harness.Eventually(t, "the script runs", func() bool { return s.Try("rm", "waited").Status == 0 })
		harness.Must(t, run.Process.Kill())
		_ = run.Wait()
	}
	s.night(0, "its update was interrupted", "1 held")
	s.is(1, "one", 1)

	s.release(3, "")
	s.ship(3, "update.sh", "true")
	s.night(0, "1 -> 3")
}

func TestARunningReleaseThatTheLastReleaseHeldIsUpdatedAgain(t *testing.T) {
	s := shopModule{&ledger{fixture: newFixture(t, `settle = "0s"`)}}
	old := s.released()
	s.Write("up/shop/update.sh", "#!/bin/sh\n[ ! -e \"$WORK/mirror-down\" ]\n")
	s.fixture.release("1", app("web", ""))
	old.installShop()
	old.Run("update-tappaas", "run")
	s.Write("mirror-down", "")
	old.Expect(1, "update-tappaas", "run")
	harness.Contains(t, old.Expect(1, "update-tappaas", "run").Stdout, "now held")
	s.Run("rm", "mirror-down")
	s.night(0, "shop no change 1")
}
