package storeapp

import (
	"fmt"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/topology"
)

// The words of --allow. One that ends in a colon is followed by a name.
const (
	privileged  = "privileged"
	hostNetwork = "host-network"
	unconfined  = "unconfined"
	capability  = "capability:"
	device      = "device:"
	hostPath    = "path:"
	hostPort    = "port:"
)

var words = []string{
	conversion.AllowSocket, privileged, hostNetwork, topology.AllowOtherApps, unconfined,
	capability + "NAME", device + "PATH", hostPath + "PATH", hostPort + "NUMBER/tcp",
}

// CheckWord refuses a word of --allow that no app could ask for.
func CheckWord(word string) error {
	kind, name, _ := strings.Cut(word, ":")
	if slices.Contains(words, word) || name != "" && slices.Contains([]string{capability, device, hostPath, hostPort}, kind+":") {
		return nil
	}
	return fmt.Errorf("there is no %q; there are %s", word, strings.Join(words, ", "))
}

// Unallowed returns the asks that the module's config does not allow. Whoever may write to a path may read it too.
func Unallowed(m module.Module, asks []Ask) []Ask {
	allowed := m.Fields.Strings(module.AllowField)
	return slices.DeleteFunc(slices.Clone(asks), func(ask Ask) bool {
		return slices.Contains(allowed, ask.Word) || slices.Contains(allowed, strings.TrimSuffix(ask.Word, readOnlySuffix))
	})
}

// Words lists what --allow takes for some asks.
func Words(asks []Ask) (words []string) {
	for _, ask := range asks {
		words = append(words, ask.Word)
	}
	return words
}

// Sentence says what an app wants to do.
func Sentence(asks []Ask) string {
	var parts []string
	for _, ask := range asks {
		parts = append(parts, ask.What)
	}
	return "wants to " + strings.Join(parts, "; and to ")
}

// RequireConsent refuses a graph that asks for more of the host than the module's config allows.
func RequireConsent(root site.Root, s site.Site, m module.Module, g engine.Graph) error {
	asks, err := Asks(root, s, m, g)
	asks = Unallowed(m, asks)
	if err != nil || len(asks) == 0 {
		return err
	}
	fault := &engine.Fault{Class: engine.Permanent, Reason: problem.NotAllowed, Consent: strings.Join(Words(asks), ",")}
	fault.Err = fmt.Errorf("its release waits for your consent: it %s. To agree, run: %s", Sentence(asks), problem.Allow(m.Name, fault))
	return fault
}
