package podman

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mothership/tests/harness"
)

func TestASnapshotThatWasNotRestoredOutlivesTheNextApply(t *testing.T) {
	l := newLedger(t)
	damage := strings.Repeat("damaged ", 25_000)
	l.sim.LimitCopier(100_000)
	l.release(2, damage, dies)
	l.manager(1, "apply t.yaml --settle 500ms", "Its data was NOT restored", "could not be set aside")
	l.runs(1, damage, 1)

	l.sim.LimitCopier(0)
	l.release(3, "")
	l.apply()
	l.isAside("one")
}

func TestASharedFolderIsRestoredOnlyOnRequestAndItsSnapshotStays(t *testing.T) {
	needsSimulated(t)
	l := &ledger{fixture: newFixture(t, "")}
	l.Write("shared/rows", "one")
	l.importImage("localhost/@:bad", dies)
	l.sim.OnStart(l.own("localhost/@:bad"), func(folders map[string]string) string {
		if err := os.WriteFile(filepath.Join(folders["/data"], "rows"), []byte("damaged"), 0o644); err != nil {
			t.Error(err)
		}
		return ""
	})
	declare := func(spec string) { l.topology(app("web", spec+"bindMounts: {/data: "+l.Path("shared")+"}")) }
	declare("")
	l.apply()
	declare(`image: "localhost/@:bad", `)
	said := l.manager(1, "apply t.yaml --settle 500ms", "Not restored: "+l.Path("shared"))
	remedy := regexp.MustCompile(`rollback \S+ --from \S+ --only [^']+`).FindString(said)
	harness.Contains(t, l.Read("shared/rows"), "damaged")
	l.manager(0, remedy+" --yes", "To undo this: mothership container rollback @ --to 1 --only "+l.Path("shared"))
	l.manager(1, "rollback @ --to 1", "The data stays as it is")
	harness.Contains(t, l.Read("shared/rows"), "one")

	// The second failure takes its snapshot of what the first has damaged.
	l.Write("shared/rows", "one two")
	for range 2 {
		l.manager(1, "apply t.yaml --settle 500ms")
	}
	l.isAside("one two")
}

func TestARemovalAfterAKilledApplyKeepsTheSnapshot(t *testing.T) {
	l := newLedger(t)
	l.release(2, "damaged")
	apply := l.Start("container-manager", "apply", "t.yaml", "--settle", "1m")
	l.awaitPage(l.address, "2")
	harness.Must(t, apply.Process.Kill())
	l.manager(0, "remove @")
	l.isAside("one")
}
