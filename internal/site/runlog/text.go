package runlog

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"mothership/internal/site"
)

// Outcome is the module's action as people read it: an update that changed nothing is "no change".
func (m ModuleResult) Outcome() string {
	if m.isUnchanged() {
		return "no change"
	}
	return string(m.Action)
}

func (m ModuleResult) isUnchanged() bool { return m.Action == Updated && m.NoChange }

// Detail is the rest of a module's line in a table, after its Outcome.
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
	fmt.Fprintln(w, strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", m.Module, m.Outcome(), m.Detail()), ": "))
	if m.IsFailure() {
		fmt.Fprintln(w, m.Now())
	}
	for _, line := range m.lastLines() {
		fmt.Fprintln(w, " ", line)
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

// Totals counts the modules in words. Those without a change are counted apart from those that were updated.
func (r *Result) Totals() string {
	unchanged := 0
	for _, m := range r.Modules {
		if m.isUnchanged() {
			unchanged++
		}
	}
	text := fmt.Sprintf("%d of %d modules updated", r.Succeeded-unchanged, r.Total)
	if r.Total == 0 {
		text = "no module updated"
	}
	for i, n := range []int{unchanged, r.Failed, r.NotAttempted, r.Held, r.Skipped} {
		if n > 0 {
			text += fmt.Sprintf(", %d %s", n, []string{"with no change", "failed", "not attempted", "held", "skipped"}[i])
		}
	}
	return text
}

// Verdict is the run in one line.
func (r *Result) Verdict() string {
	switch {
	case r.Result == Interrupted:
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
		fmt.Fprintf(w, "%s\t%s\t%s\n", m.Module, m.Outcome(), strings.Join(strings.Fields(m.Detail()), " "))
	}
	printMarked(w, r.DeferredChanges, r.TestWarnings)
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	if earlier := r.InterruptedRun; earlier != nil {
		fmt.Fprintf(w, "The run of %s was interrupted at stage %s; this run took over.\n", ShowTime(earlier.StartTime), earlier.Stage)
	}
	r.WriteProblems(w)
	fmt.Fprintln(w, "Update", r.Verdict())
}

// WriteProblems prints each problem in full.
func (r *Result) WriteProblems(w io.Writer) {
	problems := r.Problems()
	for _, p := range problems {
		fmt.Fprintln(w)
		p.Write(w)
	}
	if len(problems) > 0 {
		fmt.Fprintln(w)
	}
}

func (r RepositoryResult) String() string {
	switch r.Action {
	case Pulled:
		return fmt.Sprintf("%s: pulled %.7s..%.7s", r.Name, r.From, r.To)
	case PullCurrent:
		return fmt.Sprintf("%s: current at %.7s", r.Name, r.To)
	case PullHeld:
		return r.Name + ": " + r.Reason
	}
	return fmt.Sprintf("%s: %s: %s", r.Name, r.Action, r.Reason)
}

// ShowTime adds the zone to a time of a result, which is stored in the host's zone.
func ShowTime(stored string) string {
	at, err := time.ParseInLocation(time.DateTime, stored, time.Local)
	if err != nil {
		return stored
	}
	return site.ShowTime(at)
}
