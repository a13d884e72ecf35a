package runlog

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A Problem is one reason why a run is not ok, told for someone who was asleep at the time.
type Problem struct {
	// Subject is the same whenever the same thing is wrong.
	Subject string
	What    string
	Now     string
	Next    string
}

// Problems lists what went wrong. A held release is not among them: it was reported when it failed.
func (r *Result) Problems() (list []Problem) {
	if r.Stage != "" {
		list = append(list, r.stopped())
	}
	for _, c := range r.Components {
		if c.Action == "failed" {
			list = append(list, Problem{
				c.Name, fmt.Sprintf("The control plane is stale: %s: %s", c.Name, c.Reason),
				"Its previous binary, if it had one, is still in use.", "update-tappaas refresh",
			})
		}
	}
	if r.Outage != nil {
		list = append(list, Problem{
			"shared endpoints", "The sweep halted: " + r.Outage.Evidence,
			fmt.Sprintf("Not attempted, and so unchanged: %s.", cmp.Or(strings.Join(r.Outage.NotAttempted, ", "), "none")),
			"site-manager update   # once it answers again",
		})
	}
	for _, m := range r.Modules {
		if m.IsFailure() {
			list = append(list, Problem{m.Module, m.Module + ": " + m.Reason, m.Now(), "module-manager update " + m.Module + m.forceHint()})
		}
	}
	if r.Reboot == "failed" {
		list = append(list, Problem{"reboot pass", "The reboot pass failed.", "A node may still run its old kernel.", "site-manager update"})
	}
	return list
}

// Persists reports whether an earlier problem is not mended, though it does not fail this run:
// its subject is held or skipped, or the tests that it names have become the baseline.
func (r *Result) Persists(subject, what string) bool {
	for _, m := range r.Modules {
		if m.Module == subject {
			return m.Action != Updated || slices.ContainsFunc(m.Failing, func(test string) bool { return strings.Contains(what, fmt.Sprintf("%.300s", test)) })
		}
	}
	return subject == "stage "+string(Rebuild) && r.Rebuild != nil && r.Rebuild.Action == RebuildHeld
}

// NotRestored is in the note of a run whose failed migration could not be undone.
const NotRestored = "the config could NOT be restored"

func (r *Result) stopped() Problem {
	p := Problem{
		Subject: "stage " + string(r.Stage), What: fmt.Sprintf("The run stopped at stage %s: %s", r.Stage, r.Note),
		Now: "No module was touched.", Next: "site-manager update",
	}
	switch {
	case r.Result == "interrupted":
		p.What = fmt.Sprintf("The run of %s was interrupted at stage %s: %s", r.StartTime, r.Stage, r.Note)
		p.Now = "The next run finishes what it left."
	case strings.Contains(r.Note, NotRestored):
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

func (m ModuleResult) forceHint() string {
	if m.NowHeld {
		return " --force"
	}
	return ""
}

// Now says what runs after an update that did not succeed.
func (m ModuleResult) Now() string {
	version := "its previous config"
	if m.Version != "" {
		version = "version " + m.Version
	}
	var text string
	switch {
	case m.Action == RolledBack && m.Broken:
		text = fmt.Sprintf("It was rolled back to %s, but it is NOT working.", version)
	case m.Action == RolledBack && len(m.Restored) > 0:
		text = fmt.Sprintf("It was rolled back to %s (config and snapshot of %s), and passes its tests as before.", version, strings.Join(m.Restored, ", "))
	case m.Action == RolledBack:
		text = fmt.Sprintf("It was rolled back to %s (config only: it has no snapshot), and passes its tests as before.", version)
	case m.Broken && m.Fatal:
		text = "It was not touched, and by its tests it is NOT working."
	case m.Broken:
		text = fmt.Sprintf("It runs %s, and by its tests it is NOT working as it should.", version)
	default:
		text = "It was not touched."
	}
	if m.NowHeld {
		text += " This release is now held: it is not tried or reported again until it changes."
	}
	return text
}

// Detail is the rest of a module's line in a table.
func (m ModuleResult) Detail() string {
	switch {
	case m.Action == Updated && m.Previous != m.Version:
		return fmt.Sprintf("%s -> %s", cmp.Or(m.Previous, "?"), m.Version)
	case m.Action == Updated:
		return m.Version
	}
	return m.Reason
}

// Text prints the outcome of one module.
func (m ModuleResult) Text(w io.Writer) {
	fmt.Fprintln(w, strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", m.Module, m.Action, m.Detail()), ": "))
	if m.IsFailure() {
		fmt.Fprintln(w, m.Now())
	}
	if m.Log != "" {
		fmt.Fprintln(w, "Log:", m.Log)
	}
	printMarked(w, m.Deferred, m.TestWarnings)
}

func printMarked(w io.Writer, deferred, warnings []string) {
	for _, line := range deferred {
		fmt.Fprintln(w, "DEFERRED:", line)
	}
	for _, line := range warnings {
		fmt.Fprintln(w, "TEST-WARN:", line)
	}
}

// Totals counts the modules in words.
func (r *Result) Totals() string {
	text := fmt.Sprintf("%d of %d modules updated", r.Succeeded, r.Total)
	for i, n := range []int{r.Failed, r.NotAttempted, r.Held, r.Skipped} {
		if n > 0 {
			text += fmt.Sprintf(", %d %s", n, []string{"failed", "not attempted", "held", "skipped"}[i])
		}
	}
	return text
}

// Verdict is the run in one line.
func (r *Result) Verdict() string {
	switch {
	case r.Result == "interrupted":
		return fmt.Sprintf("FAILED: interrupted at stage %s", r.Stage)
	case r.Stage != "":
		return fmt.Sprintf("FAILED: stopped at stage %s", r.Stage)
	case r.OK:
		return fmt.Sprintf("ok: %s; control plane %s", r.Totals(), r.ControlPlane)
	}
	return fmt.Sprintf("FAILED: %s; control plane %s", r.Totals(), r.ControlPlane)
}

// Text prints the run.
func (r *Result) Text(w io.Writer) {
	if r.Rebuild != nil && r.Rebuild.Commit != "" && r.Stage != Rebuild {
		r.Rebuild.Text(w)
	}
	for _, m := range r.Modules {
		fmt.Fprintf(w, "%s\t%s\t%s\n", m.Module, m.Action, strings.Join(strings.Fields(m.Detail()), " "))
	}
	printMarked(w, r.DeferredChanges, r.TestWarnings)
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	if earlier := r.InterruptedRun; earlier != nil {
		fmt.Fprintf(w, "The run of %s was interrupted at stage %s; this run took over.\n", earlier.StartTime, earlier.Stage)
	}
	r.WriteProblems(w)
	fmt.Fprintln(w, "Update", r.Verdict())
}

// WriteProblems prints what failed, what runs now and the next command, for each problem.
func (r *Result) WriteProblems(w io.Writer) {
	logs := map[string]string{}
	for _, m := range r.Modules {
		logs[m.Module] = m.Log
	}
	problems := r.Problems()
	for _, p := range problems {
		fmt.Fprintf(w, "\n%s\n  Now:  %s\n  Next: %s\n", p.What, p.Now, p.Next)
		if log := logs[p.Subject]; log != "" {
			fmt.Fprintf(w, "  Log:  %s\n", log)
		}
	}
	if len(problems) > 0 {
		fmt.Fprintln(w)
	}
}

func (r RepositoryResult) String() string {
	switch r.Action {
	case "pulled":
		return fmt.Sprintf("%s: pulled %.7s..%.7s", r.Name, r.From, r.To)
	case "current":
		return fmt.Sprintf("%s: current at %.7s", r.Name, r.To)
	case "held":
		return r.Name + ": " + r.Reason
	}
	return fmt.Sprintf("%s: %s: %s", r.Name, r.Action, r.Reason)
}
