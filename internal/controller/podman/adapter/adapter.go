// Package adapter makes Podman a runner.Runtime. The methods are documented there.
package adapter

import (
	"context"
	"slices"

	"mothership/internal/backup"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/label"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/controller/podman/trial"
	"mothership/internal/engine"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

type adapter struct{ *driver.Topology }

// Of wraps a topology that is open.
func Of(t *driver.Topology) *runner.Topology {
	return &runner.Topology{State: &t.State, Runtime: adapter{t}}
}

// Unwrap undoes Of.
func Unwrap(t *runner.Topology) *driver.Topology { return t.Runtime.(adapter).Topology }

// Open is Podman's runner.Opener.
func Open(ctx context.Context, env local.Env, name string, mode runner.Mode) (*runner.Topology, error) {
	client, err := api.Connect(ctx, env.Settings.Podman)
	if err != nil {
		return nil, err
	}
	return Opener(client)(ctx, env, name, mode)
}

// Opener is Open on a Podman that is connected.
func Opener(client *api.Client) runner.Opener {
	openers := map[runner.Mode]driver.Opener{runner.Look: driver.Look, runner.Lock: driver.Open, runner.Idle: driver.OpenIdle}
	return func(ctx context.Context, env local.Env, name string, mode runner.Mode) (*runner.Topology, error) {
		t, err := openers[mode](ctx, env, client, name)
		if err != nil {
			return nil, err
		}
		return Of(t), nil
	}
}

func (a adapter) Open(ctx context.Context, name string, mode runner.Mode) (*runner.Topology, error) {
	return Opener(a.Client)(ctx, a.Env, name, mode)
}

func (a adapter) IsLocal() bool   { return a.Client.Local }
func (a adapter) Address() string { return a.Client.Runtime() }

func (a adapter) Plan(ctx context.Context, g engine.Graph, options runner.Options) (runner.Rollout, error) {
	return rollout.New(ctx, a.Topology, g, options)
}

func (a adapter) Preview(ctx context.Context, g engine.Graph, options runner.Options) (engine.Result, error) {
	return rollout.Preview(ctx, a.Topology, g, options)
}

func (a adapter) Drift(ctx context.Context) (engine.Result, error) {
	d, err := a.NewDriver(a.Record.Graph)
	if err != nil {
		return engine.Result{}, err
	}
	return engine.Preview[api.Container](ctx, d, engine.Request{Graph: a.Record.Graph})
}

func (a adapter) Halt(ctx context.Context, choice runner.Choice) error {
	return a.Topology.Stop(ctx, func(name string, c api.Container) bool {
		return choice.All || choice.Named[name] || choice.New && c.ID != a.Journal.Attempt.Containers[name]
	})
}

func (a adapter) StartRecorded(ctx context.Context) error {
	return rollout.StartRecorded(ctx, a.Topology)
}

func (a adapter) Stop(ctx context.Context, stop *site.Stop) error {
	return rollout.Stop(ctx, a.Topology, stop)
}

func (a adapter) Start(ctx context.Context) (engine.Result, error) {
	return rollout.Start(ctx, a.Topology)
}

func (a adapter) Restart(ctx context.Context, containers []string) (engine.Result, error) {
	return rollout.Restart(ctx, a.Topology, containers)
}

func (a adapter) Remove(ctx context.Context) (engine.Result, error) {
	return rollout.Remove(ctx, a.Topology)
}

func (a adapter) NewOutput(ctx context.Context) (map[string][]string, error) {
	attempt := a.Journal.Attempt
	specs, err := store.Specs(attempt.Graph)
	if err != nil {
		return nil, err
	}
	own, err := a.Own(ctx)
	output := map[string][]string{}
	for _, c := range own {
		if spec := specs[c.Name()]; spec != nil && c.ID != attempt.Containers[c.Name()] {
			output[c.Name()] = a.Output(ctx, c.ID, spec)
		}
	}
	return output, err
}

func (a adapter) Frozen(ctx context.Context) (string, error) {
	own, err := a.Own(ctx)
	if i := slices.IndexFunc(own, func(c api.Container) bool { return c.State == "paused" }); i >= 0 {
		return own[i].Name(), nil
	}
	return "", err
}

func (a adapter) Running(ctx context.Context) (running []runner.Container, err error) {
	own, err := a.Own(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range own {
		if c.Running() {
			running = append(running, runner.Container{ID: c.ID, Name: c.Labels[label.Name]})
		}
	}
	nodes, _, err := a.Record.Graph.Sorted()
	position := func(c runner.Container) int {
		return slices.IndexFunc(nodes, func(n engine.Node) bool { return n.Kind == topology.KindContainer && n.Name == c.Name })
	}
	slices.SortFunc(running, func(a, b runner.Container) int { return position(a) - position(b) })
	return running, err
}

func (a adapter) Freeze(ctx context.Context, id string) error { return a.Client.Pause(ctx, id) }

func (a adapter) PrepareTrial(ctx context.Context, g engine.Graph) (runner.Trial, backup.Trial, error) {
	return trial.Prepare(ctx, a.Topology, g)
}

func (a adapter) RunTrial(ctx context.Context, asked runner.Trial) (runner.Outcome, error) {
	return trial.Run(ctx, a.Topology, asked)
}
