package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/containers/podman/v5/libpod/define"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site/local"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A run by the schedule or by hand starts under the topology's lock, and goes on without it, so that healing goes on too.
// It is on record until whoever holds the lock collects its result. So it outlasts the process that started it.

// HasEnded reports whether a job's container is known to run no more.
func HasEnded(ctx context.Context, client *api.Client, id string) bool {
	data, err := client.Inspect(ctx, id)
	return api.IsMissing(err) || err == nil && !isActive(data.State)
}

func isActive(state *define.InspectContainerState) bool {
	return state.Running || state.Paused || state.Status == "stopping"
}

// endRun stops a job that still runs, and completes the run with its result. overdue says that its time is up.
func (t *Topology) endRun(ctx context.Context, id string, spec *topology.Container, run observe.JobRun, overdue bool) (observe.JobRun, error) {
	data, err := t.Client.Inspect(ctx, id)
	wasActive := err == nil && isActive(data.State)
	if wasActive {
		if err := t.Client.Stop(ctx, id); err != nil {
			return run, err
		}
		data, err = t.Client.Inspect(ctx, id)
	}
	run.Outcome, run.Ended = observe.RunFailed, time.Now()
	if api.IsMissing(err) {
		run.Message = "its container was removed before its result was known"
		return run, nil
	}
	if err != nil {
		return run, err
	}
	judge(&run, data.State, spec.Job.Timeout, overdue && wasActive)
	run.Output = t.Output(ctx, id, spec)
	return run, nil
}

// judge reads the result of a run from the state of its container.
func judge(run *observe.JobRun, state *define.InspectContainerState, timeout time.Duration, timedOut bool) {
	if state.FinishedAt.IsZero() { // after a power cut, Podman gives the status 0
		run.Message = "it was cut short, as by a restart of the machine"
		return
	}
	run.Started, run.Ended = state.StartedAt, state.FinishedAt
	if run.Ended.Before(run.Started) { // Podman notes the start of a quick program after its end
		run.Ended = run.Started
	}
	switch {
	case timedOut || state.ExitCode != 0 && run.Ended.Sub(run.Started) >= timeout:
		run.Message = fmt.Sprintf("it did not end within its timeout of %s, and was stopped", timeout)
	case state.OOMKilled:
		run.Message = "it ran out of memory"
	case state.StoppedByUser:
		run.Outcome, run.Message = observe.RunStopped, "it was stopped before its end"
	case state.ExitCode != 0:
		run.ExitCode, run.Message = new(int(state.ExitCode)), fmt.Sprintf("it ended with status %d", state.ExitCode)
	default:
		run.ExitCode, run.Outcome = new(0), observe.RunSucceeded
	}
}

// CollectJobs records the results of the runs that have ended, and stops those whose time is up.
// It returns when the time of the next run is up, or zero.
func (t *Topology) CollectJobs(ctx context.Context) (next time.Time, err error) {
	names := t.Record.RunningJobs()
	if len(names) == 0 {
		return next, nil
	}
	specs, err := store.Specs(t.Record.Graph)
	if err != nil {
		return next, err
	}
	for _, name := range names {
		job := t.Record.Jobs[name]
		if specs[name] == nil || specs[name].Job == nil { // a script started it, and its release has been rolled back
			delete(t.Record.Jobs, name)
			continue
		}
		deadline := job.Running.Started.Add(specs[name].Job.Timeout)
		overdue := time.Now().After(deadline)
		if overdue || HasEnded(ctx, t.Client, job.RunningID) {
			err = errors.Join(err, t.collect(ctx, name, specs[name], overdue))
		} else if next.IsZero() || deadline.Before(next) {
			next = deadline
		}
	}
	return next, errors.Join(err, t.Record.Save())
}

func (t *Topology) collect(ctx context.Context, name string, spec *topology.Container, overdue bool) error {
	job := t.Record.Jobs[name]
	run, err := t.endRun(ctx, job.RunningID, spec, *job.Running, overdue)
	if err != nil {
		return err
	}
	job.End(run)
	if run.Outcome == observe.RunSucceeded { // its dependants may have waited for that
		delete(t.Record.Faults, store.FaultKey(topology.KindContainer, name))
	}
	return nil
}

// idleLock is held, shared, by each command that waits for the end of a topology's jobs.
func idleLock(env local.Env, name string) string { return env.Config.LockFile("idle-" + name) }

// OpenIdle is Open for work that no job may overlap. It waits for the end of the jobs that run, and no other starts meanwhile.
// The caller keeps further jobs away by holding the lock, or by an attempt on record.
func OpenIdle(ctx context.Context, env local.Env, client *api.Client, name string) (t *Topology, err error) {
	var waiting files.Lock
	defer func() { waiting.Release() }()
	err = engine.Poll(ctx, engine.NoLimit, time.Second, func() (idle bool, err error) {
		if t, err = Open(ctx, env, client, name); err != nil {
			return false, err
		}
		_, err = t.CollectJobs(ctx)
		running := t.Record.RunningJobs()
		if err == nil && len(running) == 0 {
			return true, nil
		}
		defer t.Close()
		if err == nil && waiting.File == nil {
			waiting, err = files.WaitLock(ctx, idleLock(env, name), files.Shared)
			env.Log.For(name).Infof("waiting for the job %s to end", strings.Join(running, ", "))
		}
		return false, err
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// WhyNoJobs says why no job may start now, or returns "". It knows nothing of an update of this topology.
func (t *Topology) WhyNoJobs() string {
	if err := t.Record.RequireStarted(); err != nil {
		return err.Error()
	}
	if t.Record.Paused {
		return runner.PausedNote(t.Record.Name)
	}
	if t.providerMayRewind() {
		return "a module that it depends on is being updated"
	}
	lock, err := files.TryLock(idleLock(t.Env, t.Record.Name), files.Exclusive)
	lock.Release()
	if errors.Is(err, files.ErrLocked) {
		return "an update, a backup or a restore is about to begin"
	}
	return ""
}

// ErrJobWaits means that a job needs something that is not there. That has a fault of its own.
var ErrJobWaits = errors.New("the job cannot start")

// LaunchJob starts a job of the recorded graph, and changes nothing else. A job that fails to start gets a failed run.
// The caller saves the record.
func (t *Topology) LaunchJob(ctx context.Context, name string, trigger observe.Trigger) error {
	for _, need := range withNeeds(t.Record.Graph, name)[1:] {
		if t.Record.FaultState(topology.KindContainer, need).Down {
			return fmt.Errorf("%w: it waits for %s", ErrJobWaits, need)
		}
	}
	d, err := t.NewDriver(t.Record.Graph)
	if err != nil {
		return err
	}
	d.Launch = name
	plan, err := d.Plan(ctx)
	if err != nil {
		return err
	}
	isJob := func(step engine.Step) bool { return step.Kind == topology.KindContainer && step.Name == name }
	plan.Block(func(w Work) string {
		if isJob(w.Step) {
			return ""
		}
		return "it is left to the watcher"
	})
	run := observe.JobRun{Trigger: trigger, Started: time.Now()}
	steps := plan.Apply(ctx, engine.Options{Log: t.Env.Log, Tries: 3}).Steps
	switch step, job := steps[slices.IndexFunc(steps, isJob)], t.Record.Job(name); {
	case step.Status == engine.Done:
		run.Started = time.Now()
		job.Running, job.RunningID = &run, d.swapOf(name).newID
	case step.Status == engine.Failed && !step.HasFault("socket") && ctx.Err() == nil:
		run.Outcome, run.Ended, run.Message = observe.RunFailed, time.Now(), "it could not start: "+step.Error
		job.End(run)
	default:
		err = fmt.Errorf("%w: %s", ErrJobWaits, cmp.Or(step.Problem(), step.Error))
	}
	return errors.Join(err, d.Commit(context.WithoutCancel(ctx)))
}
