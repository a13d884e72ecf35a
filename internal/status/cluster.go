package status

import (
	"context"
	"fmt"
	"slices"

	"mothership/internal/component/observe"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site/problem"
	"mothership/internal/site/settings"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

func (s *survey) readCluster(ctx context.Context) (r containerReading) {
	switch {
	case !topology.Kubernetes.IsInUse(s.env.Config):
	case s.Watcher != nil:
		r.list, r.err = s.Watcher.Cluster()
		r.list = slices.DeleteFunc(slices.Clone(r.list), func(w observe.Workload) bool { return w.Topology == "" })
	default:
		r.list, r.err = observe.Cluster(ctx, s.env, "")
	}
	return r
}

// clusterDown has the key that every problem of this cause shares.
func clusterDown(what string) problem.Problem {
	return problem.Problem{
		Subject: "kubernetes", Kind: problem.ClusterDown, Level: problem.Fault, What: what, Tracking: problem.Tracking{Title: "Kubernetes"},
	}
}

func (s *survey) checkCluster(r containerReading) {
	if r.err == nil {
		s.checkTopologies(r.list)
		return
	}
	p := clusterDown("The cluster cannot be seen: " + r.err.Error())
	p.Now, p.MayPass = "Whether its modules run is unknown, and they are neither updated nor backed up. No data was touched.", true
	p.First, p.Next = fmt.Sprintf("Check that the cluster runs, and that [kubernetes] in %s leads to it.", settings.Path()), again
	s.add(p)
	s.unseen[problem.FromCluster] = true
}

// isInTransit reports whether a command has stopped a topology for its own sake: a move, or any that works on the cluster.
func (s *survey) isInTransit(w observe.Workload) bool {
	root := s.env.Config
	if w.On() == topology.Kubernetes && files.IsLocked(root.LockFile(topology.LockName(w.Topology))) {
		return true
	}
	return w.Stopped != nil && w.Module != "" && lifecycle.HasAttempt(root, w.Module) && module.IsBusy(root, w.Module)
}

// explainOnCluster corrects what a problem of containers says of the watcher.
func explainOnCluster(p *problem.Problem, cause observe.Workload) {
	switch {
	case cause.Fault == nil && cause.State != "starting":
		p.Now, p.Next = "Someone has stopped or deleted it on the cluster, and nothing starts it again. No data was touched.", reapply(cause, "--adopt")
	case cause.Fault != nil && cause.Fault.Reason == "login-refused":
		p.First = "Give the namespace's default ServiceAccount an imagePullSecret for that registry."
	case cause.Kind == topology.KindVolume || cause.State == observe.JobFailed:
	default:
		p.Now = "Kubernetes goes on trying. No data was touched."
	}
}

// checkLeftBehind finds the copies that a move has left, or has not finished.
func (s *survey) checkLeftBehind() {
	root := s.env.Config
	if !topology.HasUsedCluster(root) {
		return
	}
	for _, on := range topology.Runtimes {
		records, _ := store.All(root, on) // a record that cannot be read says nothing of its copy
		for _, r := range records {
			if home := topology.Home(root, r.Name); home != on && !lifecycle.IsAtWork(root, r.Module) {
				s.add(leftBehind(r, home))
			}
		}
	}
}

func leftBehind(r *store.Record, home topology.Runtime) problem.Problem {
	p := problem.Problem{
		Subject: r.Name, Kind: problem.LeftBehind, Level: problem.Advice,
		What: fmt.Sprintf("%s lives on %s, and a move has left a stopped copy on %s.", r.Name, home.Title(), r.On.Title()),
		Now:  "That copy is never started. Its volumes stay until you purge them.", Next: problem.Command(string(r.On), "remove", r.Name),
	}
	if r.Stopped == nil {
		p.Level, p.What = problem.Fault, fmt.Sprintf("%s lives on %s, and a move could not stop its copy on %s.", r.Name, home.Title(), r.On.Title())
		p.Now = "That copy may still run. What is written there is in no backup, and does not reach the real one."
	}
	return p
}
