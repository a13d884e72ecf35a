package runtimecmd

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component/observe"
	"mothership/internal/files/finding"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/store"
)

// Jobs is the command jobs, which shows a topology's jobs, or the runs of one.
func (h Host) Jobs(list func(context.Context, local.Env, *store.Record) (observe.JobList, error)) RunFunc {
	return func(ctx context.Context, call *cli.Call) error {
		name, given, err := h.Selection(call, call.Args().Slice())
		if err != nil {
			return err
		}
		r, err := store.ReadApplied(call.Env.Config, h.On, name)
		if err != nil {
			return err
		}
		jobs, err := list(ctx, call.Env, r)
		if err != nil {
			return err
		}
		if len(given) == 0 {
			return call.Print(jobs)
		}
		job, err := ChooseJob(r, jobs, given)
		if err != nil {
			return err
		}
		return call.Print(job)
	}
}

// RequireIdle refuses to run a job by hand beside an update, or beside itself.
func RequireIdle(t *store.State, job observe.Job) error {
	if IsBeingUpdated(t) {
		return fmt.Errorf("topology %q is being updated: run the job when that has ended", t.Record.Name)
	}
	if job.Running != nil {
		return fmt.Errorf("%s has been running since %s, and never runs twice at once", job.Name, site.ShowTime(job.Running.Started))
	}
	return nil
}

// ReportRun ends the command run. err is why its result is not known.
func ReportRun(ctx context.Context, call *cli.Call, name, job string, result observe.JobRun, err error) error {
	if ctx.Err() != nil {
		return cli.WithCode(ExitInterrupted, fmt.Errorf("interrupted; %s goes on, and 'mothership container jobs %s' will show its result", job, name))
	}
	if err != nil {
		return err
	}
	err = call.PrintAs(result, func(w io.Writer) {
		for _, line := range result.Output {
			fmt.Fprintf(w, "%s | %s\n", job, line)
		}
		fmt.Fprintf(w, "%s: %s\n", job, result.Result())
	})
	if err == nil && result.Outcome != observe.RunSucceeded {
		return cli.Exit(cli.ExitFailed)
	}
	return err
}

// ChooseJob finds the named job. Without a name, a topology's only job will do.
func ChooseJob(r *store.Record, jobs observe.JobList, given []string) (observe.Job, error) {
	var known []string
	for _, job := range jobs {
		known = append(known, job.Name)
	}
	switch {
	case len(jobs) == 0:
		return observe.Job{}, fmt.Errorf("topology %q has no jobs", r.Name)
	case len(given) == 0 && len(jobs) == 1:
		return jobs[0], nil
	case len(given) != 1:
		return observe.Job{}, cli.Usagef("name one job of %s: %s", r.Name, strings.Join(known, ", "))
	}
	names, err := r.Choose(given)
	if err != nil || !slices.Contains(known, names[0]) {
		return observe.Job{}, fmt.Errorf("topology %q has no job %q%s", r.Name, given[0], finding.Choices(given[0], known))
	}
	return jobs[slices.Index(known, names[0])], nil
}
