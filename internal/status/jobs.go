package status

import (
	"fmt"
	"strings"

	"mothership/internal/component/observe"
	"mothership/internal/site"
	"mothership/internal/site/problem"
)

// checkJobs makes one problem of the jobs of a topology whose last run has failed.
func (s *survey) checkJobs(subject string, list observe.WorkloadList) {
	p := problem.Problem{
		Subject: subject, Kind: problem.JobFailed, Level: problem.Fault,
		Now:      "What it changed before it failed stays as it is. A job with a schedule runs again at its next time.",
		First:    "Find the cause in its output, and mend it.",
		Tracking: problem.Tracking{Source: sourceOf(list[0]), Topology: list[0].Topology, Title: "job of " + subject},
	}
	var parts, commands, names []string
	for _, w := range list {
		if w.Job == nil || w.Job.Failure() == nil || w.State == observe.JobFailed { // that one keeps containers down, which is the problem
			continue
		}
		run := w.Job.Failure()
		parts = append(parts, fmt.Sprintf("its job %s failed at %s: %s", w.Name, site.ShowTime(run.Ended), run.Message))
		commands, names = append(commands, operation(w, "run")+" "+problem.Shell(w.Name)), append(names, w.Name)
		p.Since, p.Output = run.Ended, append(p.Output, problem.LastLines(w.Name, run.Output)...)
	}
	if len(parts) == 0 {
		return
	}
	p.What, p.Next, p.Revision = subject+": "+strings.Join(parts, "; "), strings.Join(commands, " && "), strings.Join(names, " ")
	if s.runtime[subject] == Stopped {
		p = dormant(p)
	}
	s.add(p)
}
