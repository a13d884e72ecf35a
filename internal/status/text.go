package status

import (
	"fmt"
	"io"
	"slices"

	"mothership/internal/cli/table"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
)

// The text keeps to about one screen. --json has everything.
const (
	shownModules  = 20
	shownProblems = 8
)

// Verdict is "ok", or the number of faults.
func (s Status) Verdict() string {
	faults := 0
	for _, p := range s.Problems {
		if p.IsFault() {
			faults++
		}
	}
	switch faults {
	case 0:
		return "ok"
	case 1:
		return "NEEDS A LOOK, 1 fault"
	}
	return fmt.Sprintf("NEEDS A LOOK, %d faults", faults)
}

// Text prints the site, its modules and its problems.
func (s Status) Text(w io.Writer) {
	table.Row(w, "Site", fmt.Sprintf("%s: %s (modules: %d, containers: %d)", s.Site, s.Verdict(), len(s.Modules), s.Containers))
	s.writeRuns(w)
	if s.Kept != (history.Usage{}) {
		table.Row(w, "Kept", s.Kept.String())
	}
	if s.Waiting > 0 {
		table.Row(w, "Notices", fmt.Sprintf("%d not delivered yet; see 'update-tappaas notify'", s.Waiting))
	}
	s.writeModules(w)
	for _, p := range s.Problems[:min(len(s.Problems), shownProblems)] {
		if p.IsFault() {
			fmt.Fprint(w, "\nFAULT: ")
		} else {
			fmt.Fprint(w, "\nAdvice: ")
			p = problem.Problem{What: p.What, Now: p.Now, First: p.First, Next: p.Next, Acked: p.Acked}
		}
		p.Write(w)
	}
	if more := len(s.Problems) - shownProblems; more > 0 {
		fmt.Fprintf(w, "\nThere are %d more problems; --json lists all.\n", more)
	}
}

func (s Status) writeRuns(w io.Writer) {
	last, next := "never", "none is scheduled"
	if run := s.Runs.Last; run != nil {
		last = run.ShownStart() + ", " + run.Verdict()
	}
	if s.Runs.Next != nil {
		next = site.ShowTime(*s.Runs.Next)
		if !s.Timer {
			next += " by the schedule, but no timer runs; see 'mothership doctor'"
		}
	}
	table.Row(w, "Last run", last)
	if s.Running != nil {
		table.Row(w, "Running", fmt.Sprintf("since %s, at stage %s", runlog.ShowTime(s.Running.StartTime), s.Running.Stage))
	}
	table.Row(w, "Next run", next)
}

// writeModules leaves out the modules that are well, if there are many.
func (s Status) writeModules(w io.Writer) {
	shown := s.Modules
	if len(shown) > shownModules {
		shown = slices.DeleteFunc(slices.Clone(shown), func(m Module) bool { return m.State == Running || m.State == Installed })
		shown = shown[:min(len(shown), shownModules)]
	}
	if len(shown) > 0 {
		fmt.Fprintln(w)
		table.Row(w, "MODULE", "VERSION", "GENERATION", "STATE", "BACKUP", "PROVEN")
	}
	for _, m := range shown {
		generation := ""
		if m.Generation > 0 {
			generation = fmt.Sprint(m.Generation)
		}
		table.Row(w, m.Name, m.Version, generation, string(m.State), showDay(m.Backup), showDay(m.Proven))
	}
	if more := len(s.Modules) - len(shown); more > 0 {
		fmt.Fprintf(w, "%d modules are not shown; --json lists all.\n", more)
	}
}
