package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/engine"
	"mothership/internal/site"
	"mothership/internal/workload/history"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// runRecorded makes the recorded graph run. It runs a job only if the graph has never come up.
func (c *cluster) runRecorded(ctx context.Context, adjust func(*driver.Options)) (engine.Result, error) {
	r, err := c.prepare(ctx, c.Record.Graph, runner.Options{Unguarded: true, Back: c.Record.Proven}, asPinned)
	if err != nil {
		return engine.Result{}, err
	}
	adjust(&r.driver.Options)
	if err := r.makePlan(ctx); err != nil {
		return engine.Result{}, err
	}
	result, err := r.apply(ctx)
	return result, errors.Join(err, c.Record.Save())
}

func (c *cluster) StartRecorded(ctx context.Context) error {
	result, err := c.startRecorded(ctx)
	return cmp.Or(err, result.Err())
}

func (c *cluster) startRecorded(ctx context.Context) (engine.Result, error) {
	result, err := c.runRecorded(ctx, func(*driver.Options) {})
	if wasCutOff(result, err) {
		err = errors.Join(err, c.startLater())
	}
	return result, err
}

// wasCutOff reports whether a pass has failed because the cluster did not answer, or did not take the login.
func wasCutOff(result engine.Result, err error) bool {
	isCutOff := func(step engine.Step) bool { return step.Fault != nil && step.Fault.Reason == runner.Unreachable }
	reason := engine.FaultOf(err).Reason
	return reason == runner.Unreachable || reason == "login-refused" || slices.ContainsFunc(result.Steps, isCutOff)
}

// startLater leaves a lease, which the watcher or the next command ends. Kubernetes never starts what we have stopped.
func (c *cluster) startLater() error {
	c.Journal.Lease = &history.Lease{Stopped: true}
	return c.Journal.Save()
}

func (c *cluster) Start(ctx context.Context) (engine.Result, error) {
	c.Record.Stopped, c.Record.Paused = nil, false
	if err := c.Record.Save(); err != nil {
		return engine.Result{}, err
	}
	return c.startRecorded(ctx)
}

func (c *cluster) Restart(ctx context.Context, given []string) (engine.Result, error) {
	names, err := c.Record.ChooseApps(given)
	if err != nil {
		return engine.Result{}, err
	}
	return c.runRecorded(ctx, func(options *driver.Options) { options.Restart = names })
}

func (c *cluster) Stop(ctx context.Context, stop *site.Stop) error {
	if err := c.Record.MarkStopped(stop); err != nil {
		return err
	}
	return c.Halt(ctx, runner.Choice{All: true})
}

// Halt leaves a new container running that writes no data: going back replaces it, and for replicas without downtime.
func (c *cluster) Halt(ctx context.Context, choice runner.Choice) error {
	dependants, err := c.dependants(ctx)
	if err != nil {
		return err
	}
	left := map[string]bool{}
	var choose func(name string)
	choose = func(name string) {
		if !left[name] {
			left[name] = true
			for _, dependant := range dependants[name] {
				choose(dependant)
			}
		}
	}
	for name := range dependants {
		if choice.All || choice.Named[name] {
			choose(name)
		}
	}
	for len(left) > 0 {
		all := slices.Collect(maps.Keys(left))
		next := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
			return slices.ContainsFunc(dependants[name], func(dependant string) bool { return left[dependant] })
		})
		if len(next) == 0 { // the two graphs of an attempt order them the opposite way
			next = all
		}
		if err := driver.Stop(ctx, c.Client, c.Record.Name, next); err != nil {
			return err
		}
		maps.DeleteFunc(left, func(name string, _ bool) bool { return slices.Contains(next, name) })
	}
	return nil
}

// dependants has each container that may run, with those that need it. A killed command may have left one that no graph has.
func (c *cluster) dependants(ctx context.Context) (map[string][]string, error) {
	graphs, dependants, known := []engine.Graph{c.Record.Graph}, map[string][]string{}, map[string]bool{}
	if a := c.Journal.Attempt; a != nil {
		graphs = append(graphs, a.Graph, a.From.Graph)
	}
	for _, g := range graphs {
		nodes, needs, err := g.Sorted()
		if err != nil {
			return nil, err
		}
		for i, node := range nodes {
			if node.Kind != topology.KindContainer {
				continue
			}
			dependants[node.Name], known[kube.Name(node.Name)] = slices.Clip(dependants[node.Name]), true
			for _, need := range needs[i] {
				if name := nodes[need].Name; nodes[need].Kind == topology.KindContainer {
					dependants[name] = append(dependants[name], node.Name)
				}
			}
		}
	}
	live, err := c.Client.List(ctx, kube.Deployment, kube.Job, kube.CronJob)
	for _, object := range live {
		if driver.Owner(object) == c.Record.Name && !known[object.Name] {
			dependants[object.Name] = nil
		}
	}
	return dependants, err
}

func (c *cluster) NewOutput(ctx context.Context) (map[string][]string, error) {
	a := c.Journal.Attempt
	specs, err := store.Specs(a.Graph)
	live, problem := c.Client.List(ctx, api.Pod, kube.Secret)
	if err = cmp.Or(err, problem); err != nil || a.Trial.IsZero() {
		return nil, err
	}
	output, pods := map[string][]string{}, live.Pods()
	for name, spec := range specs {
		// One that has failed to come up has left its output with its step.
		if own := pods[kube.Name(name)]; len(own) > 0 && a.Reached {
			output[name] = c.Masked(ctx, c.Client.LastLines(ctx, own[len(own)-1].Name, false), spec, vaultOf(live))
		}
	}
	return output, nil
}

func (c *cluster) Running(context.Context) (running []runner.Container, err error) {
	specs, err := store.Specs(c.Record.Graph)
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		if c.Record.Stopped == nil && (specs[name].Job == nil || specs[name].IsScheduled()) {
			running = append(running, runner.Container{ID: name, Name: name})
		}
	}
	return running, err
}

// EndLease does not wait for the pods, since whoever has found the lease has other work.
func (c *cluster) EndLease(ctx context.Context) error {
	lease := c.Journal.Lease
	if lease == nil {
		return nil
	}
	if lease.Stopped && c.Record.Exists() && c.Record.Stopped == nil && c.IsAtHome() {
		result, err := c.runRecorded(ctx, func(options *driver.Options) { options.NoWait = true })
		if err == nil && wasCutOff(result, nil) {
			err = engine.TransientFault(runner.Unreachable, result.Err())
		}
		if wasCutOff(result, err) {
			return fmt.Errorf("its containers have yet to be started again: %w", err)
		}
		if err := cmp.Or(err, result.Err()); err != nil { // a lease that stayed would refuse the command that mends this
			c.Env.Log.For(c.Record.Name).Warnf("it does not start again: %s", err)
		}
	}
	c.Journal.Lease = nil
	return c.Journal.Save()
}

func (c *cluster) Remove(ctx context.Context) (engine.Result, error) {
	r, err := c.prepare(ctx, engine.Graph{Name: c.Record.Name}, runner.Options{Unguarded: true}, asPinned)
	if err != nil {
		return engine.Result{}, err
	}
	if err := r.makePlan(ctx); err != nil {
		return engine.Result{}, err
	}
	if !c.Record.Exists() && len(r.plan.Work()) == 0 {
		return engine.Result{}, store.NotApplied(c.Env.Config, topology.Kubernetes, c.Record.Name)
	}
	if err := c.Halt(ctx, runner.Choice{All: true}); err != nil { // so that each stops before what it needs
		return engine.Result{}, err
	}
	result := r.plan.Apply(ctx, engine.Options{Log: c.Env.Log})
	for _, object := range r.Live.Sorted() {
		if object.Kind == kube.Claim && driver.Owner(object) == c.Record.Name {
			result.Notes = append(result.Notes, fmt.Sprintf("The claim %s stays, until you run 'mothership kubernetes purge %[1]s'.", object.Name))
		}
	}
	if !result.OK() {
		return result, nil
	}
	return result, c.MarkRemoved()
}
