package deep

import (
	"strings"
	"testing"
	"time"

	"mothership/internal/component"
	"mothership/tests/harness"
)

func (m machine) startedAt(container string) time.Time {
	m.Helper()
	at, err := time.Parse(time.RFC3339Nano, m.sh(inspect(container, ".State.StartedAt")))
	if err != nil {
		m.Fatal(err)
	}
	return at
}

// inspect is a script that prints what a jq filter finds in a container. Podman's own command is slow to start.
func inspect(container, filter string) string {
	return "curl -s --unix-socket /run/podman/podman.sock http://podman/v4.0.0/libpod/containers/" + container + "/json | jq -er '" + filter + "'"
}

func TestWatcher(t *testing.T) {
	m := boot(t)
	m.sh("mkdir image; cp -L ${BUSYBOX:-/usr/bin/busybox} image/busybox; tar -C image -c . | podman import - localhost/deep:1")
	m.user("module-manager add stack")

	// What the update starts is Podman's, and outlives the unit.
	m.sh("sed -i s/100001/100002/ modules/stack/topology.yaml")
	m.publish("modules")
	m.update(0)
	m.sh(inspect("stack-web", `.State.Running and .Config.Cmd[2] == "100002"`))
	cgroups := m.sh("for pid in $(" + inspect("stack-web", ".State.Pid, .State.ConmonPid") + "); do cat /proc/$pid/cgroup; done")
	m.equal("units that own the container in "+cgroups, strings.Count(cgroups, "tappaas")+strings.Count(cgroups, "watch"), 0)

	pid := m.sh(inspect("stack-web", ".State.Pid"))
	m.sh("kill -KILL " + pid)
	m.await(inspect("stack-web", ".State.Running and .State.Pid != "+pid))

	pid = m.sh(inspect("stack-web", ".State.Pid"))
	m.diagnose("sockets", component.Passed)
	m.sh("systemctl stop podman-controller-watch")
	harness.Contains(t, m.diagnose("sockets", component.Failed), "systemctl start podman-controller-watch")
	m.equal("the container after the watcher's stop", m.sh(inspect("stack-web", ".State.Pid")), pid)
	m.sh("podman stop --all; systemctl start podman-controller-watch")
	m.await(inspect("stack-web", ".State.Running"))
	// The store answers two seconds after its start at the earliest.
	m.equal("web waited for the store", m.startedAt("stack-web").Sub(m.startedAt("stack-store")) > time.Second, true)

	m.sh("systemctl start addon-portal")
	m.await(`curl -s -H "Authorization: Bearer ` + m.user("addon-manager token") + `" http://127.0.0.1:8600/api/portal/operator | grep -q stack-web`)
	asPortal := []string{"setpriv", "--reuid=tappaas-portal", "--regid=tappaas-portal", "--init-groups"}
	m.equal("the portal's user reaches Podman", m.try(inspect("stack-web", ".Id"), asPortal...).Status == 0, false)
	m.equal("the watcher's restarts", m.sh("systemctl show --value -p NRestarts podman-controller-watch"), 0)
}
