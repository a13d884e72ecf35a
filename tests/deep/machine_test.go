// Package deep is the deep slice: it drives the installed units on real systemd, Nix and Podman.
//
// It rewrites the machine that it runs on, clock and all. `make test-deep` and tests/vm give it one to throw away.
package deep

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/site/runlog"
	"mothership/tests/harness"
)

//go:embed testdata
var testdata embed.FS

const (
	home     = "/var/lib/tappaas" // debian.sh and tests/vm put it there
	config   = home + "/config"
	mailbox  = home + "/mail"
	upstream = "/srv/deep"
	// patience is long, since the machine may be emulated on a busy one. Nothing waits it out unless it fails.
	patience = 5 * time.Minute
)

const settings = `[update]
flake = "/srv/deep/host#deep"
ready_timeout = "0s"
store_free_mb = 100
boot_free_mb = 10
[podman]
settle = "0s"
[notify]
sendmail = ["sh", "-c", "cat >>` + mailbox + `"]
`

type machine struct{ *testing.T }

// firstBoot is what the schedule's unit said before there was a site.
var firstBoot string

// boot skips the test on a machine that anyone cares for, and gives the first test a site at release 1.
func boot(t *testing.T) machine {
	if os.Getenv("TAPPAAS_THROW_AWAY_MACHINE") != "1" {
		t.Skip("skipped: this needs a machine of its own; run 'make test-deep'")
	}
	m := machine{t}
	if !files.Exists(upstream) {
		m.furnish()
	}
	return m
}

func (m machine) furnish() {
	m.await("journalctl -u update-tappaas-schedule -o cat | grep -q site")
	firstBoot = m.sh("journalctl -u update-tappaas-schedule -o cat")
	tree, err := fs.Sub(testdata, "testdata")
	harness.Must(m, err)
	harness.Must(m, os.CopyFS(upstream, tree))
	if files.Exists("/etc/NIXOS") {
		m.keepOffTheRealSystem()
	}
	m.sh(`date -us '2036-01-01 10:00' # far from the hour of a new site's timer
		rm -f /etc/tappaas/mothership.toml; install -m 666 /dev/null /var/lib/deep-writable
		git config --global user.name Test; git config --global user.email test@example.org
		git config --global safe.directory '*'
		printf '{"system": "%s-linux", "bin": "%s", "PATH": "%s", "root": "%s"}' \
			$(uname -m) $(dirname $(command -v site-manager)) $PATH "$TAPPAAS_SYSTEM_ROOT" >plane/machine.json
		printf 1 >plane/cmd/tappaas-cicd/release; echo 'systemctl start sshd' >plane/activate`)
	m.write("/etc/tappaas/mothership.toml", settings)
	m.sh("systemctl restart podman-controller-watch") // it reads most settings only when it starts
	m.write("/run/systemd/system/sshd.service", "[Service]\nExecStart=/bin/sh -c 'PATH="+os.Getenv("PATH")+" exec sleep infinity'\n")
	m.lockNixpkgs("1")
	m.release("1", "")
	m.publish("modules")
	m.publish("admin")
	// The host's flake is a link to a subfolder of another user's checkout.
	m.sh(`mkdir -p $TAPPAAS_SYSTEM_ROOT/{run,boot,nix/var/nix/profiles}; systemctl daemon-reload
		sh plane/nixos-rebuild.sh switch --flake $PWD/admin/host#deep
		chown -R nobody admin; ln -s admin/host host`)
	m.stayLoggedIn()
	m.user(`git config --global safe.directory '*'
		site-manager add --name deep --email owner@example.org --control-plane file:///srv/deep/plane
		site-manager repository add file:///srv/deep/modules; module-manager add shop`)
	m.await("systemctl is-active update-tappaas.timer")
	m.schedule(`{"frequency": "none"}`, "")
}

// stayLoggedIn leaves a session of tappaas open, so that the units too run beside its rootless Podman socket.
func (m machine) stayLoggedIn() {
	m.sh(`systemd-run --quiet --unit=deep-login --setenv=PATH $(command -v su) --login tappaas --command 'sleep infinity'`)
	m.await("test -S /run/user/$(id -u tappaas)/podman/podman.sock")
	m.user(`test -n "$XDG_SESSION_ID"; test -S "$XDG_RUNTIME_DIR/podman/podman.sock"`)
}

// lockNixpkgs makes the control plane's lock file name a new version of the stand-in for nixpkgs.
func (m machine) lockNixpkgs(version string) {
	m.Helper()
	m.write(upstream+"/nixpkgs/version", version)
	m.publish("nixpkgs")
	m.sh("rm -f plane/flake.lock; nix flake lock path:$PWD/plane")
}

// keepOffTheRealSystem gives the generations a root of their own on NixOS, whose real ones cannot be built without a network.
func (m machine) keepOffTheRealSystem() {
	const root = "/var/lib/deep-system"
	harness.Must(m, os.Setenv("TAPPAAS_SYSTEM_ROOT", root))
	path := root + "/run/current-system/sw/bin:/run/current-system/sw/bin"
	m.write("/run/systemd/system/update-tappaas.service.d/zz-deep.conf",
		fmt.Sprintf("[Service]\nExecSearchPath=\nExecSearchPath=%s\nEnvironment=PATH=%[1]s TAPPAAS_SYSTEM_ROOT=%s\n", path, root))
}

func (m machine) write(path, content string) {
	m.Helper()
	harness.Must(m, files.Write(path, []byte(content), files.Public))
}

func (m machine) read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func (m machine) try(script string, before ...string) harness.Output {
	m.Helper()
	argv := append(before, "bash", "-ec", script)
	cmd := exec.Command(argv[0], argv[1:]...)
	if files.Exists(upstream) {
		cmd.Dir = upstream
	}
	return harness.Capture(m, cmd)
}

// asUser runs a command in a login session of tappaas, which PAM and logind set up.
var asUser = []string{"su", "--login", "--whitelist-environment=TAPPAAS_SYSTEM_ROOT", "--command", `cd ` + upstream + `; exec "$@"`, "--", "tappaas", "login"}

// sh runs a script as root, which must succeed, and returns its output.
func (m machine) sh(script string, before ...string) string {
	m.Helper()
	out := m.try(script, before...)
	if out.Status != 0 {
		m.fail("%s: %s", script, out)
	}
	return strings.TrimSpace(out.Stdout)
}

// user is sh, as tappaas.
func (m machine) user(script string) string {
	m.Helper()
	return m.sh(script, asUser...)
}

// await waits until a script succeeds.
func (m machine) await(script string) {
	m.Helper()
	if !harness.Within(patience, func() bool { time.Sleep(200 * time.Millisecond); return m.try(script).Status == 0 }) {
		m.fail("timed out: %s", script)
	}
}

func (m machine) fail(format string, args ...any) {
	m.Helper()
	m.Fatalf(format+"\n%s", append(args, m.try("journalctl -n 25 -o cat -u 'update-tappaas*' -u 'podman-controller*' -u 'addon-*'").Stdout)...)
}

func (m machine) equal(what string, got, want any) {
	m.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		m.fail("%s: got %v, want %v", what, got, want)
	}
}

func (m machine) publish(repository string) string {
	m.Helper()
	return m.sh("set -- " + repository + "; " + harness.PublishScript + "; git rev-parse HEAD")
}

// release publishes a control plane, whose system runs the given commands when it is switched to.
func (m machine) release(version, activate string) (commit string) {
	m.Helper()
	m.write(upstream+"/plane/cmd/update-tappaas/release", version)
	m.write(upstream+"/plane/activate", "systemctl start sshd\n"+activate)
	return m.publish("plane")
}

// update is the owner's `site-manager update`, which must end with the status. Earlier mail and traces are gone by then.
func (m machine) update(status int, flags ...string) (result runlog.Result, out harness.Output) {
	m.Helper()
	out = m.try("rm -f ~/mail ~/swept; site-manager update --json "+strings.Join(flags, " "), asUser...)
	if out.Status != status {
		m.fail("site-manager update: want status %d, got %s", status, out)
	}
	m.Cleanup(func() {
		if m.Failed() {
			m.Logf("site-manager update: %s", out)
		}
	})
	result.Rebuild = &runlog.RebuildResult{}
	_ = json.Unmarshal([]byte(out.Stdout), &result) // a run that was killed has no result
	m.settle()
	return result, out
}

// diagnose requires that the doctor's check of an area has a status, and returns its detail.
func (m machine) diagnose(area string, want component.Status) string {
	m.Helper()
	var checks component.Checks
	out := m.try("tappaas-cicd doctor --json", asUser...)
	harness.Must(m, json.Unmarshal([]byte(out.Stdout), &checks))
	i := slices.IndexFunc(checks, func(c component.CheckResult) bool { return c.Component == area })
	if i < 0 || checks[i].Status != want {
		m.fail("the doctor's check of %s is not %s: %s", area, want, out)
	}
	m.Logf("%s: %s %s", area, want, checks[i].Detail)
	return checks[i].Detail
}

func (m machine) settle() { m.await("! systemctl list-jobs --no-legend | grep -q tappaas") }

func (m machine) running() string {
	return m.sh("readlink -f $TAPPAAS_SYSTEM_ROOT/run/current-system")
}

func (m machine) nextBoot() string {
	return m.sh("readlink -f $TAPPAAS_SYSTEM_ROOT/nix/var/nix/profiles/system")
}

func (m machine) swept() string { return strings.TrimSpace(m.read(home + "/swept")) }

// notice requires that exactly one notice of a failure went out, with these parts. Another may close the story before.
func (m machine) notice(parts ...string) {
	m.Helper()
	mail := strings.NewReplacer("=\r\n", "", "=\n", "").Replace(m.read(mailbox))
	m.equal("notices in "+mail, strings.Count(mail, " FAILED on "), 1)
	harness.Contains(m, mail, parts...)
}
