package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// Each run of a job gets a new container, which stays for its log. A job that is not due has no step, unless its container is
// of another spec: then that is made anew and not started, so that it holds on to the right image, volumes and networks.

// FaultJobFailed is the reason of the fault of a job that its dependants wait for.
const FaultJobFailed = "job-failed"

// jobField is the entry among a container's hashes that tells a job from a container that serves.
const jobField = "job"

// findDueJobs notes why each job must run in this pass.
func (d *Driver) findDueJobs() {
	d.dueJobs = map[string]string{}
	var others []string
	for name, spec := range d.Specs {
		switch {
		case name == d.Launch:
			d.dueJobs[name] = "it is started"
		case spec.Job == nil || spec.IsScheduled():
		case d.Record.AwaitsJob(name, spec) || d.RunsJobs && d.hasChanged(name):
			d.dueJobs[name] = "it has yet to run"
		case d.RunsJobs:
			others = append(others, name)
		}
	}
	for known := -1; known < len(d.dueJobs); { // a job that is due makes the jobs before it due
		known = len(d.dueJobs)
		for _, name := range others {
			if why := d.whyRunAgain(name); why != "" {
				d.dueJobs[name] = why
			}
		}
	}
}

func (d *Driver) whyRunAgain(job string) string {
	isNew := func(name string) bool {
		if d.Specs[name].Job != nil {
			return d.dueJobs[name] != "" || d.hasChanged(name)
		}
		return d.isMadeAnew(name)
	}
	dependants, leaders := d.dependantsOf(job), d.Specs[job].RestartWith
	if i := slices.IndexFunc(dependants, isNew); i >= 0 {
		return "it runs before " + dependants[i]
	}
	if i := slices.IndexFunc(leaders, isNew); i >= 0 {
		return "it runs again with " + leaders[i]
	}
	return ""
}

// dependantsOf lists the containers that need a container directly.
func (d *Driver) dependantsOf(name string) (names []string) {
	key := engine.Key{Kind: topology.KindContainer, Name: name}
	id := d.graph.Nodes[slices.IndexFunc(d.graph.Nodes, func(node engine.Node) bool { return node.Key() == key })].ID
	for _, node := range d.graph.Nodes {
		if node.Kind == topology.KindContainer && slices.Contains(node.Needs, id) {
			names = append(names, node.Name)
		}
	}
	return names
}

func (d *Driver) diffJob(name string, live *object) engine.Diff {
	why := d.dueJobs[name]
	var changes []engine.Change
	if live != nil {
		changes = d.drift(name, d.Specs[name], live)
	}
	if why != "" {
		changes = append(changes, engine.Describe(engine.Harmless, "%s", why))
	}
	switch {
	case why != "" && live != nil && d.isRunOfKilledApply(name, live):
		return engine.UpdateFor(engine.Describe(engine.Harmless, "it has been started already"))
	case why != "" && live == nil:
		return engine.Diff{Action: engine.Create, Changes: changes}
	case live == nil && d.hasChanged(name):
		return engine.Missing(topology.KindContainer)
	case len(changes) > 0:
		return engine.Diff{Action: engine.Replace, Changes: changes}
	}
	return engine.Diff{}
}

// isRunOfKilledApply reports whether the run that is due has begun already. Its result then counts: a migration must not be cut
// short, or be repeated on what it has left.
func (d *Driver) isRunOfKilledApply(name string, live *object) bool {
	c, a := live.State, d.Journal.Attempt
	if live.Owner != d.Record.Name || c.ImageID != d.Specs[name].ImageID || !maps.Equal(labelledHashes(c), d.hashes[name]) || name == d.Launch {
		return false
	}
	isOfAttempt := a != nil && c.ID != a.Containers[name] && c.ID != d.Record.Containers[name].ID && c.Labels[label.Serial] == strconv.Itoa(d.Journal.Serial)
	return c.Running() || isOfAttempt && (c.State == "exited" || c.State == "stopped")
}

func (d *Driver) doJob(ctx context.Context, w Work) error {
	if w.Action == engine.Update {
		d.locked(func() {
			d.swaps[w.Name] = &swap{newID: w.Live.State.ID, inPlace: true, carried: d.Record.Containers[w.Name].Carried}
		})
		return nil
	}
	if w.Live != nil && w.Live.Owner == d.Record.Name && labelledHashes(w.Live.State)[jobField] != "" { // an earlier run is no way back
		if err := d.Client.Remove(ctx, w.Live.State.ID); err != nil {
			return err
		}
		w.Live = nil
	}
	id, err := d.putInPlace(ctx, w)
	if err != nil || d.dueJobs[w.Name] == "" {
		return err
	}
	if err := d.stopOutgoingDependants(ctx, w.Name); err != nil {
		return err
	}
	return d.start(ctx, w.Name, id)
}

// stopOutgoingDependants keeps an old release from serving on data that a job is changing for the new one.
func (d *Driver) stopOutgoingDependants(ctx context.Context, job string) (err error) {
	for _, name := range d.dependantsOf(job) {
		i := slices.IndexFunc(d.outgoing, func(w Work) bool { return w.Name == name })
		if d.Specs[name].Job != nil {
			err = errors.Join(err, d.stopOutgoingDependants(ctx, name))
		} else if i >= 0 {
			d.locked(func() { d.disturbed = true })
			err = errors.Join(err, d.stop(ctx, d.outgoing[i].Live.State))
		}
	}
	return err
}

// awaitJob waits for the end of a job that this pass has started, and records its result. A launched job is left to run.
func (d *Driver) awaitJob(ctx context.Context, w Work) error {
	if w.Action == "" || d.dueJobs[w.Name] == "" || w.Name == d.Launch {
		return nil
	}
	defer d.Env.Log.Start("run " + w.Name)()
	spec, id := d.Specs[w.Name], d.currentID(w)
	run := observe.JobRun{Trigger: observe.ByApply, Started: time.Now()}
	waited := engine.Poll(ctx, spec.Job.Timeout, 500*time.Millisecond, func() (bool, error) { return HasEnded(ctx, d.Client, id), nil })
	run, err := d.endRun(context.WithoutCancel(ctx), id, spec, run, errors.Is(waited, engine.ErrTimeout))
	if err != nil {
		return err
	}
	d.locked(func() {
		d.Record.Job(w.Name).End(run)
		d.succeeded[w.Name] = run.Outcome == observe.RunSucceeded
	})
	switch {
	case run.Outcome == observe.RunSucceeded:
		return nil
	case ctx.Err() != nil:
		return errInterrupted
	}
	return engine.PermanentFault(FaultJobFailed, fmt.Errorf("the job failed: %s", run.Message))
}

// recordJobs follows the recording of the pass's graph.
func (d *Driver) recordJobs() {
	maps.DeleteFunc(d.Record.Jobs, func(name string, _ *store.Job) bool { return d.Specs[name] == nil || d.Specs[name].Job == nil })
	for name, spec := range d.Specs {
		if spec.Job != nil {
			d.Record.Job(name).Follow(spec.Job.Schedule, time.Now())
		}
		if d.dueJobs[name] != "" {
			d.Record.Job(name).Finished = d.succeeded[name]
		}
	}
}

// AwaitsJobs reports whether the recorded graph has a job that has yet to succeed.
func (d *Driver) AwaitsJobs() bool {
	for name, spec := range d.Specs {
		if d.Record.AwaitsJob(name, spec) {
			return true
		}
	}
	return false
}
