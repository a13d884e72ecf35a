package podman

import (
	"context"
	"errors"
	"fmt"

	"mothership/internal/component"
	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

func services() []component.Service {
	return []component.Service{{Name: topology.Service, Verbs: map[component.ServiceVerb]component.ServiceFunc{
		component.Install: installModule, component.Update: updateModule, component.Test: testModule,
		component.Delete: deleteModule, component.Snapshot: snapshotModule, component.Fingerprint: fingerprintModule,
		component.Plan: planModule,
	}}}
}

// topologyOf names the applied topology of a module, or "". Most bear the module's name, which spares a sweep reading all for each.
func topologyOf(env local.Env, name string) (string, error) {
	if r, err := store.Read(env.Config, name); err == nil && r.Module == name {
		return name, nil
	}
	records, err := store.All(env.Config)
	for _, r := range records {
		if r.Module == name {
			return r.Name, nil
		}
	}
	return "", err
}

// releaseGraph compiles the topology that a module's release has now.
func releaseGraph(env local.Env, name string) (engine.Graph, error) {
	s, err := env.Config.SiteIfAny()
	if err != nil {
		return engine.Graph{}, err
	}
	m, err := module.Read(env.Config, name)
	if err != nil {
		return engine.Graph{}, err
	}
	g, found := topology.OfModule(s, m)
	return g, found.Err()
}

func planModule(ctx context.Context, env local.Env, request component.ServiceRequest) (component.ServiceReply, error) {
	g, err := releaseGraph(env, request.Module)
	if err != nil {
		return component.ServiceReply{}, err
	}
	return component.Converged(serveRequest(ctx, env, engine.Request{Graph: g}, false))
}

// withRelease opens, for a module, the record of the topology that its release has now.
func withRelease(ctx context.Context, env local.Env, name string, do func(*driver.Topology, engine.Graph) error) error {
	g, err := releaseGraph(env, name)
	if err != nil {
		return err
	}
	applied, err := topologyOf(env, name)
	if err != nil {
		return err
	}
	if applied != "" && applied != g.Name {
		return fmt.Errorf("its topology was %q and is now %q: remove the old one with 'container-manager remove %[1]s --force'", applied, g.Name)
	}
	return with(ctx, env, g.Name, func(t *driver.Topology) error {
		if owner := t.Record.Module; owner != name && owner != "" {
			return fmt.Errorf("topology %q belongs to module %q: for a second instance, put ${var.instance} in its names", g.Name, owner)
		}
		t.Record.Module = name
		return do(t, g)
	})
}

func installModule(ctx context.Context, env local.Env, request component.ServiceRequest) (component.ServiceReply, error) {
	var result engine.Result
	err := withRelease(ctx, env, request.Module, func(t *driver.Topology, g engine.Graph) (err error) {
		existed := t.Record.Exists()
		result, err = rollout.Apply(ctx, t, g, rollout.Options{Adopt: request.Adopt})
		if !result.OK() && !existed && t.Record.Exists() {
			_, problem := rollout.Remove(context.WithoutCancel(ctx), t)
			err = errors.Join(err, problem)
		}
		return err
	})
	return component.Converged(result, err)
}

func updateModule(ctx context.Context, env local.Env, request component.ServiceRequest) (component.ServiceReply, error) {
	var result engine.Result
	err := withRelease(ctx, env, request.Module, func(t *driver.Topology, g engine.Graph) (err error) {
		options := rollout.Options{Release: true, Adopt: request.Adopt, Options: topology.Options{Settle: env.Settings.Podman.Settle.Duration}}
		result, err = rollout.Apply(ctx, t, g, options)
		return err
	})
	return component.Converged(result, err)
}

func fingerprintModule(ctx context.Context, env local.Env, request component.ServiceRequest) (reply component.ServiceReply, err error) {
	err = withRelease(ctx, env, request.Module, func(t *driver.Topology, g engine.Graph) (err error) {
		reply.Fingerprint, err = t.ImageDigests(ctx, g)
		return err
	})
	return reply, err
}

// testModule never finds a fatal fault, since an update is what mends a topology that is down.
func testModule(ctx context.Context, env local.Env, request component.ServiceRequest) (component.ServiceReply, error) {
	name := request.Module
	var list observe.WorkloadList
	applied, err := topologyOf(env, name)
	if err == nil && applied == "" {
		err = errors.New("its topology has not been applied")
	} else if err == nil {
		list, err = workloadsOf(ctx, env, applied)
	}
	checks := component.Checks{}
	if err != nil {
		checks = append(checks, component.CheckResult{Component: name, Check: "containers", Status: component.Failed, Detail: err.Error()})
	}
	for _, w := range list {
		check := component.CheckResult{Component: w.Name, Check: "runs", Status: component.Passed}
		if w.State != observe.Running {
			check.Status = component.Failed
		}
		checks = append(checks, check)
	}
	return component.ServiceReply{Checks: checks}, nil
}

func deleteModule(ctx context.Context, env local.Env, request component.ServiceRequest) (component.ServiceReply, error) {
	applied, err := topologyOf(env, request.Module)
	if err != nil || applied == "" {
		return component.ServiceReply{}, err
	}
	var result engine.Result
	err = with(ctx, env, applied, func(t *driver.Topology) (err error) {
		result, err = rollout.Remove(ctx, t)
		return err
	})
	return component.Converged(result, err)
}

// snapshotModule keeps the graph, with its images by id, for the length of one update. Data is no part of it.
func snapshotModule(ctx context.Context, env local.Env, request component.ServiceRequest) (reply component.ServiceReply, err error) {
	applied, err := topologyOf(env, request.Module)
	asked := request.Snapshot
	switch {
	case err != nil:
		return reply, err
	case asked.Action == component.ListSnapshots:
		return reply, component.Absent("a topology keeps a snapshot only for the length of an update")
	case applied == "":
		return reply, component.Absent("its topology has not been applied")
	}
	err = with(ctx, env, applied, func(t *driver.Topology) (err error) {
		switch saved := t.Record.Snapshot; asked.Action {
		case component.CreateSnapshot:
			t.Record.Snapshot = &store.Snapshot{Name: asked.Name, Graph: t.Record.Graph}
			err = t.Record.Save()
		case component.DeleteSnapshot, component.PruneSnapshots:
			t.Record.Snapshot = nil
			err = errors.Join(t.Record.Save(), t.TidySecrets(ctx))
		case component.RestoreSnapshot:
			if saved == nil || saved.Name != asked.Name {
				return fmt.Errorf("topology %q has no snapshot %s", applied, asked.Name)
			}
			reply, err = component.Converged(rollout.Apply(ctx, t, saved.Graph, rollout.Options{}))
		}
		return err
	})
	return reply, err
}
