package deep

import (
	"strings"
	"testing"

	"mothership/internal/component"
	"mothership/tests/harness"
)

// schedule edits site.json as a tool does, by a rename, and waits until the timer's next run is the given one.
func (m machine) schedule(json, next string) {
	m.Helper()
	m.user("cd " + config + "; jq '.updateSchedule = " + json + "' site.json >.edited; mv .edited site.json")
	m.await(`[ "$(TZ=UTC systemctl show --value -p NextElapseUSecRealtime update-tappaas.timer | cut -c 1-20)" = '` + next + `' ]`)
	m.settle()
}

func TestTimer(t *testing.T) {
	m := boot(t)
	harness.Contains(t, firstBoot, "There is no site yet", "mothership init")
	lastStart := func() string {
		return m.sh("systemctl show --value -p InactiveExitTimestampMonotonic update-tappaas.service")
	}
	reloads := func() string {
		return m.sh("systemctl show --value -p UnitsLoadStartTimestampMonotonic -p UnitsLoadTimestampMonotonic")
	}
	before, lastResult := lastStart(), m.read(config+"/last-update-result.json")

	m.sh("date -us '2036-01-02 10:00'") // a Wednesday
	m.schedule(`{"frequency": "daily", "hour": 2}`, "Thu 2036-01-03 02:00")
	m.schedule(`{"frequency": "daily", "hour": 3}`, "Thu 2036-01-03 03:00")
	m.schedule(`["weekly", "Monday", 4]`, "Mon 2036-01-07 04:00")
	m.schedule(`{"frequency": "monthly", "weekday": "Tuesday", "hour": 5}`, "Tue 2036-02-05 05:00")
	m.equal("an edit started a run", lastStart()+m.read(config+"/last-update-result.json"), before+lastResult)

	loaded := reloads()
	m.sh("systemctl start update-tappaas-schedule")
	m.equal("an unchanged timer caused a reload", reloads(), loaded)

	// A machine that sleeps through the hour wakes up to a timer that is due.
	m.sh("date -us '2036-02-05 10:00'")
	m.await("journalctl -u update-tappaas -o cat | grep -q 'outside the hours'")
	m.settle()
	m.equal("a run outside the hours", m.read(config+"/last-update-result.json"), lastResult)

	m.sh("rm -f ~tappaas/swept; date -us '2036-03-04 04:59:59'")
	m.await("jq -e '.ok and (.start_time | startswith(\"2036-03-04 05:\"))' " + config + "/last-update-result.json")
	m.settle()
	harness.Contains(t, m.swept(), "as tappaas")

	m.diagnose("timer", component.Passed)
	const status = "tappaas-cicd status --json || true"
	harness.Contains(t, m.user(status), `"timer": true`)
	m.sh("systemctl stop update-tappaas.timer; date -us '2036-04-02 10:00'") // a day after the next run was due
	harness.Contains(t, m.user(status), `"timer": false`)
	_, remedy, _ := strings.Cut(m.diagnose("timer", component.Failed), "is not active: run 'sudo ")
	m.sh(strings.TrimSuffix(remedy, "'"))
	harness.Contains(t, m.diagnose("timer", component.Failed), "a scheduled run left no result")

	m.schedule(`{"frequency": "none"}`, "")
}
