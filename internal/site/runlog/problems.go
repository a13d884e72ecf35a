package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/site/problem"
)

// Title names the problems of a run in a notice's subject line. Mail filters of existing sites look for it.
const Title = "update sweep"

// Problems lists why the run is not ok. A held release is not among them, as long as what runs in its place works.
func (r *Result) Problems() []problem.Problem {
	list := r.OwnProblems()
	for _, m := range r.Modules {
		if m.IsFailure() || m.Action == Held && m.Broken {
			list = append(list, m.Problem())
		}
	}
	return list
}

// OwnProblems are those that belong to no module.
func (r *Result) OwnProblems() (list []problem.Problem) {
	if r.Stage != "" {
		list = append(list, r.stopped())
	}
	for _, c := range r.Components {
		if c.Action == BuildFailed {
			p := runFault(c.Name, problem.FromHostStages, fmt.Sprintf("The control plane is stale: %s: %s", c.Name, c.Reason))
			p.Now, p.First = "The previous binary of that component, if there is one, is still in use.", "Publish a commit that builds, or wait for one."
			list = append(list, p)
		}
	}
	if r.Outage != nil {
		p := runFault("shared-endpoints", problem.FromSweep, "The sweep halted: "+r.Outage.Evidence)
		p.Now = fmt.Sprintf("Not attempted, and so unchanged: %s.", cmp.Or(strings.Join(r.Outage.NotAttempted, ", "), "none"))
		p.First = "Get that endpoint to answer again."
		list = append(list, p)
	}
	if r.Reboot == RebootFailed {
		p := runFault("nodes", problem.FromSweep, "The reboot pass failed.")
		p.Now = "A node may still run its old kernel."
		list = append(list, p)
	}
	return list
}

func runFault(subject string, source problem.Source, what string) problem.Problem {
	return problem.Problem{
		Subject: subject, Kind: problem.RunFailed, Level: problem.Fault, What: what, Next: problem.Command("update"),
		Tracking: problem.Tracking{Source: source, Title: Title},
	}
}

// ErrNotRestored is in the error of a failed migration that could not be undone.
var ErrNotRestored = errors.New("the config could NOT be restored")

// Interrupted is the problem of a run that was killed.
func (i Interruption) Problem(note string) problem.Problem {
	p := runFault("update", problem.FromSweep, fmt.Sprintf("The run of %s was interrupted at stage %s: %s", ShowTime(i.StartTime), i.Stage, note))
	p.Now, p.Revision = "The next run finishes what it left.", string(Interrupted)
	return p
}

// volatile matches what may differ between two nights that fail for the same cause, such as a port, a time or a size.
var volatile = regexp.MustCompile(`[0-9]+`)

func (r *Result) addPullRemedy(p *problem.Problem) {
	for _, pull := range r.Repositories {
		if pull.Next != "" {
			p.First, p.Next = "Check that this is what you want.", pull.Next+" && "+p.Next
		}
	}
}

func (r *Result) stopped() problem.Problem {
	if r.Result == Interrupted {
		return Interruption{ID: r.ID, Stage: r.Stage, StartTime: r.StartTime}.Problem(r.Note)
	}
	p := runFault(string(r.Stage), problem.FromHostStages, fmt.Sprintf("The run stopped at stage %s: %s", r.Stage, r.Note))
	p.Now, p.First = "No module was touched.", "Correct what the message names."
	p.Revision = volatile.ReplaceAllString(r.Note, "0")
	switch {
	case r.Stage == Prepare:
		r.addPullRemedy(&p)
	case r.HalfMigrated:
		p.Now = "The config is half migrated, and no module was touched. The next run restores it, once the cause is gone."
	case r.Stage == Migrate:
		p.Now = "The config is as it was before that migration, and no module was touched."
	case r.Stage == Rebuild && r.Rebuild != nil:
		r.Rebuild.describe(&p)
	case r.Stage == Sweep:
		p.Now, p.Source = "Modules that are not listed as updated are unchanged.", problem.FromSweep
	}
	return p
}

// Problem describes an update that did not succeed.
func (m ModuleResult) Problem() problem.Problem {
	remedy := problem.RemedyFor(m.Fault)
	p := problem.Problem{
		Subject: m.Module, Kind: problem.UpdateFailed, Level: problem.Fault, What: m.Module + ": " + m.Reason, Now: m.Now(),
		First: remedy.First, Next: problem.Command("update", m.Module), Output: m.lastLines(), Log: m.Log,
		Tracking: problem.Tracking{Source: problem.FromModules, Title: Title},
	}
	switch {
	case problem.WaitsForConsent(m.Fault):
		p.First, p.Next = "Decide whether you trust the app with that. If you do:", problem.Allow(m.Module, m.Fault)
	case remedy.Option != "": // the consent is for the release in the checkout, so nothing is pulled
		p.Next = problem.Command("module", "update", m.Module, remedy.Option)
	case m.NowHeld || m.Action == Held:
		p.First = "Publish a fixed release, or wait for one. To try the same release again, add --force."
	case m.Interrupted:
	case m.Action == RolledBack && m.Release != "" && p.First == "":
		p.First = "Publish a fixed release, or wait for one. A release that is rolled back twice is held."
	case p.First == "":
		p.First = "Correct what the message names."
	}
	return p
}

func (m ModuleResult) lastLines() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(m.Output)) {
		lines = append(lines, problem.LastLines(name, m.Output[name])...)
	}
	return lines
}
