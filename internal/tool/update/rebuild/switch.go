package rebuild

import (
	"regexp"
	"slices"
	"strings"
)

// switch-to-configuration has one exit status for all of these, and tells them apart only in its output.
var (
	failedUnitsLine = regexp.MustCompile(`(?m)the following units failed: (.*)$`)
	// A job can fail without a failed unit, as when a disk to mount does not appear.
	failedJobLine = regexp.MustCompile(`(?m)^Failed to (start|stop|restart|reload) \S+\.[a-z]+(:|$)`)
	// The units of a user who is logged in are no part of the system. A logout during the switch is enough to fail them.
	failedUserLine = regexp.MustCompile(`user activation for \S+ failed`)
)

// Podman runs each health check as a unit, which fails if it meets its container in the middle of a restart.
var podmanProbe = regexp.MustCompile(`^[0-9a-f]{64}(-startup)?(-[0-9a-f]+)?\.(service|timer)$`)

// failedHarmlessly reports whether a switch went through, and nothing that failed in it says anything about the new system.
func failedHarmlessly(said string, failedBefore []string) bool {
	if strings.Contains(said, "Failed to run activate script") { // the status for failed units hides that one
		return false
	}
	match := failedUnitsLine.FindStringSubmatch(said)
	if match == nil {
		return failedUserLine.MatchString(said) && !failedJobLine.MatchString(said)
	}
	return !slices.ContainsFunc(strings.Fields(strings.ReplaceAll(match[1], ",", " ")), func(unit string) bool {
		return !podmanProbe.MatchString(unit) && !slices.Contains(failedBefore, unit)
	})
}
