package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"mothership/internal/component/observe"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site/problem"
	"mothership/internal/workload/topology"
)

type containerReading struct {
	list observe.WorkloadList
	err  error
}

func (s *survey) readContainers(ctx context.Context) (r containerReading) {
	if !topology.Podman.IsInUse(s.env.Config) {
		return r
	}
	limit := s.env.Settings.Podman.AnswerTimeout.Duration
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if s.Watcher != nil {
		r.list, r.err = s.Watcher.Workloads(ctx)
	} else {
		r.list, r.err = observe.WorkloadsOn(ctx, s.env, topology.Podman, "")
	}
	if r.err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		r.err = fmt.Errorf("no answer came within %s", limit)
	}
	return r
}

// podmanDown has the key that every problem of this cause shares.
func podmanDown(what string) problem.Problem {
	return problem.Problem{Subject: "podman", Kind: problem.PodmanDown, Level: problem.Fault, What: what, Tracking: problem.Tracking{Title: "Podman"}}
}

func (s *survey) checkContainers(r containerReading) {
	if r.err != nil {
		p := podmanDown("Podman does not answer: " + r.err.Error())
		p.Now, p.MayPass = "Containers that run go on running, and none is healed. No data was touched.", true
		p.First, p.Next = s.restartPodman()
		s.add(p)
		s.unseen[problem.FromContainers] = true
		return
	}
	s.checkTopologies(r.list)
	if len(r.list) > 0 && s.Watcher == nil && !files.IsLocked(s.env.Config.LockFile("watch")) {
		p := problem.Problem{
			Subject: "watcher", Kind: problem.UnitMissing, Level: problem.Advice, What: "The watcher does not run.",
			Now: "No container is healed, or started after a reboot.", Next: "sudo systemctl enable --now podman-controller-watch",
			Tracking: problem.Tracking{Title: "the watcher does not run", Announce: HasSystemd()},
		}
		if !HasSystemd() {
			p.First, p.Next = "This machine has no systemd. Have its init keep this command running:", problem.Command("podman", "watch")
		}
		s.add(p)
	}
}

func (s *survey) checkTopologies(list observe.WorkloadList) {
	s.Jobs = append(s.Jobs, list.Jobs()...)
	for len(list) > 0 {
		end := slices.IndexFunc(list, func(w observe.Workload) bool { return w.Topology != list[0].Topology })
		if end < 0 {
			end = len(list)
		}
		s.checkTopology(list[:end])
		list = list[end:]
	}
}

func sourceOf(w observe.Workload) problem.Source { return sourceOn(w.On()) }

func sourceOn(runtime topology.Runtime) problem.Source {
	if runtime == topology.Kubernetes {
		return problem.FromCluster
	}
	return problem.FromContainers
}

// restartPodman also ends a service that is frozen. Its unit leaves the containers running.
func (s *survey) restartPodman() (first, next string) {
	const units = " restart podman.socket podman.service"
	switch address := cmp.Or(os.Getenv("CONTAINER_HOST"), s.env.Settings.Podman.Socket); {
	case strings.HasPrefix(address, "ssh://") || strings.HasPrefix(address, "tcp://"):
		return "Podman is on another host. Check that it can be reached, and run 'systemctl" + units + "' there.", again
	case strings.Contains(address, "/run/user/"):
		return "", "systemctl --user" + units
	}
	return "", "sudo systemctl" + units
}

// checkTopology makes one problem of all that is down in a topology.
func (s *survey) checkTopology(list observe.WorkloadList) {
	t := list[0]
	subject := cmp.Or(t.Module, t.Topology)
	s.topologies[t.Topology] = true
	for _, w := range list {
		if w.Kind == topology.KindContainer && w.Job == nil {
			s.Containers++
		}
	}
	if s.isInTransit(t) {
		s.busy[subject] = true
		return
	}
	if t.Stopped != nil {
		s.stopped(subject, t.Stopped, operation(t, "start"))
	}
	s.checkJobs(subject, list)
	if s.runtime[subject] == Stopped && t.Kind != observe.KindRecord {
		if i := slices.IndexFunc(list, observe.Workload.Up); i >= 0 {
			s.notStopped(subject, list[i].Name, sourceOf(t), operation(t, "stop"))
		}
		return
	}
	s.runtime[t.Module] = Running
	down := slices.DeleteFunc(slices.Clone(list), func(w observe.Workload) bool { return w.AsDeclared() && w.Alarm == 0 })
	switch {
	case t.Kind == observe.KindRecord:
		s.add(s.lostRecord(t.Topology, t.Fault.Message, sourceOf(t)))
		return
	case t.Paused && !s.guarded[t.Topology]:
		s.add(problem.Problem{
			Subject: subject, Kind: problem.Paused, Level: problem.Advice, What: subject + " is paused: it is neither healed nor updated.",
			Next: problem.Command("container", "resume", t.Topology), Tracking: problem.Tracking{Source: sourceOf(t)},
		})
	}
	if len(down) > 0 && (s.busy[subject] || t.Module != "" && module.IsBusy(s.env.Config, t.Module)) {
		s.busy[subject] = true
	} else if len(down) > 0 {
		s.runtime[t.Module] = Failing
		s.add(s.containersDown(subject, down))
	}
}

// operation is an everyday verb for a module, or the same verb for a topology from a file.
func operation(w observe.Workload, verb string) string {
	if w.Module != "" {
		return problem.Command(verb, w.Module)
	}
	return problem.Command("container", verb, w.Topology)
}

// reapply is the command that applies what is declared, with an option.
func reapply(w observe.Workload, option string) string {
	if w.Module != "" {
		return problem.Command("module", "reconcile", w.Module, "--apply", option)
	}
	return problem.Command("container", "apply", cmp.Or(w.File, "FILE"), option)
}

func (s *survey) containersDown(subject string, down observe.WorkloadList) problem.Problem {
	// The cause comes first: a container that only waits for another says little.
	slices.SortStableFunc(down, func(a, b observe.Workload) int { return cmp.Compare(rank(b), rank(a)) })
	cause := down[0]
	p := problem.Problem{
		Subject: subject, Kind: problem.ContainersDown, Level: problem.Fault, Next: operation(cause, "restart"),
		Now:      "The watcher starts it again, with pauses of up to a minute. No data was touched.",
		Tracking: problem.Tracking{Source: sourceOf(cause), Topology: cause.Topology, Title: "topology " + cause.Topology},
	}
	var parts []string
	alarm := 0
	for _, w := range down {
		parts, p.Output = append(parts, describe(w)), append(p.Output, problem.LastLines(w.Name, w.Output)...)
		alarm = max(alarm, w.Alarm)
	}
	p.What = subject + ": " + strings.Join(slices.Compact(parts), "; ")
	p.MayPass = alarm == 0 || s.Watcher != nil && s.Watcher.Booting
	if alarm > 1 {
		p.Revision = fmt.Sprint("threshold ", alarm)
	}
	if cause.Fault != nil && !cause.Fault.Recovered {
		p.Since = cause.Fault.At
		remedy := problem.RemedyFor(&engine.Fault{Class: cause.Fault.Class, Reason: cause.Fault.Reason})
		p.First = remedy.First
		if cause.Fault.Class == engine.Permanent {
			p.Revision = cause.Fault.Reason
			p.Now, p.Next, p.MayPass = "It is not tried again by itself. No data was touched.", reapply(cause, remedy.Option), false
		} else if alarm > 0 && p.First == "" {
			p.First = "Find the cause in its output: " + operation(cause, "logs")
		}
	}
	if cause.On() == topology.Kubernetes {
		explainOnCluster(&p, cause)
	}
	if cause.Paused {
		p.Now = "It is paused, so nothing starts it again. No data was touched."
	}
	return p
}

func rank(w observe.Workload) int {
	switch {
	case w.Alarm > 0 && w.Fault.Class == engine.Permanent:
		return 3
	case w.Alarm > 0:
		return 2
	case w.State != observe.Blocked:
		return 1
	}
	return 0
}

func describe(w observe.Workload) string {
	f := w.Fault
	switch {
	case w.State == observe.Blocked && w.Alarm == 0:
		return w.Name + " waits for what it needs"
	case f == nil || f.Recovered:
		return fmt.Sprintf("%s does not run (%s)", w.Name, w.State)
	case f.Count > 1:
		return fmt.Sprintf("%s: %s: %s (%d failures in a row)", w.Name, f.Reason, f.Message, f.Count)
	}
	return fmt.Sprintf("%s: %s: %s", w.Name, f.Reason, f.Message)
}
