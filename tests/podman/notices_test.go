package podman

import (
	"strings"
	"testing"
	"time"

	"mothership/internal/site"
	"mothership/internal/site/outbox"
	"mothership/internal/status"
	"mothership/tests/harness"
)

// flakyMail refuses every mail while the site has the file mail-down.
const flakyMail = "\n[notify]\ngrace = '1s'\nsendmail = ['sh', '-c', '[ ! -e \"$WORK/mail-down\" ] && cat >>\"$WORK/mail\"']\n"

func (f *fixture) waitingNotices() int { return outbox.Read(site.Root{Dir: f.Path("config")}).Waiting }

// subjects lists the headlines of the mails so far.
func (f *fixture) subjects() (headlines []string) {
	for line := range strings.Lines(f.Read("mail")) {
		if rest, found := strings.CutPrefix(line, "Subject: [TAPPaaS test] "); found {
			headline, _, _ := strings.Cut(rest, " on ")
			headlines = append(headlines, headline)
		}
	}
	return headlines
}

func (f *fixture) awaitSubjects(want string) {
	f.T.Helper()
	if !harness.Within(time.Minute, func() bool { return strings.Join(f.subjects(), "; ") == f.own(want) }) {
		f.T.Fatalf("want the notices %q, got:\n%s", f.own(want), f.Read("mail"))
	}
}

func TestANoticeOutlastsAMailOutageAndTheWatchersRestart(t *testing.T) {
	f := newFixture(t, `settle = "0s"`+flakyMail)
	f.topology(app("a", `image: "localhost/@:late"`))
	f.manager(1, "apply t.yaml")
	f.Write("mail-down", "")
	watcher := f.watch()
	harness.Eventually(t, "a notice waits", func() bool { return f.waitingNotices() == 1 })
	harness.Contains(t, f.served("/metrics"), "mothership_ok 0", `mothership_problem{kind="containers-down",level="fault"`)
	harness.Contains(t, f.served("/status"), `"ok":false`, `"waitingNotices":1`)
	harness.Must(t, watcher.Kill())
	_, _ = watcher.Wait()

	f.remove("mail-down")
	f.watch()
	f.awaitSubjects("topology @ FAILED")
	f.importImage("localhost/@:late")
	f.apply()
	f.awaitSubjects("topology @ FAILED; topology @ recovered")
	harness.Contains(t, f.served("/metrics"), "mothership_ok 1")
}

func TestARemovedTopologyHasNotRecovered(t *testing.T) {
	f := newFixture(t, `settle = "0s"`+flakyMail)
	f.topology(app("a", `image: "localhost/@:late"`))
	f.manager(1, "apply t.yaml")
	f.watch()
	f.awaitSubjects("topology @ FAILED")
	f.manager(0, "remove @")
	f.awaitSubjects("topology @ FAILED; topology @ closed")
	f.awaitMail("has been removed")
}

func TestAStoppedModuleIsUnknownWhileItsRuntimeIsAway(t *testing.T) {
	f := newFixture(t, "settle = '0s'\nanswer_timeout = '2s'")
	f.release("1", app("web", ""))
	f.tripwire(nil)
	f.installShop()
	f.Run("mothership", "stop", "shop")
	f.Write(frozenFile, "")
	if got := f.state().Modules[0].State; got != status.Unknown {
		t.Error(got)
	}
	f.remove(frozenFile)
	harness.Eventually(t, "it is stopped", func() bool { return f.state().Modules[0].State == status.Stopped })
}

func TestTheWatcherUsesARouteThatIsSetUpLater(t *testing.T) {
	f := newFixture(t, `settle = "0s"`+flakyMail)
	f.topology(app("a", `image: "localhost/@:late"`))
	f.manager(1, "apply t.yaml")
	f.Write("mail-down", "")
	f.watch()
	harness.Eventually(t, "a notice waits", func() bool { return f.waitingNotices() == 1 })
	f.editFile("mothership.toml", "mail-down", "no-such-file")
	f.awaitSubjects("topology @ FAILED")
}

func TestAFrozenPodmanIsToldOnce(t *testing.T) {
	f := newFixture(t, "probe_interval = '200ms'\nanswer_timeout = '2s'"+flakyMail)
	f.topology(app("a", ""))
	f.tripwire(nil)
	f.apply()
	f.watch()
	f.Write(frozenFile, "")
	f.awaitSubjects("Podman FAILED")
	f.remove(frozenFile)
	f.awaitSubjects("Podman FAILED; Podman recovered")
}

func TestANoticeHasTheScriptsLastLinesWithoutSecretsAndALink(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "[portal]\nurl = 'https://portal.example.org'")
	s.Deploy("shop", `"version": "1"`,
		map[string]string{"update.sh": "echo opening postgres://shop:hunter2hunter2@db/shop 'or pg://db?password=hunter2x'; echo no table; exit 1"})
	out := s.Expect(1, "update-tappaas", "run")
	harness.Contains(t, s.Read("mail"), "script | opening postgres://shop:", "script | no table", "https://portal.example.org", "Next: mothership update shop")
	if all := out.Stdout + s.Read("mail") + s.Read("config/last-update-result.json") + s.Try("mothership", "status").Stdout; strings.Contains(all, "hunter2") {
		t.Error(all)
	}
}

func TestRetriesGoOnAfterTheClockIsSetBack(t *testing.T) {
	f := newFixture(t, "")
	f.topology(app("a", ""))
	f.apply()
	f.call("POST /containers/@-a/kill")
	fault := `"troubles":{"container/@-a":{"down":true,"fault":{"class":"transient","reason":"crash","count":1,"at":"2999-01-01T00:00:00Z"}}}`
	f.editFile(f.own("config/.state/topologies/@.json"), `"troubles":\{\}`, f.own(fault))
	harness.Contains(t, f.Read(f.own("config/.state/topologies/@.json")), "2999")
	f.watch()
	f.awaitRunning("a")
}

func TestStoppingABrokenModuleNeitherEndsNorRepeatsItsNotice(t *testing.T) {
	s := newShopModule(t)
	s.ship(2, "test.sh", `[ ! -e "$WORK/broken" ]`)
	s.night(0)
	s.Write("broken", "")
	s.night(1)
	for _, line := range []string{"mothership stop shop", "mothership status", "update-tappaas notify", "mothership start shop", "update-tappaas notify"} {
		s.says(0, line)
	}
	s.awaitSubjects("update sweep FAILED")
	harness.Contains(t, s.Read("mail"), ": shop\nFrom:")
	s.says(64, "mothership set shop descriptin=x", `did you mean "description"`)
}
