package kubernetes

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"mothership/tests/harness"
)

func TestAModuleGoesBackWithItsData(t *testing.T) {
	onBothRuntimes(t, func(s shop) {
		s.says(0, "status", "shop")
		s.says(0, "logs shop", "started 1")
		s.Expect(7, "mothership", "exec", "shop", "--", "sh", "-c", "exit 7")
		s.release(2, "echo two >>/data/rows")
		s.Run("update-tappaas", "run")
		s.is(2, "one two")
		s.Run("update-tappaas", "run")
		s.is(2, "one two")

		s.release(3, migratesAndDies)
		night := s.Expect(1, "update-tappaas", "run").String()
		harness.Contains(s.T, night, "rolled back to version 2 (config and data)", "it ended with status 3", "the key *** is refused", "is set aside")
		s.is(2, "one two two")
		s.says(0, "container discard shop --yes "+regexp.MustCompile(`discard shop ([\d-]+)`).FindStringSubmatch(night)[1])

		s.says(0, "stop shop")
		s.says(1, "exec shop -- true", "stays stopped")
		s.says(0, "rollback shop --yes")
		s.is(1, "one")
		s.says(0, "restart shop")
		s.says(0, "remove shop --yes")
	})
}

func TestARecoveryLeavesALaterReleaseOnTheClusterAlone(t *testing.T) {
	t.Parallel()
	s := shop{cluster: withNodes(t)}
	s.Write("mothership.toml", s.Read("mothership.toml")+fmt.Sprintf("[backup]\nimage = %q\n", push(t, "restic:1", "/bin/restic", program(t, "restic"))))
	nightly := job("tidy", "true", `schedule: "TZ=UTC 0 0 29 2 *"`)
	s.declare(nightly)
	s.applies("")
	s.setUpBackups()
	s.says(0, "backup run")
	s.declare(strings.Replace(nightly, "box:1", "box:2", 1))
	s.applies("")
	s.Run("rm", "-rf", "config")
	const line = "recover repo --password-file password.txt --yes"
	s.says(1, line, "takes shop over on the cluster", "another release than this backup has", "mothership kubernetes remove shop")
	harness.Contains(t, s.kubectl("get cronjob tidy -o wide"), "box:2")
	s.says(0, "kubernetes remove shop")
	s.says(0, line, "shop: is back")
	harness.Contains(t, s.kubectl("get cronjob tidy -o wide"), "box:1")
}

func TestAModuleComesBackFromItsBackup(t *testing.T) {
	onBothRuntimes(t, func(s shop) {
		s.setUpBackups()
		s.says(0, "backup run", "shop: backed up")
		s.exec("echo later >/data/rows")
		s.says(0, "restore shop --yes")
		s.is(1, "one")

		// The machine is lost, and so is the data.
		s.says(0, "container remove shop --force")
		s.says(0, s.runtime+" purge --yes "+s.namespace+"-data")
		s.Run("rm", "-rf", "config", "up", "modules")
		s.says(0, "recover repo --password-file password.txt --yes", "shop: is back")
		s.is(1, "one")
	})
}
