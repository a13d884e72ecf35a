package adapter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A rollout is the cluster's runner.Rollout.
type rollout struct {
	*cluster
	driver.Target
	options  runner.Options
	driver   *driver.Driver
	plan     *engine.Plan[*api.Object]
	deferred []string
}

// prepare reads a graph's secrets, and translates it. Its images are as they are.
func (c *cluster) prepare(ctx context.Context, g engine.Graph, options runner.Options, choose func(map[string]*topology.Container) error) (*rollout, error) {
	if options.CarryData {
		return nil, errors.New("--carry-data works only on Podman")
	}
	r := &rollout{cluster: c, options: options}
	specs, err := store.Specs(g)
	if err != nil {
		return nil, err
	}
	if !options.Unguarded && !options.StartEmpty {
		err = c.requireSameData(specs)
	}
	// The translation comes first, since it refuses without a request.
	if _, problem := driver.New(ctx, c.State, c.Client, driver.Target{Graph: g}, driver.Options{}); err != nil || problem != nil {
		return nil, cmp.Or(problem, err)
	}
	if err := choose(specs); err != nil {
		return nil, err
	}
	if r.Live, err = c.Client.List(ctx, driver.Kinds...); err != nil {
		return nil, err
	}
	if r.Values, err = c.readSecrets(ctx, specs, r.Live, options.StartEmpty); err != nil {
		return nil, err
	}
	if r.Graph, err = topology.WithContainers(g, specs); err != nil {
		return nil, err
	}
	r.driver, err = driver.New(ctx, c.State, c.Client, r.Target,
		driver.Options{Adopt: options.Adopt, StartEmpty: options.StartEmpty, Refill: options.Refill, RunsJobs: !options.Back})
	return r, err
}

// asPinned leaves the images of a graph that has been applied.
func asPinned(map[string]*topology.Container) error { return nil }

// requireSameData refuses containers that would start without data that the topology had.
func (c *cluster) requireSameData(specs map[string]*topology.Container) error {
	former, err := store.Specs(c.Former)
	mounted := store.VolumesOf(specs, nil)
	for _, name := range store.VolumesOf(former, nil) {
		if _, held := c.Record.Volumes[name]; held && !slices.Contains(mounted, name) {
			return &engine.Fault{Class: engine.Permanent, Reason: "data-left", Consent: "--start-empty", Err: fmt.Errorf(
				"the volume %s holds data, and no container would mount it: keep its name, or leave its data behind with --start-empty", name)}
		}
	}
	return err
}

func (c *cluster) Plan(ctx context.Context, g engine.Graph, options runner.Options) (runner.Rollout, error) {
	var deferred []string
	r, err := c.prepare(ctx, g, options, func(specs map[string]*topology.Container) (err error) {
		if c.Journal.Attempt == nil || options.Images != runner.AsTagged { // an attempt's graphs are pinned, as far as they can be
			deferred, err = c.pinImages(ctx, specs, options)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.deferred = append(deferred, c.Deferred...)
	return r, r.makePlan(ctx)
}

func (r *rollout) makePlan(ctx context.Context) (err error) {
	r.plan, err = engine.NewPlan[*api.Object](ctx, r.lock, r.driver, r.driver.Request())
	return err
}

func (c *cluster) Preview(ctx context.Context, g engine.Graph, options runner.Options) (engine.Result, error) {
	r, err := c.prepare(ctx, g, options, func(specs map[string]*topology.Container) error {
		c.chooseImages(specs, options)
		return nil
	})
	if err != nil {
		return engine.Result{}, err
	}
	result, err := engine.Preview[*api.Object](ctx, r.driver, r.driver.Request())
	if len(result.Steps) > 0 {
		result.Notes = r.driver.Notes
	}
	return result, err
}

func (c *cluster) Drift(ctx context.Context) (engine.Result, error) {
	return c.Preview(ctx, c.Record.Graph, runner.Options{})
}

func (r *rollout) Check(ctx context.Context) engine.Result {
	result := r.plan.Check(ctx, engine.Options{Log: r.Env.Log})
	result.Deferred = r.deferred
	return result
}

func (r *rollout) Changes() bool {
	return essenceOf(r.Graph) != essenceOf(r.Record.Graph) || slices.ContainsFunc(r.plan.Work(), func(w driver.Work) bool { return w.Adopt })
}

// essenceOf is all of a graph that becomes an object.
func essenceOf(g engine.Graph) string {
	specs := map[string]json.RawMessage{}
	for _, node := range g.Nodes {
		specs[node.Kind+"/"+node.Name] = node.Spec
	}
	text, _ := json.Marshal([]any{specs, topology.RoutesOf(g)}) // it is plain data
	return string(text)
}

func (r *rollout) IsIdle() bool { return !r.Changes() && len(r.plan.Work()) == 0 }

func (r *rollout) MakesContainers() bool {
	return slices.ContainsFunc(r.plan.Work(), func(w driver.Work) bool {
		keepsPods := w.Action == engine.Update && w.Kind == kube.Deployment && !slices.Contains(w.Effects, engine.Interrupts)
		return api.RunsPods(w.Kind) && w.Action != engine.Delete && !keepsPods
	})
}

func (r *rollout) Moves() map[string]string { return nil }

func (r *rollout) Pin(ctx context.Context, a *history.Attempt) error {
	a.Graph = r.Graph
	for _, node := range r.Graph.Nodes {
		if node.Kind == topology.KindVolume && r.Live.Claim(node.Name) == nil {
			a.Fresh = append(a.Fresh, node.Name)
		}
	}
	return r.putSecrets(ctx, r.Values, r.Live)
}

func (r *rollout) Run(ctx context.Context) (engine.Result, error) {
	changes := r.Changes()
	result, err := r.apply(ctx)
	if err != nil {
		return result, err
	}
	result.Deferred = r.deferred
	reached, touched := runner.Reached(result), slices.ContainsFunc(result.Steps, hasActed)
	switch {
	case reached || !r.Record.Proven && touched:
		r.Record.Graph, r.Record.Proven = r.Graph, reached
		if touched {
			result.Notes = r.driver.Notes
		}
	case !r.Record.Proven:
		return result, nil // a first apply that was refused leaves nothing to remember
	case changes && touched && !r.options.LeaveDown:
		problem := r.StartRecorded(context.WithoutCancel(ctx))
		if result.RolledBack = problem == nil; problem != nil {
			result.Notes = []string{"Putting the previous containers back failed: " + problem.Error()}
		}
	}
	r.Journal.Removed, r.Journal.Runtime = nil, r.Address()
	if r.options.Back && wasCutOff(result, nil) {
		err = r.startLater()
	}
	return result, errors.Join(err, r.Save())
}

func hasActed(step engine.Step) bool {
	return step.Action != engine.Wait && step.Action != engine.Manual && (step.Status == engine.Done || step.Status == engine.Failed)
}

// apply does the plan's steps, and notes in memory what they have made.
func (r *rollout) apply(ctx context.Context) (engine.Result, error) {
	if err := r.putSecrets(ctx, r.Values, r.Live); err != nil {
		return engine.Result{}, err
	}
	// A change is all or nothing. A start of the recorded graph brings up what it can.
	result := r.plan.Apply(ctx, engine.Options{Log: r.Env.Log, StopEarly: !r.options.Back, AwaitAll: true})
	if runner.Reached(result) && r.options.Settle > 0 && (r.Record.Proven || r.options.SettleAll) {
		r.driver.Settle(ctx, result.Steps, r.options.Settle)
	}
	r.driver.Remember(runner.Reached(result))
	specs, err := store.Specs(r.Graph)
	vault := func(_ context.Context, digest string) (string, error) { return string(r.Values[digest]), nil }
	output := map[string][]string{}
	for i, step := range result.Steps {
		if container, lines := r.driver.Output(step); lines != nil {
			result.Steps[i].Output = r.Masked(ctx, lines, specs[container], vault)
			output[container] = result.Steps[i].Output
		}
	}
	if len(output) > 0 {
		r.Journal.Output = output
	}
	return result, err
}
