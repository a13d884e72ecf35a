package plan

import (
	"fmt"
	"io"
	"strings"
)

var headings = map[AreaName]string{
	ControlPlane: "Control plane", Modules: "Modules", Containers: "Containers", Network: "Network", Guests: "Guests", People: "People",
}

// Text prints each area with its steps, then the totals.
func (p *Plan) Text(w io.Writer) {
	var steps, stopping, touching int
	var unknown []string
	for _, area := range p.Areas {
		area.text(w)
		if area.State == Unknown {
			unknown = append(unknown, strings.ToLower(headings[area.Name]))
		}
		for _, step := range area.Steps {
			steps++
			if step.Stops != No {
				stopping++
			}
			if step.TouchesData != No {
				touching++
			}
		}
	}
	fmt.Fprintln(w)
	if steps > 0 {
		fmt.Fprintf(w, "%s: %d may stop something, and %d may touch data. Nothing was changed.\n", count(steps, "step"), stopping, touching)
		fmt.Fprintln(w, "'mothership update' takes new commits and releases. 'mothership site reconcile --deep --apply' applies the config.")
	}
	if unknown != nil {
		fmt.Fprintf(w, "The plan is not complete. Unknown: %s.\n", strings.Join(unknown, ", "))
	} else if steps == 0 {
		fmt.Fprintln(w, "Nothing would change.")
	}
}

func (a *Area) text(w io.Writer) {
	verdicts := map[State]string{Absent: "absent", InSync: "no changes", Pending: count(len(a.Steps), "step"), Unknown: "UNKNOWN"}
	fmt.Fprintf(w, "%s: %s\n", headings[a.Name], verdicts[a.State])
	for _, step := range a.Steps {
		name := step.Name
		if step.Subject != "" && step.Subject != name {
			name = about(step.Subject, name)
		}
		fmt.Fprintf(w, "  %s\t%s\t%s%s\n", step.Action, name, oneLine(strings.Join(step.Reasons, "; ")), step.warning())
	}
	for _, text := range a.Errors {
		fmt.Fprintln(w, "  error:", oneLine(text))
	}
	for _, text := range a.Notes {
		fmt.Fprintln(w, "  note:", oneLine(text))
	}
}

var (
	stopWarnings = map[Risk]string{Yes: " [stops something]", Maybe: " [may stop something]"}
	dataWarnings = map[Risk]string{Yes: " [touches data]", Maybe: " [may touch data]"}
)

func (s Step) warning() string { return stopWarnings[s.Stops] + dataWarnings[s.TouchesData] }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
