package podman

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"mothership/internal/cli"
	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/store"
	"mothership/internal/controller/podman/view"
	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

// listJobs shows a topology's jobs, or the runs of one. It needs no Podman.
func listJobs(_ context.Context, call *cli.Call) error {
	name, given, err := selection(call, call.Args().Slice())
	if err != nil {
		return err
	}
	r, err := store.ReadApplied(call.Env.Config, name)
	if err != nil {
		return err
	}
	if len(given) > 0 {
		job, err := chooseJob(r, given)
		if err != nil {
			return err
		}
		return call.Print(job)
	}
	jobs, err := view.Jobs(r)
	if err != nil {
		return err
	}
	return call.Print(jobs)
}

// chooseJob finds the named job. Without a name, a topology's only job will do.
func chooseJob(r *store.Record, given []string) (observe.Job, error) {
	jobs, err := view.Jobs(r)
	if err != nil {
		return observe.Job{}, err
	}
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

// runJob runs a job by hand, waits for its end, and shows its result.
func runJob(ctx context.Context, call *cli.Call) error {
	name, given, err := selection(call, call.Args().Slice())
	if err != nil {
		return err
	}
	r := &manualRun{topology: name}
	if err := with(ctx, call.Env, name, func(t *driver.Topology) error { return r.launch(ctx, t, given) }); err != nil {
		return err
	}
	done := call.Env.Log.Start("run " + r.job)
	err = r.await(ctx, call.Env)
	done()
	if ctx.Err() != nil {
		return cli.WithCode(exitInterrupted, fmt.Errorf("interrupted; %s goes on, and 'mothership container jobs %s' will show its result", r.job, name))
	}
	if err != nil {
		return err
	}
	err = call.PrintAs(r.result, func(w io.Writer) {
		for _, line := range r.result.Output {
			fmt.Fprintf(w, "%s | %s\n", r.job, line)
		}
		fmt.Fprintf(w, "%s: %s\n", r.job, r.result.Result())
	})
	if err == nil && r.result.Outcome != observe.RunSucceeded {
		return cli.Exit(cli.ExitFailed)
	}
	return err
}

// A manualRun is one run of a job by hand.
type manualRun struct {
	topology, job string
	client        *api.Client
	// id is its container, or "" if it could not start.
	id       string
	deadline time.Time
	result   observe.JobRun
}

func (r *manualRun) launch(ctx context.Context, t *driver.Topology, given []string) error {
	if _, err := t.CollectJobs(ctx); err != nil {
		return err
	}
	job, err := chooseJob(t.Record, given)
	switch why := t.WhyNoJobs(); {
	case err != nil:
		return err
	case isBeingUpdated(t):
		return fmt.Errorf("topology %q is being updated: run the job when that has ended", r.topology)
	case why != "":
		return fmt.Errorf("%s cannot run now: %s", job.Name, why)
	case job.Running != nil:
		return fmt.Errorf("%s has been running since %s, and never runs twice at once", job.Name, site.ShowTime(job.Running.Started))
	}
	if err := errors.Join(t.LaunchJob(ctx, job.Name, observe.ByHand), t.Record.Save()); err != nil {
		return err
	}
	r.job, r.client, r.id = job.Name, t.Client, t.Record.Jobs[job.Name].RunningID
	r.deadline, err = t.CollectJobs(ctx)
	return err
}

// await takes the lock only when there is a result to collect, or a job whose time is up.
func (r *manualRun) await(ctx context.Context, env local.Env) error {
	return engine.Poll(ctx, engine.NoLimit, 500*time.Millisecond, func() (ended bool, err error) {
		if time.Now().Before(r.deadline) && r.id != "" && !driver.HasEnded(ctx, r.client, r.id) {
			return false, nil
		}
		err = with(ctx, env, r.topology, func(t *driver.Topology) (err error) {
			r.deadline, err = t.CollectJobs(ctx)
			ended = r.id == "" || t.Record.Job(r.job).RunningID != r.id
			runs := t.Record.Job(r.job).Runs
			if i := slices.IndexFunc(runs, func(run observe.JobRun) bool { return run.Trigger == observe.ByHand }); i >= 0 {
				r.result = runs[i]
			} else if ended {
				return fmt.Errorf("%s was removed while it ran", r.job)
			}
			return err
		})
		return ended, err
	})
}
