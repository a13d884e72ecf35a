package podman

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mothership/internal/workload/history"
	"mothership/tests/harness"
	"mothership/tests/podmansim"
)

// A ledger is an app that keeps the file "rows" in a volume at /data. Release 1 runs, and has the row "one".
type ledger struct {
	*fixture
	address, volume string
}

func needsSimulated(t *testing.T) {
	if realSocket != "" {
		t.Skip("skipped: this reaches into the simulated Podman")
	}
}

func newLedger(t *testing.T) *ledger {
	needsSimulated(t)
	return startLedger(newFixture(t, ""))
}

func startLedger(f *fixture) *ledger {
	l := &ledger{fixture: f, address: freePort(f.T), volume: "@-data"}
	l.declare(1)
	l.apply()
	l.write("one")
	return l
}

func (l *ledger) declare(release int) {
	l.topology(strings.Replace(volume, "@-data", l.volume, 1), app("web", fmt.Sprintf(
		`image: "localhost/@:%d", %s volumeMounts: {/data: %s}, env: {TOKEN: {generate: token}}`, release, publish(l.address), l.volume)))
}

// release declares an image that rewrites the rows on each start, unless rows is "". changes are lines of its Containerfile.
func (l *ledger) release(number int, rows string, changes ...string) {
	name := l.own(fmt.Sprint("localhost/@:", number))
	l.importImage(name, changes...)
	if rows != "" {
		l.sim.OnStart(name, func(folders map[string]string) string {
			if err := os.WriteFile(filepath.Join(folders["/data"], "rows"), []byte(rows), 0o644); err != nil {
				l.T.Error(err)
			}
			return "rows are now " + rows + "\n"
		})
	}
	l.declare(number)
}

const dies = "ENV DIE_AFTER=0.05"

func (l *ledger) rowsFile(volume string) string {
	return filepath.Join(l.sim.VolumeFolder(l.own(volume)), "rows")
}

func (l *ledger) write(rows string) {
	harness.Must(l.T, os.WriteFile(l.rowsFile(l.volume), []byte(rows), 0o644))
}

// runs requires the release that serves, the rows that its container sees, and the generation that history calls current.
func (l *ledger) runs(release int, rows string, generation int) {
	l.T.Helper()
	l.awaitPage(l.address, fmt.Sprint(release))
	if got, _ := os.ReadFile(l.rowsFile(l.volumeAt("web", "/data"))); string(got) != rows {
		l.T.Fatalf("the rows are %q, want %q", got, rows)
	}
	if entries := l.history(); !slices.ContainsFunc(entries, func(e history.Entry) bool { return e.Current && e.Generation == generation }) {
		l.T.Fatalf("generation %d is not current in %+v", generation, entries)
	}
	if said := l.manager(0, "status @"); strings.Contains(said, "paused") {
		l.T.Fatal(said)
	}
}

func (f *fixture) history() (entries []history.Entry) {
	f.T.Helper()
	harness.Must(f.T, json.Unmarshal([]byte(f.Run("container-manager", "history", f.word, "--json").Stdout), &entries))
	return entries
}

// copies maps the rows of each copy on disk to that copy's id.
func (l *ledger) copies() map[string]string {
	paths, err := filepath.Glob(filepath.Join(l.sim.VolumeFolder("mothership-snapshots-*"), "*/*/data/rows"))
	harness.Must(l.T, err)
	ids := map[string]string{}
	for _, path := range paths {
		rows, err := os.ReadFile(path)
		harness.Must(l.T, err)
		ids[string(rows)] = filepath.Base(filepath.Join(path, "../../.."))
	}
	return ids
}

// isAside requires that some rows are on disk, in a copy that history lists as set aside. It returns that copy's id.
func (l *ledger) isAside(rows string) string {
	l.T.Helper()
	id := l.copies()[rows]
	if id == "" {
		l.T.Fatalf("no copy has the rows %q: %v", rows, l.copies())
	}
	l.manager(0, "history @", "mothership container discard @ "+id)
	return id
}

func (l *ledger) has(kind, name string) bool {
	status, _ := l.request("GET", "/"+kind+"/"+strings.ReplaceAll(name, "/", "%2F")+"/json", nil)
	return status == http.StatusOK
}

func TestAFailedApplyBringsTheDataBack(t *testing.T) {
	l := newLedger(t)
	l.manager(1, "logs @ --failed", "no output of a failed container")
	l.release(2, "damaged", dies)
	said := l.manager(1, "apply t.yaml --settle 500ms", "it ended with status 1", "rows are now damaged", "Its data is as it was at", "volume @-data")
	l.runs(1, "one", 1)
	id := l.isAside("damaged")
	harness.Contains(t, said, l.own("mothership container discard @ "+id))
	l.manager(0, "logs @ --failed", "@-web | rows are now damaged")

	// The second try goes back to the rows of its own time.
	l.write("one two")
	l.release(3, "worse", dies)
	l.manager(1, "apply t.yaml --settle 500ms")
	l.runs(1, "one two", 1)

	l.manager(1, "discard @ "+id, "--yes")
	l.manager(1, "discard @ "+l.copies()["one two"]+" --yes", "has no set-aside data")
	l.manager(0, "discard @ "+l.isAside("damaged")+" --yes", "is deleted")
	if l.isAside("worse"); l.copies()["damaged"] != "" || strings.Contains(l.manager(0, "history @"), id) {
		t.Errorf("it is still there: %v", l.copies())
	}
	l.release(4, "")
	l.apply()
	l.runs(4, "one two", 2)
}

func TestAFailedApplyThatWroteNothingSetsNothingAside(t *testing.T) {
	l := newLedger(t)
	l.release(2, "", dies)
	said := l.manager(1, "apply t.yaml --settle 500ms")
	l.runs(1, "one", 1)
	if said += l.manager(0, "history @"); strings.Contains(said, "discard") {
		t.Error(said)
	}
}

func TestARollbackBringsTheDataBackAndCanBeUndone(t *testing.T) {
	l := newLedger(t)
	l.manager(1, "rollback @ --yes", "no earlier generation")
	check := l.untouched("web")
	if l.apply(); len(l.history()) != 1 || len(l.copies()) != 0 {
		t.Fatalf("an apply without a change made %+v %v", l.history(), l.copies())
	}
	check()
	l.release(2, "")
	l.apply()
	l.write("one two")
	if entries := l.history(); len(entries) != 2 || entries[0].Data != nil || entries[1].Data.ID != l.copies()["one"] {
		t.Fatalf("%+v", entries)
	}

	check = l.untouched("web")
	l.manager(1, "rollback @", "localhost/@:2", "-> localhost/@:1", "The data goes back to", "ago: volume @-data", "--yes")
	l.manager(1, "rollback @ --to 7 --yes", "no generation 7, only 1 2")
	check()
	l.manager(0, "rollback @ --yes", "To undo this: mothership container rollback @ --to 2")
	l.runs(1, "one", 1)
	l.isAside("one two")

	l.write("one three")
	l.manager(0, "rollback @ --to 2 --yes", "To undo this: mothership container rollback @ --to 1")
	l.runs(2, "one two", 2)
	l.isAside("one three")
	l.manager(0, "plan t.yaml", "no changes")
}

func TestARollbackCanKeepTheData(t *testing.T) {
	l := newLedger(t)
	l.release(2, "migrated")
	l.apply()
	l.manager(1, "rollback @ --keep-data", "The data stays as it is")
	l.manager(0, "rollback @ --keep-data --yes")
	l.runs(1, "migrated", 1)

	// The snapshot of generation 1 is still there for the asking.
	l.manager(0, "rollback @ --to 1 --yes")
	l.runs(1, "one", 1)
	l.isAside("migrated")
}

func TestARollbackThatFailsLeavesTodaysData(t *testing.T) {
	l := newLedger(t)
	l.release(2, "")
	l.apply()
	l.write("one two")
	l.call("DELETE /images/remove?images=localhost/@:1")
	l.sim.PruneImages(true)
	l.manager(1, "rollback @ --yes", "localhost/@:1")
	l.runs(2, "one two", 2)
}

func TestARollbackRefillsAVolumeThatHasVanished(t *testing.T) {
	l := newLedger(t)
	l.release(2, "")
	l.apply()
	l.call("DELETE /volumes/@-data?force=true")
	l.manager(1, "apply t.yaml", "has vanished")
	l.manager(0, "rollback @ --yes")
	l.runs(1, "one", 1)
}

func TestARenamedVolumeNeverStartsEmptyUnasked(t *testing.T) {
	for flag, rows := range map[string]string{"--carry-data": "one", "--start-empty": ""} {
		t.Run(flag, func(t *testing.T) {
			l := newLedger(t)
			check := l.untouched("web")
			l.volume = "@-renamed"
			l.declare(1)
			l.manager(1, "apply t.yaml", "its data at /data is in volume @-data", "--carry-data", "--start-empty")
			if check(); l.has("volumes", "@-renamed") {
				t.Fatal("the refused apply has made the volume")
			}
			l.manager(0, "apply t.yaml --settle 0s "+flag)
			l.runs(1, rows, 2)
			l.manager(0, "plan t.yaml", "no changes")

			l.write("renamed")
			l.manager(0, "rollback @ --yes")
			l.runs(1, "one", 1)
			l.manager(0, "rollback @ --to 2 --yes")
			l.runs(1, "renamed", 2)
		})
	}
}

func TestAVolumeThatIsRenamedAfterARemovalIsRefusedToo(t *testing.T) {
	l := newLedger(t)
	l.manager(0, "remove @")
	l.volume = "@-renamed"
	l.declare(1)
	l.manager(1, "apply t.yaml", "'mothership container apply "+l.Path("t.yaml")+" --carry-data'")
	l.manager(0, "apply t.yaml --carry-data --settle 0s")
	l.runs(1, "one", 1)
}

func TestAnotherPodmanIsRefusedAndAnotherAddressIsNot(t *testing.T) {
	l := newLedger(t)
	l.call("DELETE /containers/@-web?force=true")
	l.tripwire(nil)
	l.apply()
	l.runs(1, "one", 1)

	podmansim.Start(t, l.Path("home/other.sock"))
	l.Env[len(l.Env)-1] = "CONTAINER_HOST=unix://" + l.Path("home/other.sock")
	l.manager(1, "apply t.yaml", "runs on the Podman at", "other.sock")
}

func TestACarryThatFailsCanBeTriedAgain(t *testing.T) {
	l := newLedger(t)
	l.volume = "@-renamed"
	l.release(2, "damaged", dies)
	l.manager(1, "apply t.yaml --carry-data --settle 500ms")
	l.runs(1, "one", 1)
	l.isAside("damaged")
	l.release(3, "")
	l.manager(1, "apply t.yaml", "--carry-data")
	l.manager(0, "apply t.yaml --carry-data --settle 0s")
	l.runs(3, "one", 2)
}

func TestAnotherFileTakesATopologysNameOnlyWithReplace(t *testing.T) {
	l := newLedger(t)
	check := l.untouched("web")
	l.release(2, "")
	l.Write("other.yaml", l.Read("t.yaml"))
	l.manager(1, "apply other.yaml", "t.yaml", "--replace")
	check()
	l.manager(0, "apply other.yaml --replace --settle 0s")
	l.runs(2, "one", 2)
	l.manager(1, "apply t.yaml", "other.yaml", "--replace")
}

func TestOnlySoManyGenerationsAreKeptWithTheirSnapshotsAndImages(t *testing.T) {
	l := newLedger(t)
	l.Write("config/site.json", strings.Replace(harness.SiteJSON, "{", `{"snapshotRetention": 3,`, 1))
	images := []string{l.inspect("web").Image}
	l.release(2, "damaged", dies)
	l.manager(1, "apply t.yaml --settle 500ms")
	for generation := 2; generation <= 5; generation++ {
		l.release(1, "") // the tag moves, so only a generation keeps the image before
		l.apply()
		l.write(fmt.Sprint("rows ", generation))
		images = append(images, l.inspect("web").Image)
		l.sim.PruneImages(false)
	}
	copies := l.copies()
	if l.isAside("damaged"); len(l.history()) != 3 || len(copies) != 3 || copies["rows 3"] == "" || copies["rows 4"] == "" {
		t.Errorf("%+v %v", l.history(), copies)
	}
	for i, id := range images {
		if generation := i + 1; l.has("images", id) != (generation >= 3) {
			t.Errorf("the image of generation %d is there: %t", generation, l.has("images", id))
		}
	}
	l.manager(0, "rollback @ --to 3 --yes")
	if l.runs(1, "rows 3", 3); l.inspect("web").Image != images[2] {
		t.Error("it has another image")
	}
}

func TestASnapshotThatCannotBeWrittenChangesNothing(t *testing.T) {
	l := newLedger(t)
	rows := strings.Repeat("row ", 50_000)
	l.write(rows)
	check := l.untouched("web")
	l.sim.LimitCopier(100_000)
	l.release(2, "migrated")
	l.manager(1, "apply t.yaml", "nothing was changed", "volume @-data")
	check()
	if l.runs(1, rows, 1); len(l.copies()) != 0 {
		t.Error("half a copy is left")
	}
	l.sim.LimitCopier(0)
	l.apply()
	l.runs(2, "migrated", 2)
}

func TestAKilledApplyIsUndoneWithItsData(t *testing.T) {
	for name, takeOver := range map[string]func(l *ledger){
		"by the next apply": func(l *ledger) {
			l.declare(1)
			l.apply("An apply was interrupted, and is undone")
		},
		"by the watcher": func(l *ledger) {
			l.watch()
			l.awaitMail("update of @ INTERRUPTED")
			l.awaitMail("Its data is as it was at")
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(t)
			l.release(2, "damaged")
			apply := l.Start("container-manager", "apply", "t.yaml", "--settle", "1m")
			l.awaitPage(l.address, "2")
			harness.Must(t, apply.Process.Kill())
			takeOver(l)
			l.runs(1, "one", 1)
			l.isAside("damaged")
		})
	}
}
