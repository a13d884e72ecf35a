package runlog

import (
	"fmt"
	"strings"
)

// Now says what runs after an update that did not succeed, and what became of the data.
func (m ModuleResult) Now() string {
	text := strings.Join(append([]string{m.running()}, m.Data...), " ")
	if m.NowHeld {
		text += " This release is now held: it is not tried or reported again until it changes."
	}
	return text
}

func (m ModuleResult) running() string {
	version := "its previous config"
	if m.Action != RolledBack {
		version = "its config"
	}
	if m.Version != "" {
		version = "version " + m.Version
	}
	switch {
	case m.Action == RolledBack:
		return fmt.Sprintf("It was rolled back to %s (%s), %s.", version, m.restoredParts(), m.verdict())
	case m.Broken && m.Fatal:
		return "It was not touched. Its tests show that it is NOT working."
	case m.Broken || len(m.Failing) > 0:
		return fmt.Sprintf("It runs %s, and is NOT working as it should.", version)
	}
	return "It was not touched."
}

func (m ModuleResult) restoredParts() string {
	var parts []string
	if m.DataRestored {
		parts = append(parts, "data")
	}
	if len(m.Restored) > 0 {
		parts = append(parts, "snapshot of "+strings.Join(m.Restored, ", "))
	}
	switch {
	case parts != nil:
		return "config and " + strings.Join(parts, " and ")
	case m.Broken || len(m.Data) > 0:
		return "config only: no snapshot was restored"
	}
	return "config only: it has no snapshot"
}

func (m ModuleResult) verdict() string {
	switch {
	case m.Broken:
		return "but it is NOT working"
	case len(m.Failing) > 0:
		return "and fails the same tests as before"
	}
	return "and passes its tests as before"
}
