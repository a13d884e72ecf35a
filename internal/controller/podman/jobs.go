package podman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mothership/internal/cli"
	"mothership/internal/cli/runtimecmd"
	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/view"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/store"
)

// listJobs needs no Podman.
func listJobs(_ context.Context, _ local.Env, r *store.Record) (observe.JobList, error) {
	return view.Jobs(r)
}

// runJob runs a job by hand, waits for its end, and shows its result.
func runJob(ctx context.Context, call *cli.Call) error {
	name, given, err := host.Selection(call, call.Args().Slice())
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
	return runtimecmd.ReportRun(ctx, call, name, r.job, r.result, err)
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
	jobs, err := view.Jobs(t.Record)
	if err != nil {
		return err
	}
	job, err := runtimecmd.ChooseJob(t.Record, jobs, given)
	if err = cmp.Or(err, runtimecmd.RequireIdle(&t.State, job)); err != nil {
		return err
	}
	if why := t.WhyNoJobs(); why != "" {
		return fmt.Errorf("%s cannot run now: %s", job.Name, why)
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
