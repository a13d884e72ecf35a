package status

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"mothership/internal/engine/dag"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/site/runlog"
	"mothership/internal/site/settings"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// readers is how many files are read at a time.
const readers = 4

func (s *survey) readModules() []lifecycle.State {
	states := make([]lifecycle.State, len(s.modules))
	dag.Each(len(states), readers, func(i int) { states[i] = lifecycle.ReadState(s.env.Config, s.modules[i]) })
	return states
}

func (s *survey) checkModules(states []lifecycle.State) {
	failedInRun := s.failedInLastRun()
	unanswered := map[topology.Runtime][]string{}
	for i, m := range s.modules {
		state := states[i]
		for _, path := range slices.Sorted(maps.Keys(state.Unreadable)) {
			s.unreadableRecord(m.Name, path, state.Unreadable[path])
		}
		if result, found := failedInRun[m.Name]; found && len(state.Unreadable) == 0 && s.isNewest(m, state) {
			state.Failed, state.At = &result, s.Runs.Last.Started()
		}
		if (state.Attempt || state.Installing) && module.IsBusy(s.env.Config, m.Name) {
			s.busy[m.Name] = true
		}
		if f := state.Failed; f != nil && f.Fault != nil && f.Fault.Reason == "socket" && f.Action != runlog.RolledBack && !s.isLeftOut(m) {
			on := history.RuntimeOf(s.env.Config, m)
			unanswered[on], state.Failed = append(unanswered[on], m.Name), nil
		}
		s.checkPin(m)
		if !s.busy[m.Name] {
			s.checkModule(m, state)
		}
		s.Modules = append(s.Modules, Module{Name: m.Name, Version: cmp.Or(state.Version, m.Version()), Generation: state.Generation, State: s.stateOf(m, state)})
	}
	for on, names := range unanswered {
		down := podmanDown
		if on == topology.Kubernetes {
			down = clusterDown
		}
		p := down(on.Title() + " did not answer, so these modules were not updated: " + strings.Join(names, ", "))
		p.Now, p.Next, p.Source = on.Title()+" answers again. No data was touched.", problem.Command("update"), problem.FromModules
		s.add(p)
	}
}

// failedInLastRun is for what left no outcome: a run of the last release, or an update that never got to the module.
func (s *survey) failedInLastRun() map[string]runlog.ModuleResult {
	failed := map[string]runlog.ModuleResult{}
	if last := s.Runs.Last; last != nil {
		for _, m := range last.Modules {
			if m.IsFailure() || m.Action == runlog.Held && m.Broken {
				failed[m.Module] = m
			}
		}
	}
	return failed
}

// isNewest reports whether the last run is the latest that is known of a module.
func (s *survey) isNewest(m module.Module, state lifecycle.State) bool {
	modified := func(name string) time.Time {
		info, err := os.Stat(s.env.Config.Path(name))
		if err != nil {
			return time.Time{}
		}
		return info.ModTime()
	}
	return state.At.Before(s.Runs.Last.Started()) && (s.Ended != nil || !modified(module.File(m.Name)).After(modified(site.ResultFile)))
}

func (s *survey) stateOf(m module.Module, state lifecycle.State) State {
	seen := s.runtime[m.Name]
	switch {
	case seen == Stopped && !s.hasUnseenContainers(m): // the stop itself may have failed
		return seen
	case seen == Stopped:
		return Unknown
	case s.busy[m.Name]:
		return Updating
	case seen == "" && m.Requires(topology.Service), s.unseen[problem.FromGuests] && m.HasGuest():
		return Unknown
	case state.Tests != nil && !state.Tests.Inherited, state.Failed != nil && state.Failed.Broken, state.Installing:
		return Failing
	}
	return cmp.Or(seen, Installed)
}

func (s *survey) hasUnseenContainers(m module.Module) bool {
	if !s.unseen[problem.FromContainers] && !s.unseen[problem.FromCluster] {
		return false
	}
	return m.Requires(topology.Service) && s.unseen[sourceOn(history.RuntimeOf(s.env.Config, m))]
}

func (m Module) sentence() string {
	if m.Version == "" {
		return fmt.Sprintf("%s is %s.", m.Name, m.State)
	}
	return fmt.Sprintf("%s is %s, at version %s.", m.Name, m.State, m.Version)
}

func (s *survey) checkPin(m module.Module) {
	if pin := s.pins.Modules[m.Name]; pin != nil {
		s.add(problem.Problem{
			Subject: m.Name, Kind: problem.Pinned, Level: problem.Advice, Since: pin.At, What: fmt.Sprintf("%s is %s.", m.Name, pin),
			Now: "It is not updated.", Next: problem.Command("unpin", m.Name),
		})
	}
}

func (s *survey) checkModule(m module.Module, state lifecycle.State) {
	fault := func(kind problem.Kind, what string) problem.Problem {
		return problem.Problem{
			Subject: m.Name, Kind: kind, Level: problem.Fault, What: m.Name + ": " + what, Next: problem.Command("update", m.Name),
			Tracking: problem.Tracking{Source: problem.FromModules},
		}
	}
	s.checkUpdate(m, state, fault)
	if state.Installing {
		p := fault(problem.NotInstalled, "it is not fully installed.")
		p.First, p.MayPass = fmt.Sprintf("To give it up, run 'mothership module delete %s --remove'. To finish it:", m.Name), true
		s.add(p)
	}
	allSeen := !s.unseen[problem.FromContainers] && !s.unseen[problem.FromCluster] && len(s.lost) == 0
	unrecorded := m.Requires(topology.Service) && s.runtime[m.Name] == "" && allSeen
	if unrecorded && state.Generation > 0 && !state.Edited && !state.Attempt && !module.IsBusy(s.env.Config, m.Name) {
		p := fault(problem.ContainersDown, "none of its containers is on record.")
		p.Now, p.First, p.MayPass = "Nothing starts or heals it.", "If "+s.env.Config.State()+" was lost, put it back from a backup.", true
		s.add(p)
	}
	if state.Tests != nil && (state.Failed == nil || !state.Failed.Broken) {
		p := failingTests(fault(problem.TestsFail, "it fails its tests: "), m, state.Tests)
		if s.runtime[m.Name] == Stopped {
			p = dormant(p)
		}
		s.add(p)
	}
	for _, service := range slices.Sorted(maps.Keys(state.Missing)) {
		p := fault(problem.SystemMissing, fmt.Sprintf("it needs %s, and %s.", service, state.Missing[service]))
		p.Now = "It runs without that service."
		p.First = fmt.Sprintf("Set that system up in %s, or take the service out of the module's dependsOn.", settings.Path())
		s.add(p)
	}
	if state.Edited && !state.Attempt {
		p := fault(problem.Drift, "its config was changed, and is not applied yet.")
		p.Level, p.Now, p.Next = problem.Advice, "The next update applies it.", problem.Command("module", "reconcile", m.Name, "--apply")
		s.add(p)
	}
}

func failingTests(p problem.Problem, m module.Module, tests *lifecycle.FailingTests) problem.Problem {
	p.What += fmt.Sprintf("%.400s", strings.Join(tests.Failures, "; "))
	p.Now = fmt.Sprintf("It runs %s, and is NOT working as it should. No data was rolled back.", versionOf(m))
	p.First, p.Next = "Find out why the test fails, and fix that. If the release is at fault, update or roll back.",
		problem.Command("module", "test", m.Name, "--runtime-only")
	p.Output, p.Log, p.Title = tests.Output, tests.Log, runlog.Title
	if tests.Inherited {
		p.Level, p.Now = problem.Advice, "These tests already failed when this release first tested the module."
	}
	return p
}

func versionOf(m module.Module) string {
	if m.Version() == "" {
		return "its config"
	}
	return "version " + m.Version()
}

// checkUpdate makes one problem of a failed update, and of the hold or the pin that follows it.
func (s *survey) checkUpdate(m module.Module, state lifecycle.State, fault func(problem.Kind, string) problem.Problem) {
	p := fault(problem.UpdateFailed, "its update was interrupted, and is not recovered yet.")
	p.Now, p.Title, p.MayPass = "It may be between two releases. Its snapshot is kept.", runlog.Title, true
	if state.Failed != nil {
		p = state.Failed.Problem()
		p.Since, p.Revision = state.At, state.Release
	}
	broken := state.Failed != nil && state.Failed.Broken
	switch {
	case state.Attempt:
		p.Next = problem.Command("update", m.Name)
	case broken && s.runtime[m.Name] != Stopped:
		p.Revision += " broken"
	case state.Held != "":
		p = held(m, state)
	case state.Failed == nil:
		return
	case s.isLeftOut(m):
		p = dormant(p)
	}
	if s.runtime[m.Name] == Failing && state.Failed != nil && problem.RemedyFor(state.Failed.Fault).Option != "" && state.Failed.Fault.Consent == "" {
		return // the containers' problem has the same cause and the same remedy
	}
	s.add(p)
}

// isLeftOut reports whether the owner keeps updates away from a module.
func (s *survey) isLeftOut(m module.Module) bool {
	return s.pins.Of(m.Name) != nil || s.runtime[m.Name] == Stopped
}

func held(m module.Module, state lifecycle.State) problem.Problem {
	p := problem.Problem{
		Subject: m.Name, Kind: problem.Held, Level: problem.Advice, Since: state.At, What: fmt.Sprintf("%s: its new release is held: %s", m.Name, state.Held),
		Now: fmt.Sprintf("It runs %s.", versionOf(m)), Next: problem.Command("update", m.Name),
		First:    "Publish a fixed release, or wait for one. The night installs it by itself. To try the held release again, add --force.",
		Tracking: problem.Tracking{Source: problem.FromModules, Continues: problem.UpdateFailed, Title: runlog.Title},
	}
	if state.LeftByOwner {
		p.First, p.Next = "Wait for the next release. To install the held release after all:", p.Next+" --force"
	} else if f := state.Failed; f != nil && f.Action == runlog.RolledBack {
		// A release that is held at its first rollback has had no notice yet.
		p.Now, p.Log, p.Output, p.Revision, p.Announce = f.Now(), f.Log, f.Problem().Output, state.Release, true
	}
	return p
}
