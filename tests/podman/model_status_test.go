package podman

// The moves and promises of the state-machine test that concern the status and the notices.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/site/problem"
	"mothership/internal/site/runlog"
	"mothership/tests/harness"
)

// A phase is how far the module canary is in one fault. It breaks by itself, and only a night's test can see that.
type phase int

const (
	sound phase = iota
	brokenUnseen
	brokenSeen
	mendedUnseen
)

// outlook is what the model knows of the site's health beyond its containers.
type outlook struct {
	canary phase
	// opened and closed count the canary's faults that nights have seen begin and end.
	opened, closed int
	mailDown       bool
	// delivered says that a night has ended while mail worked, and nothing has happened since.
	delivered bool
	// nightFailed says that the last whole night left shop's release out, and will try it again.
	nightFailed bool
	// unsure says that a kill or a command of the owner's has come since the last whole night.
	unsure bool
}

func (m *model) installCanary() {
	m.Deploy("canary", `"version": "1"`, map[string]string{"test.sh": `[ ! -e "$WORK/canary-broken" ] || { echo "✗ the canary is silent"; exit 1; }`})
	m.Run("module-manager", "update", "canary")
}

func (m *model) breakCanary(int) {
	m.Write("canary-broken", "")
	m.canary = brokenUnseen
}

func (m *model) mendCanary(int) {
	m.remove("canary-broken")
	m.canary = mendedUnseen
}

func (m *model) cutMail(int) {
	m.Write("mail-down", "")
	m.mailDown = true
}

func (m *model) restoreMail(int) {
	m.remove("mail-down")
	m.mailDown = false
}

// freezePodman lasts until the status shows it, and a watcher has told of it.
func (m *model) freezePodman(int) {
	told := func() int { return strings.Count(m.Read("mail"), "Podman does not answer") }
	before := told()
	m.Write(frozenFile, "")
	defer m.remove(frozenFile)
	if p := m.problemOf(problem.PodmanDown); p == nil || !p.IsFault() {
		m.T.Fatal("Podman is frozen, and the status does not say so")
	}
	if m.watcher != nil && !m.mailDown {
		harness.Eventually(m.T, "the watcher tells of the frozen Podman", func() bool { return told() > before })
	}
}

// noteNight follows a night that got to its end.
func (m *model) noteNight(shop runlog.ModuleResult) {
	switch m.canary {
	case brokenUnseen:
		m.canary, m.opened = brokenSeen, m.opened+1
	case mendedUnseen:
		m.canary, m.closed = sound, m.closed+1
	}
	m.delivered = !m.mailDown
	if shop.Action != runlog.Skipped {
		m.nightFailed, m.unsure = shop.Broken || shop.IsFailure() && !shop.NowHeld, false
	}
}

// okMeansHealthy can be exact only where the model knows what the last update did.
func (m *model) okMeansHealthy(now reality) error {
	state := m.state()
	unhealthy := !now.running && m.isAtRest() || m.canary == brokenSeen || !m.unsure && (m.nightFailed || m.canary == mendedUnseen)
	if state.OK && unhealthy || !state.OK && !unhealthy && !m.unsure {
		return fmt.Errorf("the model is unhealthy: %t (%+v), and the status has %+v", unhealthy, m.outlook, state.Problems)
	}
	return nil
}

// eachFaultIsToldOnce requires that the notices of a fault take turns: it opens, and it closes.
func (m *model) eachFaultIsToldOnce(reality) error {
	for _, fault := range []string{"canary: it fails its tests", "Podman does not answer"} {
		var turns []string
		for mail := range strings.SplitSeq(m.Read("mail"), "\nSubject: ") {
			mail, _, _ = strings.Cut(mail, "Still a problem:")
			if strings.Contains(mail, "\n- "+fault) {
				turns = append(turns, "closed")
			} else if strings.Contains(mail, "\n"+fault) {
				turns = append(turns, "opened")
			}
		}
		if len(slices.Compact(slices.Clone(turns))) != len(turns) || len(turns) > 0 && turns[0] != "opened" {
			return fmt.Errorf("the notices of %q are %v", fault, turns)
		}
		if strings.HasPrefix(fault, "canary") && m.delivered && len(turns) != m.opened+m.closed {
			return fmt.Errorf("the canary broke %d times and was mended %d times, and its notices are %v", m.opened, m.closed, turns)
		}
	}
	if m.delivered && m.waitingNotices() > 0 {
		return errors.New("mail works, and a notice still waits")
	}
	return nil
}
