package podman

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"mothership/internal/site/problem"
	"mothership/internal/status"
	"mothership/tests/harness"
	"mothership/tests/proxmoxsim"
)

// A remedyStory brings a problem about. It returns what a person does where the problem says that one must act first.
type remedyStory struct {
	kind  problem.Kind
	name  string
	cause func(s shopModule) (first func())
}

func (f *fixture) state() (now status.Status) {
	f.T.Helper()
	out := f.Try("mothership", "status", "--json")
	if err := json.Unmarshal([]byte(out.Stdout), &now); err != nil || now.OK != (out.Status == 0) {
		f.T.Fatalf("%v: %s", err, out)
	}
	return now
}

func (f *fixture) problemOf(kind problem.Kind) *problem.Problem {
	f.T.Helper()
	list := f.state().Problems
	if i := slices.IndexFunc(list, func(p problem.Problem) bool { return p.Kind == kind }); i >= 0 {
		return &list[i]
	}
	return nil
}

func (f *fixture) editFile(name, pattern, replacement string) {
	f.Write(name, regexp.MustCompile(pattern).ReplaceAllString(f.Read(name), replacement))
}

func (f *fixture) remove(name string) { harness.Must(f.T, os.RemoveAll(f.Path(name))) }

func command(line string) func(shopModule) func() {
	return func(s shopModule) func() {
		s.says(0, line)
		return nil
	}
}

// withGuest adds a module with a guest, number 300.
func (s shopModule) withGuest() *proxmoxsim.Cluster {
	pve := proxmoxsim.Start(s.T, 9)
	s.Write("mothership.toml", s.Read("mothership.toml")+"\n"+pve.Settings("proxmox"))
	s.Write("home/.proxmox-credentials.txt", proxmoxsim.Login)
	s.Write("home/.ssh/id_ed25519.pub", "ssh-ed25519 AAAA+key site\n")
	s.Write("config/zones.json", `{"srv": {"state": "Active", "vlantag": "210"}}`)
	s.Write("src/box/box.json", `{"dependsOn": ["cluster:vm"], "vmid": 300, "zone0": "srv", "node": "tappaas1", "imageType": "clone", "image": 8080}`)
	s.Run("sh", "-c", "cd src/box && mothership add box")
	return pve
}

func (s shopModule) failTwice() {
	s.ship(2, "update.sh", `[ -e "$WORK/good" ]`)
	s.night(1)
	s.night(1, "now held")
}

var remedyStories = []remedyStory{
	{problem.ContainersDown, "stopped behind our back", func(s shopModule) func() {
		s.call("POST /containers/@-web/stop")
		return nil
	}},
	{problem.ContainersDown, "volume restored", func(s shopModule) func() {
		s.call("DELETE /volumes/@-data?force=true")
		return func() { s.call(`POST /volumes/create {"Name": "@-data"}`) }
	}},
	{problem.TestsFail, "breaks before its first night", func(s shopModule) func() {
		s.Write("src/mail/mail.json", `{"version": "1", "dependsOn": []}`)
		s.Write("src/mail/test.sh", "#!/bin/sh\n[ ! -e \"$WORK/broken\" ]\n")
		s.Run("sh", "-c", "cd src/mail && mothership add mail && touch ../../broken && update-tappaas run")
		s.awaitMail("mail: it fails its tests")
		return func() { s.remove("broken") }
	}},
	{problem.UpdateFailed, "fix is published", func(s shopModule) func() {
		s.ship(2, "update.sh", "exit 1")
		s.night(1)
		return func() { s.ship(3, "update.sh", "true") }
	}},
	{problem.UpdateFailed, "volume renamed", func(s shopModule) func() {
		s.volume = "@-renamed"
		s.release(2, "")
		s.ship(2)
		s.night(1)
		return func() {}
	}},
	{problem.RunFailed, "killed", func(s shopModule) func() {
		s.killInScript(2)
		s.Write("good", "")
		return nil
	}},
	{problem.RunFailed, "remote is away", func(s shopModule) func() {
		s.Run("mv", "up", "away")
		s.night(1)
		s.says(0, "update-tappaas sweep") // it pulls nothing, and so mends nothing
		return func() { s.Run("mv", "away", "up") }
	}},
	{problem.RunFailed, "branch renamed", func(s shopModule) func() {
		s.Run("git", "-C", "up", "branch", "-m", "renamed")
		s.night(1)
		return func() {}
	}},
	{problem.NotInstalled, "add killed", func(s shopModule) func() {
		s.Write("src/mail/mail.json", `{"version": "1", "dependsOn": []}`)
		s.Write("src/mail/install.sh", "#!/bin/sh\n[ -e \"$WORK/began\" ] || { touch \"$WORK/began\"; sleep 600; }\n")
		add := s.Start("sh", "-c", "cd src/mail && exec mothership add mail")
		harness.Eventually(s.T, "the script runs", func() bool { return s.Try("test", "-e", "began").Status == 0 })
		harness.Must(s.T, add.Process.Kill())
		_ = add.Wait()
		return func() {}
	}},
	{problem.SystemMissing, "no firewall", func(s shopModule) func() {
		s.Write("src/new/new.json", `{"dependsOn": ["network:dns"]}`)
		harness.Contains(s.T, s.Expect(1, "sh", "-c", "cd src/new && mothership add new").Stderr, "needs network:dns", "no OPNsense")
		s.Deploy("old", `"dependsOn": ["network:dns"]`, nil)
		s.night(0)
		return func() { s.Write("src/old/old.json", `{"dependsOn": []}`) }
	}},
	{problem.RunOverdue, "machine was off", func(s shopModule) func() {
		s.night(0)
		s.editFile("config/last-update-result.json", `"start_time": "\d{4}`, `"start_time": "2001`)
		return nil
	}},
	{problem.PodmanDown, "frozen", func(s shopModule) func() {
		s.tripwire(nil)
		s.editFile("mothership.toml", `\[podman\]`, "[podman]\nanswer_timeout = '2s'")
		s.Write(frozenFile, "")
		return nil
	}},
	{problem.Unreadable, "empty record", func(s shopModule) func() {
		s.Write(s.own("config/.state/topologies/@.json"), "")
		s.says(1, "container-manager remove @", "mothership podman repair @")
		return nil
	}},
	{problem.Unreadable, "lost record", func(s shopModule) func() {
		s.remove(s.own("config/.state/topologies/@.json"))
		return nil
	}},
	{problem.Unreadable, "torn history", func(s shopModule) func() {
		s.Write("config/.state/generations/modules/shop.json", "{")
		return func() {}
	}},
	{problem.Unreadable, "torn journal", func(s shopModule) func() {
		s.Write(s.own("config/.state/generations/topologies/@.json"), "{")
		return func() {}
	}},
	{problem.Unreadable, "slip in the config", func(s shopModule) func() {
		good := s.Read("config/shop.json")
		s.Write("config/shop.json", good+",")
		return func() { s.Write("config/shop.json", good) }
	}},
	{problem.Held, "fix is published", func(s shopModule) func() {
		s.failTwice()
		return func() { s.ship(3, "update.sh", "true") }
	}},
	{problem.NotStopped, "started by hand", func(s shopModule) func() {
		s.says(0, "mothership stop shop")
		s.call("POST /containers/@-web/start")
		return nil
	}},
	{problem.Pinned, "module", command("mothership pin shop --until 3d")},
	{problem.Pinned, "site", command("mothership pin --until 3d")},
	{problem.Pinned, "repository", command("mothership site repository hold modules --reason audit")},
	{problem.Paused, "topology", command("mothership container pause @")},
	{problem.Stopped, "module", command("mothership stop shop")},
	{problem.Drift, "config edited", command("mothership set shop --set description=Shop --no-update")},
	{problem.RebootDue, "new kernel", func(s shopModule) func() {
		s.night(0)
		s.editFile("config/last-update-result.json", `"rebuild": {`, `"rebuild": {"reboot_required": true,`)
		return func() {}
	}},
	{problem.GuestDown, "shut down", func(s shopModule) func() {
		pve := s.withGuest()
		pve.Edit(func() { pve.Guests[300].Running = false })
		return nil
	}},
	{problem.ProxmoxDown, "wrong address", func(s shopModule) func() {
		s.withGuest()
		good := s.Read("mothership.toml")
		s.editFile("mothership.toml", `https://127.0.0.1:\d+`, "https://127.0.0.1:1")
		return func() { s.Write("mothership.toml", good) }
	}},
}

// standIns take the place of the programs that need root. A reboot shows in that the last run began before the boot.
const standIns = `#!/bin/sh
case $* in
"systemctl restart podman.socket podman.service") rm "$WORK/frozen" ;;
"systemctl reboot") sed -i 's/"start_time": "..../"start_time": "2001/' "$WORK/config/last-update-result.json" ;;
*) exit 1 ;;
esac
`

func (story remedyStory) tell(t *testing.T) {
	s := newShopModule(t)
	s.Write("tools/sudo", standIns)
	first := story.cause(s)
	p := s.problemOf(story.kind)
	if p == nil || p.Since.IsZero() || (first != nil) != (p.First != "") {
		t.Fatalf("a person acts first: %t; the status has %+v", first != nil, s.state().Problems)
	}
	if first != nil {
		first()
	}
	out := s.Try("sh", "-c", `PATH=$WORK/tools:$PATH; `+p.Next)
	left := slices.DeleteFunc(s.state().Problems, func(p problem.Problem) bool {
		return p.Kind != story.kind && (!p.IsFault() || story.kind == problem.RebootDue)
	})
	if out.Status != 0 || len(left) > 0 {
		t.Fatalf("after %s: %s\n%+v", p.Next, out, left)
	}
	if story.kind == problem.Unreadable {
		s.night(0)
	}
	if runs := s.inspect("web").State.Running; runs == (story.kind == problem.NotStopped) {
		t.Errorf("the app runs: %t", runs)
	}
}

func TestEveryRemedyClosesItsProblem(t *testing.T) {
	t.Parallel()
	tested := []problem.Kind{problem.DiskFull, problem.UnitMissing}                       // below
	tested = append(tested, problem.ProxyDown, problem.Certificate, problem.NotListening) // in TestTheProxy, since they need Caddy
	tested = append(tested, problem.NewerImage)                                           // in newer_test.go, since it needs a registry
	tested = append(tested, backupKinds...)
	tested = append(tested, problem.JobFailed) // in jobs_test.go
	for _, story := range remedyStories {
		tested = append(tested, story.kind)
		t.Run(string(story.kind)+"/"+story.name, story.tell)
	}
	tested = append(tested, problem.ClusterDown, problem.LeftBehind) // their stories need a cluster, and are in tests/kubernetes
	for _, kind := range problem.Kinds {
		if !slices.Contains(tested, kind) {
			t.Errorf("no story has a problem of kind %s", kind)
		}
	}
}

func TestTheRemedyOfAMissingWatcherStartsIt(t *testing.T) {
	s := newShopModule(t)
	if status.HasSystemd() {
		t.Skip("skipped: the remedy would start this machine's unit")
	}
	s.Start("sh", "-c", "exec "+s.problemOf(problem.UnitMissing).Next)
	harness.Eventually(t, "the problem closes", func() bool { return s.problemOf(problem.UnitMissing) == nil })
}

func TestAFullDiskIsToldOnceThoughNothingCanBeSaved(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "[podman]\nprobe_interval = '100ms'")
	if s.Try("unshare", "--mount", "mount", "-t", "tmpfs", "tmpfs", "home").Status != 0 {
		t.Skip("skipped: this user cannot mount a small file system")
	}
	out := s.Run("unshare", "--mount", "sh", "-ec", `cp -a config saved; mount -t tmpfs -o size=256k tmpfs config; cp -a saved/. config
		await() { timeout 30 sh -c "until grep -q '$1' mail; do sleep 0.1; done"; }
		cat /dev/zero >config/filler || true
		podman-controller watch & trap "kill $!" EXIT
		await 'disk FAILED'; mothership status --json || true
		rm config/filler; await 'disk recovered'; mothership status`)
	harness.Contains(t, out.Stdout, `"kind": "disk-full"`, `"first": "Free some room`)
	if mails := strings.Count(s.Read("mail"), "\nSubject:"); mails != 2 {
		t.Error(s.Read("mail"))
	}
}

func TestAnAcknowledgedFaultDoesNotCountUntilItsEnd(t *testing.T) {
	s := newShopModule(t)
	s.says(1, "mothership ack shop", "has no open fault")
	s.ship(2, "update.sh", "exit 1")
	s.night(1)
	s.says(1, "mothership ack shpo", `"shop"`)
	s.says(0, "mothership ack shop --until 2d")
	s.says(0, "mothership status", "acknowledged by")
	s.call("POST /containers/@-web/stop")
	s.says(1, "mothership status", "1 fault")
	s.says(0, "mothership restart shop")

	s.editFile("config/.state/acks.json", `"until": "\d{4}`, `"until": "2001`)
	if p := s.problemOf(problem.UpdateFailed); !p.IsFault() || time.Since(p.Since) > time.Hour {
		t.Errorf("%+v", p)
	}
}

func TestAnAcknowledgementEndsWithItsFault(t *testing.T) {
	s := newShopModule(t)
	s.call("POST /containers/@-web/stop")
	for _, line := range []string{"mothership ack shop", "mothership status", "mothership restart shop", "update-tappaas notify"} {
		s.says(0, line)
	}
	s.call("POST /containers/@-web/stop")
	s.says(1, "mothership status", "1 fault")
}

func TestAPinOfTheSiteDoesNotCloseAFailedPull(t *testing.T) {
	s := newShopModule(t)
	s.Run("mv", "up", "away")
	s.night(1)
	s.says(0, "mothership pin --until 3d")
	s.night(0)
	s.says(0, "mothership status", "Advice: The run stopped at stage prepare")
	s.says(0, "mothership unpin")
	s.says(1, "mothership status")
	s.awaitSubjects("update sweep FAILED")
}

func TestARepairKeepsAModuleStopped(t *testing.T) {
	s := newShopModule(t)
	s.says(0, "mothership stop shop")
	s.Write(s.own("config/.state/topologies/@.json"), "{}")
	s.says(0, "mothership podman repair @", "rebuilt")
	if s.status("web").Stopped == nil {
		t.Error("the watcher would start it")
	}
}
