package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/engine"
)

// A Problem is one reason why a run is not ok, told for someone who was asleep at the time.
type Problem struct {
	// Subject is the same whenever the same thing is wrong.
	Subject string
	What    string
	Now     string
	Next    string
	// Tests lists the tests that have begun to fail, if they are the problem.
	Tests []string
}

// Problems lists what went wrong. A held release is not among them, as long as what runs in its place works.
func (r *Result) Problems() (list []Problem) {
	if r.Stage != "" {
		list = append(list, r.stopped())
	}
	for _, c := range r.Components {
		if c.Action == BuildFailed {
			list = append(list, Problem{
				Subject: c.Name, What: fmt.Sprintf("The control plane is stale: %s: %s", c.Name, c.Reason),
				Now: "Its previous binary, if it had one, is still in use.", Next: "update-tappaas refresh",
			})
		}
	}
	if r.Outage != nil {
		list = append(list, Problem{
			Subject: "shared endpoints", What: "The sweep halted: " + r.Outage.Evidence,
			Now:  fmt.Sprintf("Not attempted, and so unchanged: %s.", cmp.Or(strings.Join(r.Outage.NotAttempted, ", "), "none")),
			Next: "site-manager update   # once it answers again",
		})
	}
	for _, m := range r.Modules {
		if m.IsFailure() || m.Action == Held && m.Broken {
			list = append(list, Problem{
				Subject: m.Module, What: m.Module + ": " + m.Reason, Tests: m.NewlyFailing,
				Now: m.Now(), Next: m.next(),
			})
		}
	}
	if r.Reboot == RebootFailed {
		list = append(list, Problem{
			Subject: "reboot pass", What: "The reboot pass failed.", Now: "A node may still run its old kernel.", Next: "site-manager update",
		})
	}
	return list
}

// Persists reports whether an earlier problem is not mended, though it does not fail this run:
// its subject is held or skipped, or the tests that it names have become the baseline.
// Nil tests are not on record, and may be any test that fails.
func (r *Result) Persists(subject string, tests []string) bool {
	for _, m := range r.Modules {
		if m.Module == subject {
			return m.Action != Updated || slices.ContainsFunc(m.Failing, func(test string) bool { return tests == nil || slices.Contains(tests, test) })
		}
	}
	return subject == "stage "+string(Rebuild) && r.Rebuild != nil && r.Rebuild.Action == RebuildHeld
}

// ErrNotRestored is in the error of a failed migration that could not be undone.
var ErrNotRestored = errors.New("the config could NOT be restored")

func (r *Result) stopped() Problem {
	p := Problem{
		Subject: "stage " + string(r.Stage), What: fmt.Sprintf("The run stopped at stage %s: %s", r.Stage, r.Note),
		Now: "No module was touched.", Next: "site-manager update",
	}
	switch {
	case r.Result == Interrupted:
		p.What = fmt.Sprintf("The run of %s was interrupted at stage %s: %s", r.StartTime, r.Stage, r.Note)
		p.Now = "The next run finishes what it left."
	case r.HalfMigrated:
		p.Now = "The config is half migrated, and no module was touched. The next run restores it, once the cause is gone."
	case r.Stage == Migrate:
		p.Now, p.Next = "The config is as it was before that migration, and no module was touched.", "update-tappaas migrate"
	case r.Stage == Rebuild && r.Rebuild != nil:
		p.Now, p.Next = r.Rebuild.now()
	case r.Stage == Sweep:
		p.Now = "Modules that are not listed as updated are unchanged."
	}
	return p
}

var remedy = regexp.MustCompile(`'(module-manager [^']+)'`)

// next is the command to run. Where no retry can help, it is the first that the refusal offers.
func (m ModuleResult) next() string {
	offered := remedy.FindStringSubmatch(m.Reason)
	switch {
	case m.NowHeld || m.Action == Held:
		return "module-manager update " + m.Module + " --force"
	case offered != nil && m.Fault != nil && m.Fault.Class == engine.Permanent:
		return offered[1]
	}
	return "module-manager update " + m.Module
}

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
		return "It was not touched, and by its tests it is NOT working."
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
