package podman

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// sweepKills kills a command at each point in turn, until it gets to its end. After each kill, it calls check.
func sweepKills(t *testing.T, prepare func(l *ledger) (arguments string), check func(l *ledger)) {
	needsSimulated(t)
	t.Parallel()
	for at, killed := int32(1), true; killed && !t.Failed(); at++ {
		t.Run(fmt.Sprint("point ", at), func(t *testing.T) {
			l := startLedger(newSerialFixture(t, ""))
			arguments := strings.Fields(l.own(prepare(l)))
			processes := make(chan *os.Process, 1)
			var wire *tripwire
			wire = l.tripwire(func() { wire.down.Store(true); _ = (<-processes).Kill() })
			wire.arm(at)
			cmd := l.Start("container-manager", arguments...)
			processes <- cmd.Process
			_ = cmd.Wait()
			wire.settle()
			killed = wire.down.Swap(false)
			if killed {
				check(l)
			}
		})
	}
}

func failingApply(l *ledger) string {
	l.release(2, "damaged", dies)
	return "apply t.yaml --settle 500ms"
}

func TestKillsAtEachPointOfAFailingApplyLoseNoData(t *testing.T) {
	sweepKills(t, failingApply, func(l *ledger) {
		l.declare(1)
		l.apply()
		l.runs(1, "one", 1)
	})
}

func TestTheWatcherUndoesAFailingApplyThatIsKilledAtAnyPoint(t *testing.T) {
	sweepKills(t, failingApply, func(l *ledger) {
		l.Env[len(l.Env)-1] = "CONTAINER_HOST=unix://" + l.socket // the tripwire passes no stream of events on
		l.watch()
		harness.Eventually(l.T, "the attempt has ended", func() bool {
			return !strings.Contains(l.Read(l.own("config/.state/generations/topologies/@.json")), `"attempt":`)
		})
		l.runs(1, "one", 1)
	})
}

func TestKillsAtEachPointOfACarryLoseNoData(t *testing.T) {
	const carry = "apply t.yaml --settle 0s --carry-data"
	sweepKills(t, func(l *ledger) string {
		l.volume = "@-renamed"
		l.declare(1)
		return carry
	}, func(l *ledger) {
		l.manager(0, carry)
		l.runs(1, "one", 2)
	})
}

func TestKillsAtEachPointOfARollbackLoseNoData(t *testing.T) {
	sweepKills(t, func(l *ledger) string {
		l.release(2, "")
		l.apply()
		l.write("one two")
		return "rollback @ --yes"
	}, func(l *ledger) {
		if l.history()[0].Current {
			l.apply()
		} else {
			l.manager(0, "rollback @ --to 2 --yes")
		}
		l.runs(2, "one two", 2)
		if l.copies()["one"] == "" {
			l.T.Error("the snapshot of generation 1 is gone")
		}
	})
}
