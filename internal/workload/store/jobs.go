package store

import (
	"slices"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/workload/topology"
)

// keptRuns is how many runs of a job are remembered.
const keptRuns = 10

// A Job is what is known of one job. Its container may be pruned at any time, so nothing depends on that.
type Job struct {
	// Running is a run by the schedule or by hand that has no result yet, and RunningID is its container.
	Running   *observe.JobRun `json:"running,omitempty"`
	RunningID string          `json:"runningId,omitempty"`
	// Runs have ended. The newest comes first.
	Runs []observe.JobRun `json:"runs,omitempty"`
	// Finished says that it has succeeded as the recorded graph has it.
	Finished bool `json:"finished,omitempty"`
	// Since is the time from which its Schedule counts: the end of its last run, or when it got that schedule.
	Since    time.Time `json:"since,omitzero"`
	Schedule string    `json:"schedule,omitempty"`
}

// Job returns the state of a job, which it adds if there is none.
func (r *Record) Job(name string) *Job {
	if r.Jobs[name] == nil {
		r.Jobs[name] = &Job{}
	}
	return r.Jobs[name]
}

// AwaitsJob reports whether the dependants of a job still wait for it. A graph that has been reached has run all its jobs.
func (r *Record) AwaitsJob(name string, spec *topology.Container) bool {
	return spec.Job != nil && !spec.IsScheduled() && !r.Proven && (r.Jobs[name] == nil || !r.Jobs[name].Finished)
}

// RunningJobs lists the jobs whose run has no result yet.
func (r *Record) RunningJobs() (names []string) {
	for name, job := range r.Jobs {
		if job.Running != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// End notes a run that has ended.
func (j *Job) End(run observe.JobRun) {
	j.Running, j.RunningID, j.Since = nil, "", time.Now()
	j.Runs = append([]observe.JobRun{run}, j.Runs[:min(len(j.Runs), keptRuns-1)]...)
	j.Finished = j.Finished || run.Outcome == observe.RunSucceeded
}

// Follow starts the count of a schedule that is new. It also makes up for a clock that was set back.
func (j *Job) Follow(schedule string, now time.Time) {
	if j.Schedule != schedule || j.Since.After(now) {
		j.Schedule, j.Since = schedule, now
	}
}

// Due is when a job that follows its schedule runs next. That is in the past if a run was missed.
func (j *Job) Due() (time.Time, error) {
	return topology.Job{Schedule: j.Schedule}.Next(j.Since.Local())
}

// RunCommand is the command that runs a job by hand.
func (r *Record) RunCommand(job string) string {
	if r.Module != "" {
		return "mothership run " + r.Module + " " + job
	}
	return "mothership container run " + r.Name + " " + job
}
