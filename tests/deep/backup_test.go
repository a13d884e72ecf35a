package deep

import (
	"testing"

	"mothership/tests/harness"
)

// The backup's unit has its own /tmp and no capability, and its user cannot read the volume.
func TestBackupUnderItsUnit(t *testing.T) {
	m := boot(t)
	m.await("systemctl is-active mothership-backup.timer")
	m.sh("cd $(mktemp -d); cp -L ${BUSYBOX:-/usr/bin/busybox} busybox; tar -c . | podman import - localhost/ledger:1")
	m.user("module-manager add ledger")
	m.sh("echo one >" + m.sh(inspect("ledger-app", ".Mounts[0].Source")) + "/rows; install -d -o tappaas /var/backups/site")
	m.user("mothership backup init /var/backups/site")
	m.sh("systemctl start mothership-backup || { journalctl -n 40 -u mothership-backup; false; }")
	harness.Contains(t, m.user("mothership backup show ledger"), "generation 1", "passed")
	m.user("rm -r " + config + "/.state/backup; module-manager delete ledger --remove --yes")
	// The next story adds the module anew. With its records left, the site would miss the volume.
	m.sh("podman volume prune --force; find " + config + "/.state -name files -prune -o -name 'ledger*' -prune -exec rm -r {} +")
}
