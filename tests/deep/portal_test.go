package deep

import (
	"strings"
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

	// The executor works in its own unit, for a request that the portal's user has passed on.
	m.sh("systemctl start portal-executor")
	for _, request := range []string{`{"verb": "pin", "days": 1}`, `{"verb": "unpin"}`, `{"verb": "update"}`} {
		ask("/actions", "--json '"+m.sh("curl -sS --fail-with-body -H 'Authorization: Bearer "+token+
			"' http://127.0.0.1:8600/api/portal/actions/plan --json '"+request+"' | jq -c '{ticket}'")+"'")
		m.await(`jq -se 'all(.state != "running")' ` + config + "/.state/actions/*.json")
	}
	m.equal("the actions", m.user(`portal-executor list --json | jq -r '[.[].state] | join(" ")'`), "done done done")
	_, code, _ := strings.Cut(m.user("mothership portal 2>/dev/null"), "#pair=")
	ask("/auth/pair", `--json '{"code": "`+code+`"}'`)
	m.user("mothership portal --revoke $(mothership portal --list --json | jq -r .[0].id)")
	m.equal("the devices", ask("/devices", ""), "[]")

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
