package outbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/site/notice"
	"mothership/internal/site/problem"
)

// notices puts all that has opened in one notice, and all that has closed in another.
// A subject that has just got a new fault is not called recovered: the notice of that fault mentions the old one.
func (n news) notices(report Report, portal string) (notices []notice.Notice) {
	var recovered, replaced []entry
	for _, e := range n.closed {
		if slices.ContainsFunc(n.opened, func(p problem.Problem) bool { return p.IsFault() && p.Subject == e.Problem.Subject }) {
			replaced = append(replaced, e)
		} else {
			recovered = append(recovered, e)
		}
	}
	footer := "\nThe whole site: mothership status\n"
	if portal != "" {
		footer += "The portal: " + portal + "\n"
	}
	if len(recovered) > 0 {
		notices = append(notices, closing(recovered, report))
	}
	if len(n.opened) > 0 {
		notices = append(notices, opening(n.opened, replaced, report))
	}
	for i := range notices {
		notices[i].Body += footer
	}
	return notices
}

func opening(opened []problem.Problem, replaced []entry, report Report) notice.Notice {
	var body strings.Builder
	var faults, advice, modules []string
	body.WriteString(report.Intro)
	for _, p := range opened {
		body.WriteString("\n")
		p.Write(&body)
		title := cmp.Or(p.Title, p.Subject)
		if p.Source == problem.FromModules && report.RunFailed {
			modules = append(modules, p.Subject)
		} else if p.Source == problem.FromModules {
			title = p.Subject
		}
		if p.IsFault() || p.Continues != "" { // a hold follows a failure
			faults = append(faults, title)
		} else {
			advice = append(advice, title)
		}
	}
	if len(replaced) > 0 {
		body.WriteString("\nThis takes the place of:\n")
	}
	for _, e := range replaced {
		fmt.Fprintf(&body, "- %s\n", e.Told.What)
	}
	n := notice.Notice{Headline: headline(advice), About: headline(modules), Body: strings.TrimPrefix(body.String(), "\n")}
	if faults != nil {
		n.Headline, n.Urgent = headline(faults)+" FAILED", true
	}
	return n
}

func closing(closed []entry, report Report) notice.Notice {
	var body strings.Builder
	var titles, modules []string
	body.WriteString("No longer a problem:\n")
	ending := " closed"
	for _, e := range closed {
		titles = append(titles, strings.TrimSuffix(e.Told.Title, " sweep"))
		if e.Tracking.Source == problem.FromModules {
			modules = append(modules, e.Problem.Subject)
		}
		fmt.Fprintf(&body, "- %s\n", e.Told.What)
		if runs := report.Runs[e.Problem.Subject]; runs != "" {
			fmt.Fprintf(&body, "  Now:  %s\n", runs)
			ending = " recovered"
		} else if e.Tracking.Source == problem.FromModules && e.Problem.Kind != problem.PodmanDown && e.Problem.Kind != problem.ClusterDown {
			fmt.Fprintf(&body, "  Now:  %s is not among the site's modules.\n", e.Problem.Subject)
		} else if name := e.Tracking.Topology; name != "" && !report.Topologies[name] {
			fmt.Fprintf(&body, "  Now:  %s has been removed.\n", e.Problem.Subject)
		} else {
			ending = " recovered"
		}
	}
	heading := "\nStill a problem:\n"
	for _, p := range report.Problems {
		if p.IsFault() && !p.MayPass {
			fmt.Fprintf(&body, "%s- %s\n", heading, p.What)
			heading = ""
		}
	}
	return notice.Notice{Headline: headline(titles) + ending, About: headline(modules), Body: body.String()}
}

// headline names a few things, and counts the rest.
func headline(titles []string) string {
	const most = 3
	titles = slices.Compact(slices.Sorted(slices.Values(titles)))
	if len(titles) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(titles[:most], ", "), len(titles)-most)
	}
	return strings.Join(titles, ", ")
}
