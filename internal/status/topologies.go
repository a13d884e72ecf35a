package status

import (
	"cmp"
	"fmt"
	"slices"

	"mothership/internal/component/observe"
	"mothership/internal/engine/dag"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

func (s *survey) readJournals() (journals []*history.Journal, torn map[string]error) {
	root := s.env.Config
	torn = map[string]error{}
	names, _ := history.Names(root) // a folder that cannot be listed is a config root that cannot be read
	read, errs := make([]*history.Journal, len(names)), make([]error, len(names))
	dag.Each(len(names), readers, func(i int) { read[i], errs[i] = history.Read(root, names[i]) })
	for i, j := range read {
		if errs[i] == nil {
			journals = append(journals, j)
		} else {
			torn[names[i]] = errs[i]
		}
	}
	s.Kept = history.UsageOf(journals)
	return journals, torn
}

// checkTornJournals has the containers adopted too, since they are newer than an empty journal.
func (s *survey) checkTornJournals(torn map[string]error, workloads observe.WorkloadList) {
	for name, err := range torn {
		p := tornRecord(name, history.File(s.env.Config, topology.Home(s.env.Config, name), name), err)
		p.First = "Put the file back from a backup, if you have one. If not, go on without it; its snapshots are then no longer offered:"
		if i := slices.IndexFunc(workloads, func(w observe.Workload) bool { return w.Topology == name }); i >= 0 {
			p.Next += " && " + reapply(workloads[i], "--adopt")
		}
		s.add(p)
	}
}

// checkJournals finds the applies of files that never ended, and the records that have gone.
func (s *survey) checkJournals(journals []*history.Journal) {
	root := s.env.Config
	for _, j := range journals {
		s.guarded[j.Name] = j.Attempt != nil && j.Attempt.Guarded
		lost := lacksRecord(root, j)
		switch {
		case !lost && (j.Attempt == nil || j.Module != ""):
		case files.IsLocked(root.LockFile(topology.LockName(j.Name))):
			s.busy[cmp.Or(j.Module, j.Name)] = true
		case lost:
			// An apply or a removal may have ended since the journal was read.
			if now, err := history.Read(root, j.Name); err == nil && lacksRecord(root, now) {
				s.add(s.lostRecord(j.Name, topology.RecordFile(root, j.Name)+" is gone", ""))
			}
		default:
			s.add(problem.Problem{
				Subject: j.Name, Kind: problem.UpdateFailed, Level: problem.Fault, What: j.Name + ": its apply was interrupted, and is not recovered yet.",
				Now:      "The watcher tries each minute to go back to what ran before, with its data.",
				Next:     problem.Command("container", "apply", cmp.Or(j.CurrentGraph().Labels[topology.LabelFile], "FILE")),
				Tracking: problem.Tracking{Source: problem.FromModules, Title: "topology " + j.Name, MayPass: true},
			})
		}
	}
	if s.Watcher == nil {
		return
	}
	for _, name := range s.Watcher.Orphans {
		p := s.lostRecord(name, topology.RecordFile(root, name)+" is gone, and its containers are still there", problem.FromWatcher)
		p.First, p.Next = fmt.Sprintf("Put %s back from a backup. It holds the key of the generated secrets.", root.State()), again
		s.add(p)
	}
}

func lacksRecord(root site.Root, j *history.Journal) bool {
	return j.IsApplied() && !files.Exists(topology.RecordFile(root, j.Name))
}

func (s *survey) lostRecord(name, what string, source problem.Source) problem.Problem {
	s.lost[name] = true
	return problem.Problem{
		Subject: name, Kind: problem.Unreadable, Level: problem.Fault, What: name + ": " + what,
		Now: "Its containers are not healed. No data was touched.", Next: problem.Command(string(topology.Home(s.env.Config, name)), "repair", name),
		Tracking: problem.Tracking{Source: source, Title: "topology " + name},
	}
}
