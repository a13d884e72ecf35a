package problem

import (
	"strings"

	"mothership/internal/engine"
)

// NotAllowed is the reason of a fault whose Consent lists, with commas, the words of --allow that a release waits for.
const NotAllowed = "not-allowed"

// WaitsForConsent reports whether a fault, which may be nil, is of that kind.
func WaitsForConsent(fault *engine.Fault) bool { return fault != nil && fault.Reason == NotAllowed }

// Allow is the command that gives the consent, and installs the release.
func Allow(module string, fault *engine.Fault) string {
	return Command(append([]string{"set", module}, AllowOptions(strings.Split(fault.Consent, ","))...)...)
}

// AllowOptions puts --allow before each word.
func AllowOptions(words []string) (options []string) {
	for _, word := range words {
		options = append(options, "--allow", word)
	}
	return options
}
