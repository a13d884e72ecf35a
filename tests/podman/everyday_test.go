package podman

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"mothership/tests/harness"
)

// newInstalledShop installs the module shop, with the containers web and db.
func newInstalledShop(t *testing.T) shopModule {
	s := shopModule{&ledger{fixture: newFixture(t, `settle = "0s"`)}}
	s.fixture.release("1", app("db", "env: {TAG: base}"), app("web", "", "db"))
	s.installShop()
	return s
}

// staysDown fails if one of the containers runs within a moment.
func (f *fixture) staysDown(ids ...string) {
	f.T.Helper()
	for _, id := range ids {
		if harness.Within(200*time.Millisecond, func() bool { return f.inspect(id).State.Running }) {
			f.T.Fatalf("%s runs", id)
		}
	}
}

func TestAStoppedModuleStaysStoppedUntilStart(t *testing.T) {
	s := newInstalledShop(t)
	s.Write("up/shop/test.sh", "#!/bin/sh\n")
	s.fixture.release("2", app("db", ""), app("web", "", "db"))
	s.night(0, "1 -> 2")
	s.Write("config/till.json", `{"dependsOn": ["shop"], "moduleSource": "`+s.Path("till")+`"}`)
	s.Write("till/till.json", `{"dependsOn": ["shop"]}`)
	s.Write("till/test.sh", "#!/bin/sh\n[ -e \"$WORK/open\" ] || exit 2\n")
	watcher := s.watch()

	s.Env = append(s.Env, "SUDO_USER=owner")
	s.says(0, "module-manager stop shop", "until 'mothership start shop'", "left running: till")
	s.staysDown("web", "db")
	if w := s.status("web"); w.Stopped == nil || w.Stopped.By != "owner" || time.Since(w.Stopped.At) > time.Minute {
		t.Fatalf("status has %+v", w)
	}
	s.fixture.release("3", app("db", ""), app("web", "env: {TAG: 3}", "db"))
	s.night(0, "shop skipped it was stopped by owner on", "till skipped it uses shop, which was stopped by owner")
	s.says(0, "module-manager list", "stopped by owner")
	for line, status := range map[string]int{
		"module-manager update shop --force": 0, "module-manager reconcile shop --apply": 0, "module-manager drift shop": 0,
		"module-manager modify shop --set description=mine": 0, "module-manager restart shop": 1,
		"module-manager test shop": 1, "module-manager exec shop db -- sh": 1, "container-manager resume @": 1,
		"container-manager restart @": 1, "container-manager start @": 1,
	} {
		s.says(status, line, "'mothership start shop'")
	}
	harness.Must(t, watcher.Signal(syscall.SIGTERM))
	_, _ = watcher.Wait()
	s.watch()
	if s.staysDown("web", "db"); s.mails() != 0 {
		t.Fatal(s.Read("mail"))
	}

	s.Write("open", "")
	s.says(0, "module-manager start shop", "shop is started")
	s.startedAfter("web", "db", 0)
	s.heals("web", "POST /containers/@-web/kill")
	s.night(0, "2 -> 3", "till no change")

	web, db := s.life("web"), s.untouched("db")
	if s.says(0, "module-manager restart shop web"); s.life("web") == web {
		t.Error("web was not restarted")
	}
	db()
}

func TestAStoppedModuleComesBackFromTheArchiveRunning(t *testing.T) {
	s := newInstalledShop(t)
	s.says(0, "module-manager stop shop")
	s.says(0, "module-manager delete shop")
	s.says(1, "module-manager start shop", "mothership add shop")
	s.says(0, "module-manager add shop")
	s.untouched("web", "db")()
}

func TestTheLastReleaseLeavesAStoppedTopologyAlone(t *testing.T) {
	f := newFixture(t, "")
	f.topology(app("web", ""))
	f.apply()
	f.manager(0, "stop @", "until 'mothership container start @'")
	f.manager(0, "status", "stopped by")
	f.manager(1, "apply t.yaml", "stays stopped until 'mothership container start @'")
	old := f.released()
	old.watch()
	old.manager(0, "status", "paused")
	f.staysDown("web")
	f.manager(0, "start @")
	f.heals("web", "POST /containers/@-web/kill")
}

func TestExecPassesOnStreamsAndStatus(t *testing.T) {
	s := newInstalledShop(t)
	out := s.Expect(7, "sh", "-c", `printf 'in\r\nput' | module-manager exec shop db -- sh -c 'cat; echo "$TAG $1|$2|$3" >&2; exit 7' sh --json '' --`)
	if out.Stdout != "in\r\nput" || out.Stderr != "base --json||--\n" {
		t.Errorf("it printed %q and %q", out.Stdout, out.Stderr)
	}
	harness.Contains(t, s.Run("sh", "-c", "head -c 3000000 /dev/zero | module-manager exec shop db -- cat | wc -c").Stdout, "3000000")
	s.Expect(3, "sh", "-c", "module-manager exec shop db -- sh -c 'exit 3' </dev/zero")
	s.says(0, "container-manager exec @-web -- test a")
	s.says(127, "module-manager exec shop web -- nonsense")
	s.says(64, "module-manager exec shop -- sh", "has 2 containers", "@-db, @-web")
	s.says(64, "module-manager exec shop web sh", "after '--'")
	s.says(1, "module-manager exec shop bd -- sh", `no container "bd"`)
}

func TestExecGetsATerminalWhereThereIsOne(t *testing.T) {
	needsReal(t)
	s := newInstalledShop(t)
	s.Write("session", "#!/bin/sh\nmodule-manager exec shop web -- sh -c 'test -t 0 && test -t 1 && exit 5'\n")
	s.Expect(5, "script", "-qec", "./session", "/dev/null")
}

func TestLogsFollowARestartAndAReplacement(t *testing.T) {
	s := newInstalledShop(t)
	s.says(0, "module-manager logs shop", "@-db | started", "@-web | started")
	follow := s.Start("sh", "-c", "exec module-manager logs shop --follow >followed")
	shows := func(container string, times int) {
		t.Helper()
		count := func() int {
			text, _ := os.ReadFile(s.Path("followed"))
			return strings.Count(string(text), s.own("@-"+container+" | started\n"))
		}
		if !harness.Within(30*time.Second, func() bool { return count() >= times }) || count() != times {
			t.Fatalf("%s has not started %d times in:\n%s", container, times, s.Read("followed"))
		}
	}
	shows("web", 1)
	s.says(0, "module-manager restart shop web")
	shows("web", 2)
	s.fixture.release("2", app("db", "env: {TAG: base}"), app("web", "env: {TAG: 2}", "db"), app("extra", ""))
	s.night(0)
	shows("extra", 1)
	shows("web", 3)
	s.says(0, "module-manager stop shop")
	s.says(0, "module-manager start shop")
	shows("web", 4)
	shows("db", 2)
	harness.Must(t, follow.Process.Signal(os.Interrupt))
	harness.Must(t, follow.Wait())
}

func TestPinsAndHoldsKeepAMovedTagAway(t *testing.T) {
	for hold, release := range map[string]string{
		"module-manager pin shop --until 2w":                         "module-manager unpin shop",
		"module-manager pin shop":                                    "module-manager unpin shop",
		"module-manager pin --until 3d":                              "module-manager unpin",
		"site-manager repository hold modules --reason r --until 7d": "site-manager repository release modules",
	} {
		t.Run(hold, func(t *testing.T) {
			s := newInstalledShop(t)
			s.says(0, hold)
			s.importImage("localhost/@:1", "ENV NEWER=1")
			check, before := s.untouched("web", "db"), s.inspect("web").Image
			s.night(0)
			s.says(0, "module-manager update shop", "shop: no change: 1")
			s.says(0, "module-manager reconcile shop --apply")
			s.says(0, "module-manager modify shop --set description=mine", "shop: updated")
			check()
			s.says(0, release)
			if s.night(0, "1 of 1 modules updated"); s.inspect("web").Image == before {
				t.Error("the moved tag was not taken")
			}
		})
	}
}
