package podman

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"mothership/internal/component"
	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/attempt"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// A moduleCall is one request for a module's topology.
type moduleCall struct {
	component.ServiceRequest
	detail history.Request
	env    local.Env
	// needs are those of a converted release.
	needs conversion.Needs
}

func services() []component.Service {
	verbs := map[component.ServiceVerb]func(moduleCall, context.Context) (component.ServiceReply, error){
		component.Install: moduleCall.install, component.Update: moduleCall.update, component.Test: moduleCall.test,
		component.Delete: moduleCall.delete, component.Generation: moduleCall.generation, component.Fingerprint: moduleCall.fingerprint,
		component.Plan: moduleCall.plan,
	}
	service := component.Service{Name: topology.Service, Verbs: map[component.ServiceVerb]component.ServiceFunc{}}
	for verb, do := range verbs {
		service.Verbs[verb] = func(ctx context.Context, env local.Env, request component.ServiceRequest) (component.ServiceReply, error) {
			call := moduleCall{ServiceRequest: request, env: env}
			if request.Detail != nil {
				if err := json.Unmarshal(request.Detail, &call.detail); err != nil {
					return component.ServiceReply{}, fmt.Errorf("--detail: %w", err)
				}
			}
			var err error
			if call.needs, err = conversion.ReadNeeds(call.detail.Files.Converted); err != nil {
				return component.ServiceReply{}, err
			}
			return do(call, ctx)
		}
	}
	return []component.Service{service}
}

func (c moduleCall) applied() (string, error) { return topologyOf(c.env.Config, c.Module) }

// topologyOf names a module's topology, or returns "". Most bear the module's name, which spares a sweep reading all for each.
func topologyOf(root site.Root, owner string) (string, error) {
	if r, err := store.Read(root, owner); err == nil && r.Module == owner {
		return owner, nil
	}
	records, err := store.All(root)
	for _, r := range records {
		if r.Module == owner {
			return r.Name, nil
		}
	}
	return "", err
}

// graph compiles the topology from the files that the request names. Without a request's detail, those are the checkout's.
// A topology keeps the name under which it was first applied, since its secrets and its data go by that name.
func (c moduleCall) graph(ctx context.Context) (g engine.Graph, err error) {
	m, err := module.Read(c.env.Config, c.Module)
	if err != nil {
		return g, err
	}
	name, err := c.applied()
	if err != nil {
		return g, err
	}
	switch {
	case c.Detail == nil:
		s, err := c.env.Config.SiteIfAny()
		if err != nil {
			return g, err
		}
		releases := lifecycle.OpenStore(ctx, c.env, s)
		defer releases.Close()
		compiled, found := releases.Compile(m)
		compiled.Name = cmp.Or(name, compiled.Name)
		return compiled, found.Err()
	case c.detail.Files.Dir == "" && name == "":
		return g, fmt.Errorf("the files of its release are unknown: run 'mothership update %s'", c.Module)
	case c.detail.Files.Dir == "":
		record, err := store.Read(c.env.Config, name)
		if err != nil {
			return g, err
		}
		return record.Graph, nil
	}
	g, err = c.detail.Files.Graph(m)
	if j, _ := history.OfModule(c.env.Config, c.Module); name == "" && j != nil && j.Removed != nil {
		name = j.Name
	}
	if err != nil {
		return g, err
	}
	g.Name = cmp.Or(name, g.Name)
	return topology.WithOneOffs(g, c.needs.OneOffs), nil
}

// withGraph opens the module's topology, and compiles its graph.
func (c moduleCall) withGraph(ctx context.Context, open opener, do func(*driver.Topology, engine.Graph) error) error {
	g, err := c.graph(ctx)
	if err != nil {
		return err
	}
	return open.with(ctx, c.env, g.Name, func(t *driver.Topology) error {
		if owner := t.Record.Module; owner != c.Module && owner != "" {
			return fmt.Errorf("topology %q belongs to module %q: for a second instance, put ${var.instance} in its names", g.Name, owner)
		}
		t.Claim(c.Module)
		if g, err = c.mount(t, g); err != nil {
			return err
		}
		if g, err = c.withOwnSocket(t, g); err != nil {
			return err
		}
		if g, t.Deferred, err = resolveRoutes(t, c.Module, g); err != nil {
			return err
		}
		return do(t, g)
	})
}

// mount gives read-only mounts their copies. A container that still mounts the checkout is not replaced for that alone.
// A Podman on another host cannot see the copies.
func (c moduleCall) mount(t *driver.Topology, g engine.Graph) (engine.Graph, error) {
	if !t.Client.Local {
		return g, nil
	}
	files := c.detail.Files
	if !c.detail.Changed {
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

func (c moduleCall) options() rollout.Options {
	return rollout.Options{Adopt: c.Adopt, Images: rollout.Kept, Options: topology.Options{Consent: c.detail.Consent}}
}

func (c moduleCall) plan(ctx context.Context) (component.ServiceReply, error) {
	var result engine.Result
	err := c.withGraph(ctx, driver.Look, func(t *driver.Topology, g engine.Graph) (err error) {
		result, err = rollout.Preview(ctx, t, g, c.options())
		return err
	})
	return component.Converged(result, err)
}

func (c moduleCall) install(ctx context.Context) (component.ServiceReply, error) {
	var result engine.Result
	err := c.withGraph(ctx, driver.OpenIdle, func(t *driver.Topology, g engine.Graph) (err error) {
		if err := t.Record.RequireStarted(); err != nil {
			return err
		}
		existed := t.Record.Exists()
		goal := attempt.Goal{Graph: g, Options: c.options()}
		goal.Options.Images = rollout.AsTagged
		if err := c.checkNeeds(ctx, t); err != nil {
			return err
		}
		takesOver, err := c.takesOver(ctx, t, g)
		if err != nil {
			return err
		}
		goal.Options.Adopt = c.Adopt || takesOver
		if len(c.needs.MayEnd) > 0 || takesOver { // or the watcher would run a one-off service again and again
			goal.Options.Settle, goal.Options.SettleNew = c.env.Settings.Podman.Settle.Duration, true
		}
		result, err = attempt.Install(ctx, t, goal)
		if !result.OK() && !existed && t.Record.Exists() {
			_, problem := rollout.Remove(context.WithoutCancel(ctx), t)
			err = errors.Join(err, problem)
		}
		return err
	})
	return component.Converged(c.explainEnded(result), err)
}

// withApplied opens the module's topology, if it has one.
func (c moduleCall) withApplied(ctx context.Context, open opener, do func(*driver.Topology) error) error {
	name, err := c.applied()
	if err != nil {
		return err
	}
	if name == "" {
		return component.Absent("its topology has not been applied")
	}
	return open.with(ctx, c.env, name, do)
}

// update applies what the verb generation has prepared.
func (c moduleCall) update(ctx context.Context) (component.ServiceReply, error) {
	var result engine.Result
	err := c.withApplied(ctx, driver.Open, func(t *driver.Topology) (err error) {
		options := rollout.Options{SettleNew: true, Options: topology.Options{Settle: c.env.Settings.Podman.Settle.Duration}}
		result, err = attempt.Apply(ctx, t, options)
		return err
	})
	if errors.Is(err, attempt.ErrNone) {
		err = engine.PermanentFault("not-prepared", fmt.Errorf("%w: run 'mothership update %s', which takes a snapshot first", err, c.Module))
	}
	return component.Converged(c.explainEnded(result), err)
}

func (c moduleCall) fingerprint(ctx context.Context) (reply component.ServiceReply, err error) {
	err = c.withGraph(ctx, driver.Open, func(t *driver.Topology, g engine.Graph) (err error) {
		var answer history.Reply
		reply.Fingerprint, answer.Changed, err = t.ImageDigests(ctx, g)
		reply.Detail, _ = json.Marshal(answer) // it is plain data
		return err
	})
	return reply, err
}

// test never finds a fatal fault, since an update is what mends a topology that is down.
func (c moduleCall) test(ctx context.Context) (component.ServiceReply, error) {
	var list observe.WorkloadList
	applied, err := c.applied()
	if err == nil && applied == "" {
		err = errors.New("its topology has not been applied")
	} else if err == nil {
		list, err = workloadsOf(ctx, c.env, applied)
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
func (c moduleCall) delete(ctx context.Context) (component.ServiceReply, error) {
	name, err := c.applied()
	if j, _ := history.OfModule(c.env.Config, c.Module); name == "" && j != nil && c.Destroy {
		name = j.Name
	}
	if err != nil || name == "" {
		return component.ServiceReply{}, err
	}
	var result engine.Result
	err = with(ctx, c.env, name, func(t *driver.Topology) (err error) {
		if t.Record.Exists() {
			result, err = rollout.Remove(ctx, t)
		}
		if err == nil && result.OK() && c.Destroy {
			err = attempt.Forget(ctx, t)
		}
		return err
	})
	return component.Converged(result, err)
}
