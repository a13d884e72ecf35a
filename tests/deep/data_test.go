package deep

import (
	"testing"

	"mothership/tests/harness"
)

// The user tappaas cannot read the volume, and the update's unit can write only to its home.
func TestDataComesBackUnderTheUnits(t *testing.T) {
	m := boot(t)
	m.sh("cd $(mktemp -d); cp -L ${BUSYBOX:-/usr/bin/busybox} busybox; tar -c . | podman import - localhost/ledger:1")
	m.user("module-manager add ledger")
	rows := m.sh(inspect("ledger-app", ".Mounts[0].Source")) + "/rows"
	m.sh("echo one >" + rows + "; chown 70:71 " + rows + "; chmod 600 " + rows)
	isBack := func() {
		m.Helper()
		m.equal("the rows", m.sh("cat "+rows+"; stat -c '%u:%g %a' "+rows), "one\n70:71 600")
		m.sh(inspect("ledger-app", `.State.Running and (.Config.Cmd[3] | contains("true"))`))
	}

	m.sh(`sed -i 's|/busybox true|/busybox rm /data/rows|' modules/ledger/topology.yaml`)
	m.write(upstream+"/modules/ledger/update.sh", "#!/bin/sh\nif [ -e ~/hang ]; then touch ~/hanging; sleep 600; fi\nsleep 2; exit 1\n")
	m.publish("modules")
	m.update(1)
	m.notice("rolled back to version 1 (config and data)")
	isBack()

	// The unit is killed while that release runs. The failure unit or the watcher brings the data back.
	m.user("touch ~/hang")
	m.sh("rm -f " + mailbox + "; systemctl start --no-block update-tappaas")
	m.await("test -e " + home + "/hanging && ! test -e " + rows)
	m.sh("systemctl kill --signal=KILL update-tappaas")
	m.await("grep -q interrupted " + mailbox + " && ! grep -q '\"attempt\"' " + config + "/.state/modules/ledger.json")
	m.settle()
	isBack()
	harness.Contains(t, m.user("module-manager history ledger"), "1 (current)")
	m.user("module-manager delete ledger --remove --yes")
}
