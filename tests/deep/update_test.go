package deep

import (
	"strings"
	"testing"

	"mothership/internal/site/runlog"
	"mothership/tests/harness"
)

// Each story starts from the system that the one before it left.
func TestUpdate(t *testing.T) {
	boot(t)
	for _, story := range []struct {
		name string
		tell func(machine)
	}{
		{"the run that pulls a commit sweeps with its binary", newCommit},
		{"a component that fails to build is stale", failingBuild},
		{"a failing migration stops the run", failingMigration},
		{"a system that fails the smoke test is left again", failingSystem},
		{"a run that is killed after the switch is reported and finished", killedAfterSwitch},
		{"a full disk stops the run before any change", fullDisk},
		{"a system that cannot be switched to waits for a reboot", inhibitedSwitch},
		{"an unreachable remote is no downgrade", unreachableRemote},
	} {
		t.Run(story.name, func(t *testing.T) { story.tell(machine{t}) })
	}
}

func newCommit(m machine) {
	m.lockNixpkgs("2")
	commit := m.release("2", `mkdir -p /run/systemd/system/update-tappaas.service.d
		printf '[Unit]\nDescription=Changed by the switch\n' >/run/systemd/system/update-tappaas.service.d/changed.conf
		systemctl daemon-reload
		echo 'warning: user activation for tappaas failed' >&2; exit 4`)
	m.sh("chown root:root " + config + "/site.json; chmod 600 " + config + "/site.json")
	result, out := m.update(0, "--force")
	m.equal("the sweep", m.swept(), "release 2 as tappaas")
	m.equal("the run", []any{result.Path, result.ControlPlane, result.Request.Force}, []any{"unit", runlog.Refreshed, true})
	m.equal("the rebuild", *result.Rebuild, runlog.RebuildResult{
		Action: runlog.RebuildSwitched, Commit: commit, System: m.running(), RebootRequired: result.Rebuild.RebootRequired,
		Packages: []runlog.PackageChange{{Name: "update-tappaas", From: "1", To: "2"}},
	})
	m.equal("the system's nixpkgs", m.read(m.running()+"/nixos-version"), "2")
	harness.Contains(m, out.Stderr, "repository mothership: ", "switching to /nix/store/")
	harness.Contains(m, m.sh("journalctl -o cat TAPPAAS_STAGE=sweep TAPPAAS_MODULE=shop"), "shop: ")
	m.equal("files of root in the user's home", m.sh("find ~tappaas -user root"), "")

	m.sh("[ -e /etc/NIXOS ] || nix-store --gc") // there the store is the host's
	harness.Contains(m, m.sh("nix-store --query --roots $(readlink ~tappaas/bin/update-tappaas)"), config+"/.state/gcroots/")
	m.equal("the system of a manual rebuild", m.sh("nix eval --raw ./admin/host#nixosConfigurations.deep.config.system.build.toplevel"), m.running())
	for _, other := range []string{"stop sshd", "start podman-controller-watch"} {
		m.equal("tappaas may "+other, m.try("systemctl --no-ask-password "+other, asUser...).Status == 0, false)
	}
}

func failingBuild(m machine) {
	before := m.running()
	m.release("3broken", "")
	result, _ := m.update(1)
	m.equal("the run", []any{result.ControlPlane, result.Rebuild.Action, result.Succeeded}, []any{runlog.Stale, runlog.RebuildSkipped, 1})
	m.equal("the sweep", m.swept(), "release 2 as tappaas")
	m.equal("the system", m.running(), before)
	m.notice("stale: update-tappaas", "undefined: oops")
}

func failingMigration(m machine) {
	before := m.running()
	m.write(upstream+"/plane/migrations/1001-fails.sh", "#!/usr/bin/env bash\n# 1001 — fails\nexit 1\n")
	m.release("4", "")
	m.sh("git -C plane rm -rq migrations")
	result, _ := m.update(1)
	m.equal("the stage", result.Stage, runlog.Migrate)
	m.equal("the system and the sweep", m.running()+m.swept(), before)
	m.notice("stage migrate", "1001")
	m.equal("restored", strings.Contains(result.Note, "NOT be restored"), false)
	m.equal("the mode of the registry", m.sh("stat -c %a "+config+"/addons"), 2770)
}

func failingSystem(m machine) {
	before, lock := m.running(), m.read(upstream+"/host/flake.lock")
	m.release("4", "systemctl stop sshd")
	result, _ := m.update(1)
	m.equal("the run", []any{result.Stage, result.Rebuild.Action}, []any{runlog.Rebuild, runlog.RebuildRolledBack})
	m.equal("the system, now and after a boot", []string{m.running(), m.nextBoot()}, []string{before, before})
	m.equal("the lock file", m.read(upstream+"/host/flake.lock"), lock)
	m.sh("systemctl is-active sshd")
	m.equal("components of the failed commit in bin_dir", m.sh("ls ~tappaas/bin"), "")
	m.notice("fails the smoke test: sshd", "previous system")
}

// The second switch also ends as one does that catches a container's health check at a bad moment, or a unit that kept crashing before.
func killedAfterSwitch(m machine) {
	m.sh("systemd-run --unit=crashing -p Restart=always -p RestartSec=1h /bin/sh -c 'exit 1'")
	defer m.sh("systemctl stop crashing")
	m.release("4", `[ -e /run/killed ] || { touch /run/killed; systemctl kill --signal=KILL update-tappaas; exit; }
		echo "warning: the following units failed: `+strings.Repeat("0f", 32)+`-1a2b.service, crashing.service" >&2; exit 4`)
	m.update(1)
	m.notice("interrupted at stage rebuild")
	result, _ := m.update(0)
	m.equal("the rebuild", result.Rebuild.Action, runlog.RebuildSwitched)
	m.equal("the sweep", m.swept(), "release 4 as tappaas")
}

func fullDisk(m machine) {
	before := m.running()
	m.release("4", "# inhibit")
	m.sh("mount -t tmpfs -o size=1m tmpfs $TAPPAAS_SYSTEM_ROOT/boot")
	defer m.sh("umount $TAPPAAS_SYSTEM_ROOT/boot")
	m.update(1)
	m.notice("/boot has 1 MB free", "unchanged")
	m.equal("the system after a boot", m.nextBoot(), before)

	m.sh("mkdir /run/full; mount -t tmpfs -o size=2m tmpfs /run/full; cp -a " + config + " /run/full; ! cat /dev/zero >/run/full/fill")
	harness.Contains(m, m.try("update-tappaas run --config-dir /run/full/config", asUser...).Stdout, "/run/full/config/", "no space left")
	m.equal("the last result", m.read("/run/full/config/last-update-result.json"), m.read(config+"/last-update-result.json"))
}

func inhibitedSwitch(m machine) {
	before := m.running()
	m.release("4", "# inhibit")
	result, _ := m.update(0)
	m.equal("the rebuild", []any{result.Rebuild.Action, result.Rebuild.RebootRequired}, []any{runlog.RebuildStaged, true})
	m.equal("the system, now and after a boot", []bool{m.running() == before, m.nextBoot() == before}, []bool{true, false})
}

func unreachableRemote(m machine) {
	before := m.running()
	m.user("git -C ~/mothership reset -q --hard HEAD~4")
	m.sh("mv plane away")
	defer m.sh("mv away plane")
	result, _ := m.update(1)
	m.equal("the stage", result.Stage, runlog.Prepare)
	m.notice("fetch file:///srv/deep/plane")
	harness.Contains(m, m.sh("update-tappaas self-rebuild"), "skipped: the system is at commit")
	m.equal("the system", m.running(), before)
}
