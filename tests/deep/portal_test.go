package deep

import (
	"testing"

	"mothership/tests/harness"
)

func TestPortal(t *testing.T) {
	m := boot(t)
	m.sh("systemctl start addon-portal")
	m.update(0)
	token := m.user("addon-manager token")
	ask := func(path, options string) string {
		t.Helper()
		return m.sh("curl -sS --fail-with-body -H 'Authorization: Bearer " + token + "' http://127.0.0.1:8600/api/portal" + path + " " + options)
	}
	harness.Contains(t, ask("/site", ""), m.sh("jq -r .id "+config+"/last-update-result.json"))

	// The portal and the site's user share the registry, also after the update has repaired ownership.
	ask("/spaces", `--json '{"key": "first", "title": "First"}'`)
	m.sh("update-tappaas repair-ownership")
	harness.Contains(t, m.user("addon-manager component update; addon-manager list; grep -rh First "+config+"/addons"), "First")
	ask("/spaces", `--json '{"key": "second", "title": "Second"}'`)

	inside := "nsenter --mount --target $(systemctl show --value -p MainPID addon-portal) "
	m.equal("the state that it sees", m.sh(inside+"ls -m "+config+"/.state"), "history, portal")
	m.equal("the home that it sees", m.sh(inside+"ls -A "+home), "config")
	harness.Contains(t, m.try(inside+"touch "+config+"/site.json").Stderr, "Read-only")
	m.sh("systemctl stop addon-portal")

	// The same unit, with the default home.
	m.sh(`mkdir -p /home/tappaas; mount --bind ~tappaas /home/tappaas
		systemctl cat addon-portal | sed 's|` + home + `|/home/tappaas|g' >/run/systemd/system/addon-portal-at-home.service
		systemctl start addon-portal-at-home`)
	defer m.sh("systemctl stop addon-portal-at-home; umount /home/tappaas")
	ask("/spaces", `--json '{"key": "third", "title": "Third"}'`)
}
