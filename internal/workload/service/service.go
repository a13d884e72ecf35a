// Package service does a module's verbs on its topology, on any runtime.
package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"mothership/internal/component"
	"mothership/internal/component/observe"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/proxy"
	"mothership/internal/site/local"
	"mothership/internal/workload/attempt"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A Host is a runtime as a whole.
type Host struct {
	On   topology.Runtime
	Open runner.Opener
	// Workloads lists the containers of one topology.
	Workloads func(ctx context.Context, env local.Env, name string) (observe.WorkloadList, error)
	Conversions
}

// Conversions is what a runtime does for a release that was converted from a Compose file.
type Conversions interface {
	// Adapt completes a graph with what only the runtime knows.
	Adapt(c Call, t *runner.Topology, g engine.Graph) (engine.Graph, error)
	// CheckNeeds refuses a release whose local images or external volumes are missing.
	CheckNeeds(ctx context.Context, c Call, t *runner.Topology) error
	// TakesOver reports whether all that is in the way of a new module is its own Compose project, which is then adopted unasked.
	TakesOver(ctx context.Context, c Call, t *runner.Topology, g engine.Graph) (bool, error)
}

// A Call is one request for a module's topology.
type Call struct {
	component.ServiceRequest
	Asked history.Request
	Env   local.Env
	// Needs are those of a converted release.
	Needs conversion.Needs
	host  Host
}

// Services declares the runtime's service.
func (h Host) Services() []component.Service {
	verbs := map[component.ServiceVerb]func(Call, context.Context) (component.ServiceReply, error){
		component.Install: Call.install, component.Update: Call.update, component.Test: Call.test,
		component.Delete: Call.delete, component.Generation: Call.generation, component.Fingerprint: Call.fingerprint,
		component.Plan: Call.plan,
	}
	service := component.Service{Name: h.On.Service(), Verbs: map[component.ServiceVerb]component.ServiceFunc{}}
	for verb, do := range verbs {
		service.Verbs[verb] = func(ctx context.Context, env local.Env, request component.ServiceRequest) (component.ServiceReply, error) {
			call := Call{ServiceRequest: request, Env: env, host: h}
			if request.Detail != nil {
				if err := json.Unmarshal(request.Detail, &call.Asked); err != nil {
					return component.ServiceReply{}, fmt.Errorf("--detail: %w", err)
				}
			}
			var err error
			if call.Needs, err = conversion.ReadNeeds(call.Asked.Files.Converted); err != nil {
				return component.ServiceReply{}, err
			}
			return do(call, ctx)
		}
	}
	return []component.Service{service}
}

func (c Call) applied() (string, error) { return store.OfModule(c.Env.Config, c.host.On, c.Module) }

// graph compiles the topology from the files that the request names. Without a request's detail, those are the checkout's.
// A topology keeps the name under which it was first applied, since its secrets and its data go by that name.
func (c Call) graph(ctx context.Context) (g engine.Graph, err error) {
	m, err := module.Read(c.Env.Config, c.Module)
	if err != nil {
		return g, err
	}
	name, err := c.applied()
	if err != nil {
		return g, err
	}
	switch {
	case c.Detail == nil:
		s, err := c.Env.Config.SiteIfAny()
		if err != nil {
			return g, err
		}
		releases := lifecycle.OpenStore(ctx, c.Env, s)
		defer releases.Close()
		compiled, found := releases.Compile(m)
		compiled.Name = cmp.Or(name, compiled.Name)
		return compiled, found.Err()
	case c.Asked.Files.Dir == "" && name == "":
		return g, fmt.Errorf("the files of its release are unknown: run 'mothership update %s'", c.Module)
	case c.Asked.Files.Dir == "":
		record, err := store.Read(c.Env.Config, c.host.On, name)
		if err != nil {
			return g, err
		}
		return record.Graph, nil
	}
	g, err = c.Asked.Files.Graph(m)
	if j, _ := history.OfModule(c.Env.Config, c.Module); name == "" && j != nil && j.Removed != nil {
		name = j.Name
	}
	if err != nil {
		return g, err
	}
	g.Name = cmp.Or(name, g.Name)
	return topology.WithOneOffs(g, c.Needs.OneOffs), nil
}

// withGraph opens the module's topology, and compiles its graph.
func (c Call) withGraph(ctx context.Context, mode runner.Mode, do func(*runner.Topology, engine.Graph) error) error {
	g, err := c.graph(ctx)
	if err != nil {
		return err
	}
	return c.host.Open.With(ctx, c.Env, g.Name, mode, func(t *runner.Topology) error {
		if err := t.RequireHome(c.Verb == component.Install); err != nil {
			return err
		}
		if owner := t.Record.Module; owner != c.Module && owner != "" {
			return fmt.Errorf("topology %q belongs to module %q: for a second instance, put ${var.instance} in its names", g.Name, owner)
		}
		t.Claim(c.Module)
		if g, err = c.mount(t, g); err != nil {
			return err
		}
		if g, err = c.host.Adapt(c, t, g); err != nil {
			return err
		}
		if g, t.Deferred, err = ResolveRoutes(t, c.Module, g); err != nil {
			return err
		}
		return do(t, g)
	})
}

// ResolveRoutes completes a graph's routes from the config of its module. owner is "" for a topology from a file.
func ResolveRoutes(t *runner.Topology, owner string, g engine.Graph) (_ engine.Graph, warnings []string, err error) {
	m := module.Module{Name: g.Name}
	if owner != "" {
		if m, err = module.Read(t.Env.Config, owner); err != nil {
			return g, nil, err
		}
	}
	return proxy.Resolve(t.Env, m, g, t.Former)
}

// mount gives read-only mounts their copies. A container that still mounts the checkout is not replaced for that alone.
// A runtime on another host cannot see the copies.
func (c Call) mount(t *runner.Topology, g engine.Graph) (engine.Graph, error) {
	if !t.IsLocal() {
		return g, nil
	}
	files := c.Asked.Files
	if !c.Asked.Changed {
		running, err := store.Specs(t.Record.Graph)
		if err != nil {
			return g, err
		}
		files.Mounts = maps.Clone(files.Mounts)
		for _, spec := range running {
			for _, bind := range spec.Binds {
				delete(files.Mounts, bind.Source)
			}
		}
	}
	return files.Mount(g)
}

func (c Call) options() runner.Options {
	return runner.Options{Adopt: c.Adopt, Images: runner.Kept, Options: topology.Options{Consent: c.Asked.Consent}}
}

func (c Call) plan(ctx context.Context) (component.ServiceReply, error) {
	var result engine.Result
	err := c.withGraph(ctx, runner.Look, func(t *runner.Topology, g engine.Graph) (err error) {
		result, err = t.Preview(ctx, g, c.options())
		return err
	})
	return component.Converged(result, err)
}

func (c Call) install(ctx context.Context) (component.ServiceReply, error) {
	var result engine.Result
	err := c.withGraph(ctx, runner.Idle, func(t *runner.Topology, g engine.Graph) (err error) {
		if err := t.Record.RequireStarted(); err != nil {
			return err
		}
		existed := t.Record.Exists()
		goal := attempt.Goal{Graph: g, Options: c.options()}
		goal.Options.Images = runner.AsTagged
		if err := c.host.CheckNeeds(ctx, c, t); err != nil {
			return err
		}
		takesOver, err := c.host.TakesOver(ctx, c, t, g)
		if err != nil {
			return err
		}
		goal.Options.Adopt = c.Adopt || takesOver
		if len(c.Needs.MayEnd) > 0 || takesOver { // or the watcher would run a one-off service again and again
			goal.Options.Settle, goal.Options.SettleNew = c.Env.Settings.Podman.Settle.Duration, true
		}
		result, err = attempt.Install(ctx, t, goal)
		if !result.OK() && !existed && t.Record.Exists() {
			_, problem := t.Remove(context.WithoutCancel(ctx))
			err = errors.Join(err, problem)
		}
		return err
	})
	return component.Converged(c.explainEnded(result), err)
}

// withApplied opens the module's topology, if it has one.
func (c Call) withApplied(ctx context.Context, mode runner.Mode, do func(*runner.Topology) error) error {
	name, err := c.applied()
	if err != nil {
		return err
	}
	if name == "" {
		return component.Absent("its topology has not been applied")
	}
	return c.host.Open.With(ctx, c.Env, name, mode, do)
}

// update applies what the verb generation has prepared.
func (c Call) update(ctx context.Context) (component.ServiceReply, error) {
	var result engine.Result
	err := c.withApplied(ctx, runner.Lock, func(t *runner.Topology) (err error) {
		options := runner.Options{SettleNew: true, Options: topology.Options{Settle: c.Env.Settings.Podman.Settle.Duration}}
		result, err = attempt.Apply(ctx, t, options)
		return err
	})
	if errors.Is(err, attempt.ErrNone) {
		err = engine.PermanentFault("not-prepared", fmt.Errorf("%w: run 'mothership update %s', which takes a snapshot first", err, c.Module))
	}
	return component.Converged(c.explainEnded(result), err)
}

func (c Call) fingerprint(ctx context.Context) (reply component.ServiceReply, err error) {
	err = c.withGraph(ctx, runner.Lock, func(t *runner.Topology, g engine.Graph) (err error) {
		var answer history.Reply
		reply.Fingerprint, answer.Changed, err = t.ImageDigests(ctx, g)
		reply.Detail, _ = json.Marshal(answer) // it is plain data
		return err
	})
	return reply, err
}

// test never finds a fatal fault, since an update is what mends a topology that is down.
func (c Call) test(ctx context.Context) (component.ServiceReply, error) {
	var list observe.WorkloadList
	applied, err := c.applied()
	if err == nil && applied == "" {
		err = errors.New("its topology has not been applied")
	} else if err == nil {
		list, err = c.host.Workloads(ctx, c.Env, applied)
	}
	checks := component.Checks{}
	if err != nil {
		checks = append(checks, component.CheckResult{Component: c.Module, Check: "containers", Status: component.Failed, Detail: err.Error()})
	}
	for _, w := range list {
		check := component.CheckResult{Component: w.Name, Check: "runs", Status: component.Passed}
		if !w.AsDeclared() {
			check.Check, check.Status = "it does not run", component.Failed
		}
		checks = append(checks, check)
	}
	return component.ServiceReply{Checks: checks}, nil
}

// delete keeps the generations of a module that is only archived.
func (c Call) delete(ctx context.Context) (component.ServiceReply, error) {
	name, err := c.applied()
	if j, _ := history.OfModule(c.Env.Config, c.Module); name == "" && j != nil && c.Destroy {
		name = j.Name
	}
	if err != nil || name == "" {
		return component.ServiceReply{}, err
	}
	var result engine.Result
	err = c.host.Open.With(ctx, c.Env, name, runner.Lock, func(t *runner.Topology) (err error) {
		if t.Record.Exists() {
			result, err = t.Remove(ctx)
		}
		if err == nil && result.OK() && c.Destroy {
			err = attempt.Forget(ctx, t)
		}
		return err
	})
	return component.Converged(result, err)
}

// explainEnded adds the way out for a service that Compose would have let end.
func (c Call) explainEnded(result engine.Result) engine.Result {
	for i, step := range result.Steps {
		if service := c.Needs.MayEnd[step.Name]; service != "" && step.Fault != nil && step.Fault.Reason == "stopped" {
			result.Steps[i].Error += fmt.Sprintf(`. If the service %s is meant to end, give it restart: "no" and no ports or health check, `+
				"and let others wait for it with condition: service_completed_successfully", service)
		}
	}
	return result
}
