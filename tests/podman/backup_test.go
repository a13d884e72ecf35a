package podman

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"mothership/internal/site/problem"
	"mothership/tests/harness"
)

func needsRestic(t testing.TB) {
	if _, err := exec.LookPath("restic"); err != nil {
		t.Skip("skipped: this needs restic")
	}
}

// setUpBackups makes a repository, and keeps the password of its sheet in password.txt.
func (f *fixture) setUpBackups(location string, options ...string) {
	needsRestic(f.T)
	sheet := f.Run("mothership", append([]string{"backup", "init", location}, options...)...).Stdout
	f.Write("password.txt", regexp.MustCompile(`Password: (\S+)`).FindStringSubmatch(sheet)[1])
}

func (f *fixture) door(status int, line string, parts ...string) {
	f.T.Helper()
	harness.Contains(f.T, f.Expect(status, "mothership", strings.Fields(f.own(line))...).String(), parts...)
}

func TestBackupALostMachineComesBack(t *testing.T) {
	needsReal(t)
	f := newFixture(t, `settle = "0s"`)
	_, major := postgres()
	f.importPostgres(f.own("localhost/@-pg:1"), major)
	publish := func(version, more string) {
		f.release(version, volume, `files: {type: "container:volume", spec: {name: @-files}}`, database(`image: "localhost/@-pg:1"`),
			f.job("tidy", "", `schedule: "0 0 29 2 *"`),
			app("web", "volumeMounts: {@-files: /files}, health: {http: {port: 8080}}, env: {KEY: {generate: key}, V: "+version+more+"}", "db"))
	}
	sql := func(text string) string {
		return strings.TrimSpace(f.inside("db", `PGPASSWORD=$POSTGRES_PASSWORD psql -qAt -h $(hostname -i) -U u -d d -c "`+text+`"`))
	}
	look := func() string {
		return f.inside("web", "echo $KEY $V; busybox stat -c '%n %u:%g %a %h' /files /files/*; cat /files/a") + sql("SELECT count(*) FROM orders")
	}
	publish("1", "")
	f.installShop()
	sql("CREATE TABLE orders AS SELECT generate_series(1, 1000) AS id")
	f.inside("web", "cd /files; echo one >a; busybox ln a b; busybox chown 12:34 a .; busybox chmod 640 a")
	f.setUpBackups("repo")
	want, untouched := look(), f.untouched("db", "web")
	f.door(0, "backup nightly", "shop: backed up", "checked", "is proven")

	publish("2", ", DIE_AFTER: 0")
	f.Run("update-tappaas", "refresh")
	f.door(1, "try shop", "would NOT come up")
	publish("2", "")
	f.Run("update-tappaas", "refresh")
	f.door(0, "try shop", "would come up")
	untouched()

	f.door(0, "update shop")
	sql("DELETE FROM orders")
	f.inside("web", "rm /files/*")
	f.door(1, "backup run", "is empty")
	f.door(0, "stop shop")
	f.door(1, "restore shop", "--yes")
	f.door(0, "restore shop --yes")
	f.waitsForJob("tidy", "mothership restore shop --yes")
	if got := look(); got != want {
		t.Fatalf("restored %s, want %s", got, want)
	}
	f.door(0, "restore shop --to out --path @-files/a")
	harness.Contains(t, f.Read(f.own("out/@-files/a")), "one")
	f.waitsForJob("tidy", "mothership backup run")
	f.door(1, "recover repo --password-file password.txt --yes", "in use")

	f.Run("sh", "-ec", f.own(`rm -rf config up modules; p="podman --url unix://$0"
		$p rm -f -t 0 @-web @-db @-tidy; $p volume rm $($p volume ls -q | grep @); $p rmi -f localhost/@:1 localhost/@-pg:1
		$p secret rm $($p secret ls -q | while read id; do $p secret inspect $id | grep -q '"@"' && echo $id; done)`), f.socket)
	f.door(1, "recover repo --password-file password.txt", "shop: generation 1", "--yes")
	f.door(0, "recover repo --password-file password.txt --yes", "shop: is back")
	if got := look(); got != want {
		t.Fatalf("recovered %s, want %s", got, want)
	}
	f.door(0, "status", "pinned")
	f.door(0, "backup run")
}

func TestBackupARecoveryGoesOnAfterAKill(t *testing.T) {
	needsReal(t)
	f := newFixture(t, `settle = "0s"`)
	f.Write("srv/lost/photo", "lost")
	f.Write("srv/kept/photo", "old")
	f.topology(volume, app("web", "volumeMounts: {@-data: /data}, bindMounts: {/lost: "+f.Path("srv/lost")+", /kept: "+f.Path("srv/kept")+"}"))
	f.apply()
	f.inside("web", "echo rows >/data/rows")
	f.setUpBackups("repo")
	f.door(0, "backup run")
	f.Write("srv/kept/photo", "newer")
	f.Run("rm", "-r", "config", "srv/lost", "t.yaml")
	const line = "recover repo --password-file password.txt --yes"
	f.door(1, line, "in use on this Podman")
	f.call("DELETE /volumes/@-data?force=true")

	killed := f.Start("backup-manager", strings.Fields(line)...)
	harness.Eventually(t, "it restores the data", func() bool { return f.Read(f.own("config/.state/backup/filling/@.json")) != "" })
	harness.Must(t, killed.Process.Kill())
	f.door(1, "backup run", "has not ended")
	f.door(0, line, "is back", "is kept as it is")
	harness.Contains(t, f.inside("web", "cat /lost/photo /kept/photo /data/rows"), "lostnewerrows")
	f.manager(0, "plan t.yaml", "no changes")

	// A later backup does not hide the files that were not restored, and the restore can be undone.
	f.door(0, "backup run")
	next, record := f.problemOf(problem.NotRestored).Next, f.own("config/.state/backup/kept/@.json")
	undecided := f.Read(record)
	f.door(0, "backup keep @")
	f.door(0, "status")
	f.Write(record, undecided)
	said := f.Run("sh", "-c", next+" --yes").Stdout
	if f.Read("srv/kept/photo") != "old" || f.problemOf(problem.NotRestored) != nil {
		t.Fatal(said)
	}
	f.Run("sh", "-c", regexp.MustCompile(`To undo this: (.*)`).FindStringSubmatch(said)[1]+" --yes")
	harness.Contains(t, f.Read("srv/kept/photo"), "newer")
}

func TestBackupAnArchivedModuleKeepsItsLastRows(t *testing.T) {
	needsReal(t)
	f := newFixture(t, `settle = "0s"`)
	f.release("1", volume, app("web", "volumeMounts: {@-data: /data}"))
	f.installShop()
	f.setUpBackups("repo")
	f.inside("web", "echo last >/data/rows")
	f.door(0, "remove shop")
	f.door(0, "backup run")
	f.remove("config")
	f.call("DELETE /volumes/@-data")
	said := f.Run("mothership", "recover", "repo", "--password-file", "password.txt", "--yes").Stdout
	f.Run("sh", "-c", regexp.MustCompile(`To get it back: (.*)`).FindStringSubmatch(said)[1]+" --yes")
	harness.Contains(t, f.inside("web", "cat /data/rows"), "last")
}
