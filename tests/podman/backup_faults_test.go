package podman

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"mothership/internal/site/problem"
	"mothership/tests/harness"
)

// backupKinds are the problems whose remedies the tests of this file run.
var backupKinds = []problem.Kind{problem.NoBackup, problem.NotRestored, problem.BackupFailed, problem.BackupOverdue, problem.BackupDamaged, problem.DrillFailed}

// newBackedUp applies a topology from a file, whose app does not start on a volume that has the file "bad".
func newBackedUp(t *testing.T) *fixture {
	needsReal(t)
	needsRestic(t)
	f := newFixture(t, `settle = "300ms"`)
	f.topology(volume, app("web", `volumeMounts: {@-data: /data}, command: [sh, -c, "[ ! -e /data/bad ] && exec /bin/entry"]`))
	f.apply()
	f.inside("web", "echo one >/data/rows")
	return f
}

// mend does what a person must do first, and runs the remedy of a problem, which must close it.
func (f *fixture) mend(kind problem.Kind, first string) {
	f.T.Helper()
	p := f.problemOf(kind)
	if p == nil {
		f.T.Fatalf("no %s in %+v", kind, f.state().Problems)
		return
	}
	out := f.Try("sh", "-ec", f.own(first)+"\n"+strings.Replace(p.Next, "mothership restore ", "mothership restore --yes ", 1))
	if left := f.problemOf(kind); out.Status != 0 || left != nil {
		f.T.Fatalf("after %s: %s\n%+v", p.Next, out, left)
	}
}

func (f *fixture) restic(args ...string) string {
	return f.Run("restic-controller", append([]string{"exec", "--"}, args...)...).Stdout
}

func TestBackupFaultsAndTheirRemedies(t *testing.T) {
	f := newBackedUp(t)
	harness.Contains(t, f.problemOf(problem.NoBackup).Next, "backup init")
	f.setUpBackups("repo")
	f.mend(problem.NoBackup, "")
	f.door(0, "backup sheet", f.Read("password.txt"))

	f.Run("mv", "repo", "away")
	f.door(1, "backup run", "not mounted")
	f.mend(problem.BackupFailed, "[ ! -e repo ]; mv away repo")
	f.editFile("config/.state/backup/state.json", `"at": "\d{4}`, `"at": "2001`)
	f.mend(problem.BackupOverdue, "")

	f.call("DELETE /volumes/@-data?force=true")
	f.door(1, "backup run @", "has vanished")
	f.mend(problem.ContainersDown, "")
	harness.Contains(t, f.inside("web", "cat /data/rows"), "one")
}

func TestBackupDamageIsFoundAndRepaired(t *testing.T) {
	f := newBackedUp(t)
	f.setUpBackups("repo")
	f.inside("web", "touch /data/bad; busybox head -c 9000000 /dev/urandom >/data/large")
	f.door(0, "backup run")
	f.door(1, "backup drill", "ended with status 1")
	f.inside("web", "rm /data/bad")
	f.mend(problem.DrillFailed, "")

	f.Run("sh", "-ec", `printf damage | dd of=$(ls -S repo/data/*/* | head -n 1) bs=1 seek=5000 conv=notrunc`)
	untouched := f.untouched("web")
	f.door(1, "restore @ --yes", "nothing was changed", "damaged")
	untouched()
	f.door(1, "backup check", "damaged")
	f.door(1, "backup prune", "damaged")
	f.mend(problem.BackupDamaged, "")

	page, err := os.ReadFile(harness.Project() + "/docs/backups-by-hand.md")
	harness.Must(t, err)
	script := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(page))[1]
	f.Run("sh", "-ec", strings.NewReplacer("/mnt/backup/office", "repo", ":shop", ":"+f.word).Replace(script))
	harness.Contains(t, f.Read(f.own("shop/@-data/rows"))+f.Read("site"+f.Path("config/site.json")), "one", "Test site")
}

func TestBackupOverSFTPAndS3(t *testing.T) {
	f := newBackedUp(t)
	f.Run("sh", "-ec", "mkdir -p s3 /run/sshd; ssh-keygen -q -N '' -t ed25519 -f key")
	f.Write("sshd.conf", "HostKey "+f.Path("key")+"\nAuthorizedKeysFile "+f.Path("key.pub")+"\nStrictModes no\nPidFile none\nSubsystem sftp internal-sftp\n")
	sshd, s3 := freePort(t), freePort(t)
	f.Start("/usr/sbin/sshd", "-D", "-e", "-f", f.Path("sshd.conf"), "-o", "ListenAddress="+sshd)
	server := f.Start("rclone", "serve", "s3", "--addr", s3, "--auth-key", "the-id,the-secret", "s3")
	f.Write("tools/ssh", "#!/bin/sh\nexec /usr/bin/ssh -F none -i $WORK/key -oStrictHostKeyChecking=accept-new -oUserKnownHostsFile=$WORK/known \"$@\"\n")
	f.Env = append(f.Env, "PATH="+f.Path("tools")+":"+harness.Bin()+":"+os.Getenv("PATH"))
	f.Write("login.txt", "\ufeffAWS_ACCESS_KEY_ID=the-id\r\nexport AWS_SECRET_ACCESS_KEY=\"the-secret\"\r\n")
	harness.Eventually(t, "the servers listen", func() bool { return page(s3) != "" && strings.Contains(f.Read("sshd.log"), "listening") })
	f.setUpBackups("sftp://root@" + sshd + "/" + f.Path("repo"))
	f.setUpBackups("s3:http://"+s3+"/bucket", "--offsite", "--credentials-file", "login.txt")
	f.door(0, "backup run", "in sftp:", "in s3:")
	for _, from := range []string{"", "--offsite"} {
		f.inside("web", "echo two >/data/rows")
		f.door(0, "restore @ --yes "+from)
		harness.Contains(t, f.inside("web", "cat /data/rows"), "one")
	}
	harness.Must(t, server.Process.Kill())
	f.door(1, "backup run", "cannot be reached", f.own("@: backed up"))
	harness.Contains(t, f.restic("snapshots"), "mothership:@site")
}

func TestBackupKilledWhileFrozenLeavesNothingFrozen(t *testing.T) {
	needsRestic(t)
	d := newDisk(t, "ext4", "1G")
	d.topology(volume, app("web", `volumeMounts: {@-data: /data}, command: [sh, -c, "while :; do echo x >>/data/rows; sleep 0.01; done"], stopTimeout: 0s`))
	d.apply()
	d.setUpBackups("repo")
	d.watch()
	untouched := d.untouched("web")
	d.Run("sh", "-c", `seq 10000 | (cd $0; xargs touch)`, d.data(""))
	run := d.Start("backup-manager", "run")
	for !d.inspect("web").State.Paused {
		if strings.Contains(d.Read("backup-manager.log"), "@site") {
			t.Fatal("it was never seen frozen")
		}
	}
	harness.Must(t, run.Process.Kill())
	harness.Eventually(t, "the watcher thaws it", func() bool { return !d.inspect("web").State.Paused })
	untouched()

	d.fill(4 << 20)
	d.door(0, "backup run", "were stopped for the backup")
	d.awaitRunning("web")
	d.door(1, "restore @ --yes", "nothing was changed", "free")
}

// The units run as a user who can read no volume, and who must own all that restic leaves in the repository.
func TestBackupAsTheSitesUser(t *testing.T) {
	f := newBackedUp(t)
	f.inside("web", "busybox chown -R 12:34 /data; busybox chmod -R go= /data")
	f.Run("sh", "-ec", `chown -R daemon .; chgrp daemon $0; chmod g+rw $0`, f.socket)
	said := f.Run("setpriv", "--reuid=daemon", "--regid=daemon", "--clear-groups", "sh", "-ec", f.own(`mothership backup init repo
		mothership backup nightly; mothership restore @ --yes; mothership restore @ --to out; cat out/@-data/rows; find repo config ! -user daemon`)).Stdout
	if harness.Contains(t, said, "is proven", "checked"); !strings.HasSuffix(said, "\none\n") {
		t.Error(said)
	}
	harness.Contains(t, f.inside("web", "busybox stat -c '%u:%g %a' /data/rows"), "12:34 600")
}

func TestBackupTrialCannotReachTheRealApp(t *testing.T) {
	needsReal(t)
	f, address := newFixture(t, `settle = "1s"`), freePort(t)
	_, port, _ := strings.Cut(address, ":")
	// The worker runs only while it reaches the published port through the host, at the first address of its own network.
	reach := `while wget -q -O- http://$(busybox hostname -i | busybox sed 's/[0-9]*$/1/'):` + port + ` & sleep 0.5; ! kill $! && wait $!; do :; done`
	f.topology(volume, app("web", "volumeMounts: {@-data: /data}, health: {tcp: 8080}, ports: {8080: "+port+"}"),
		app("worker", fmt.Sprintf("stopTimeout: 0s, command: [sh, -c, %q]", reach), "web"))
	f.apply()
	untouched := f.untouched("web", "worker")
	f.setUpBackups("repo")
	f.door(0, "backup run")
	f.door(0, "backup drill", "not provable")
	untouched()
}

func TestBackupIntoAFullLockedOrWronglyKeyedRepository(t *testing.T) {
	f := newBackedUp(t)
	f.Run("sh", "-ec", "mkdir repo; mount -t tmpfs -o size=6m tmpfs repo")
	t.Cleanup(func() { f.Run("umount", "--lazy", "repo") })
	f.setUpBackups("repo")
	f.inside("web", "busybox head -c 9000000 /dev/urandom >/data/large")
	f.door(1, "backup run", "is full")
	f.mend(problem.BackupFailed, "mount -o remount,size=60m repo")

	f.Write("config/.state/secrets/.backup/main/password", "another")
	f.door(1, "backup run", "does not open")
	f.door(1, "doctor", "✗ backups: the main repository opens: the password does not open")
	f.door(0, "backup init repo --password-file password.txt")

	other := f.Start("restic", "-r", "repo", "-p", "password.txt", "backup", "--stdin-from-command", "sleep", "60")
	harness.Eventually(t, "it has its lock", func() bool { return f.Run("ls", "repo/locks").Stdout != "" })
	f.door(1, "backup check", "has locked")
	harness.Must(t, other.Process.Kill())
	_ = other.Wait()
	f.door(0, "backup check")
}
