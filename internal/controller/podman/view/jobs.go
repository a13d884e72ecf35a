package view

import (
	"maps"
	"slices"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// Jobs lists the jobs of a topology, as its record has them.
func Jobs(r *store.Record) (observe.JobList, error) {
	specs, err := store.Specs(r.Graph)
	jobs := observe.JobList{}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		if specs[name].Job != nil {
			jobs = append(jobs, jobOf(r, name, specs[name]))
		}
	}
	return jobs, err
}

func jobOf(r *store.Record, name string, spec *topology.Container) observe.Job {
	job := observe.Job{Topology: r.Name, Module: r.Module, Name: name, Schedule: spec.Job.Schedule, Runs: []observe.JobRun{}}
	state := r.Jobs[name]
	if state == nil {
		return job
	}
	job.Running, job.Runs = state.Running, append(job.Runs, state.Runs...)
	if spec.IsScheduled() && !r.Paused && state.Running == nil {
		job.Next, _ = state.Due() // the schedule has been checked
	}
	return job
}

// describeJob completes the workload of a job. The state of its container counts only while that runs.
func describeJob(w *observe.Workload, r *store.Record, spec *topology.Container) {
	w.Job = new(jobOf(r, w.Name, spec))
	switch {
	case w.State == observe.Running:
	case spec.IsScheduled():
		w.State = observe.Scheduled
	case !r.AwaitsJob(w.Name, spec):
		w.State = observe.Finished
	case r.FaultState(w.Kind, w.Name).Is(driver.FaultJobFailed) && len(w.Job.Runs) > 0:
		w.State, w.Output = observe.JobFailed, w.Job.Runs[0].Output
	default:
		w.State = observe.Missing
	}
}
