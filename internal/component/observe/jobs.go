package observe

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"mothership/internal/site"
)

// The states of a job that does not run just now.
const (
	Finished  = "finished"  // it has run to its end, and its dependants may run
	Scheduled = "scheduled" // it waits for its next time
	JobFailed = "failed"    // it has failed, and its dependants cannot start
)

// A Trigger says what started a run of a job.
type Trigger string

// The triggers.
const (
	ByApply    Trigger = "apply" // an apply, an install or an update
	BySchedule Trigger = "schedule"
	ByHand     Trigger = "hand"
)

// An Outcome says how a run of a job ended.
type Outcome string

// The outcomes.
const (
	RunSucceeded Outcome = "ok"
	RunFailed    Outcome = "failed"
	RunStopped   Outcome = "stopped" // someone stopped it, which is no failure
)

// A JobRun is one run of a job. While it is under way, it has only Trigger and Started.
type JobRun struct {
	Trigger Trigger   `json:"trigger"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome Outcome   `json:"outcome,omitempty"`
	// ExitCode is absent if its program did not end by itself.
	ExitCode *int `json:"exitCode,omitempty"`
	// Message says why it did not succeed.
	Message string `json:"message,omitempty"`
	// Output has its last lines, with secrets masked.
	Output []string `json:"output,omitempty"`
}

// A Job is a container that runs to its end, with its latest runs.
type Job struct {
	Topology string `json:"topology"`
	Module   string `json:"module,omitempty"`
	Name     string `json:"name"`
	// Schedule is a line of cron, or "" for a job that runs before its dependants.
	Schedule string `json:"schedule,omitempty"`
	// Next is when it is due. It is absent without a schedule, and while the topology is stopped or paused.
	Next time.Time `json:"next,omitzero"`
	// Running is the run that is under way.
	Running *JobRun `json:"running,omitempty"`
	// Runs are those that have ended, the newest first.
	Runs []JobRun `json:"runs"`
}

// Failure returns the failed run that no success has followed, or nil. The failure of an apply is that apply's to report.
func (j Job) Failure() *JobRun {
	i := slices.IndexFunc(j.Runs, func(run JobRun) bool { return run.Outcome != RunStopped })
	if i < 0 || j.Runs[i].Outcome != RunFailed || j.Runs[i].Trigger == ByApply {
		return nil
	}
	return &j.Runs[i]
}

// A JobList is sorted by topology and name.
type JobList []Job

// Jobs picks the jobs.
func (l WorkloadList) Jobs() JobList {
	jobs := JobList{}
	for _, w := range l {
		if w.Job != nil {
			jobs = append(jobs, *w.Job)
		}
	}
	return jobs
}

// Text prints a line for each job.
func (l JobList) Text(w io.Writer) {
	if len(l) == 0 {
		fmt.Fprintln(w, "There are no jobs.")
		return
	}
	fmt.Fprintln(w, "JOB\tSCHEDULE\tNEXT\tLAST RUN\tRESULT")
	for _, job := range l {
		next, last, result := "-", "never", "-"
		if !job.Next.IsZero() {
			next = site.ShowTime(job.Next)
		}
		if runs := job.allRuns(); len(runs) > 0 {
			last, result = site.ShowTime(runs[0].Started), runs[0].Result()
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", job.Name, cmp.Or(job.Schedule, "with each change"), next, last, result)
	}
}

func (j Job) allRuns() []JobRun {
	if j.Running == nil {
		return j.Runs
	}
	return append([]JobRun{*j.Running}, j.Runs...)
}

// Text prints each run with its output, the newest last.
func (j Job) Text(w io.Writer) {
	if len(j.allRuns()) == 0 {
		fmt.Fprintf(w, "%s has never run.\n", j.Name)
	}
	for _, run := range slices.Backward(j.allRuns()) {
		fmt.Fprintf(w, "%s, by %s: %s\n", site.ShowTime(run.Started), run.Trigger, run.Result())
		for _, line := range run.Output {
			fmt.Fprintf(w, "  | %s\n", line)
		}
	}
}

// Result says in a few words how the run went.
func (r JobRun) Result() string {
	switch r.Outcome {
	case "":
		return Running
	case RunSucceeded:
		return fmt.Sprintf("ok, in %s", r.Ended.Sub(r.Started).Round(100*time.Millisecond))
	case RunFailed:
		return "FAILED: " + r.Message
	default:
		return r.Message
	}
}
