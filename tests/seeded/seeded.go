// Package seeded runs property tests that try the same cases every time, unless -rapid.seed names others.
package seeded

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Check is rapid.Check with a fixed seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
		_ = flag.Set("rapid.nofailfile", "true")
	}
	rapid.Check(t, property)
}

// Limit sets the number of cases, and the mean number of steps in each, for a property that is slow.
// -rapid.checks and -rapid.steps go first. It binds every property test of the package.
func Limit(checks, steps int) {
	limits := map[string]int{"rapid.checks": checks, "rapid.steps": steps}
	flag.Visit(func(given *flag.Flag) { delete(limits, given.Name) })
	for name, limit := range limits {
		_ = flag.Set(name, strconv.Itoa(limit))
	}
}
