package podman

import (
	"context"
	"errors"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/converge"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

func service() cli.Service {
	return cli.Service{Name: topology.Service, Verbs: map[component.ServiceVerb]cli.ServiceFunc{
		component.Install: installModule, component.Update: updateModule, component.Test: testModule,
		component.Delete: deleteModule, component.Snapshot: snapshotModule, component.Fingerprint: fingerprintModule,
		component.Plan: planModule,
	}}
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

func planModule(ctx context.Context, call *cli.Call, name string, _ []string) error {
	g, err := releaseGraph(call.Env, name)
	if err != nil {
		return err
	}
	return call.Converged(serveRequest(ctx, call.Env, engine.Request{Graph: g}, false))
}

// withRelease opens, for a module, the record of the topology that its release has now.
func withRelease(ctx context.Context, env local.Env, name string, do func(*converge.Topology, engine.Graph) error) error {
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
	return with(ctx, env, g.Name, func(t *converge.Topology) error {
		if owner := t.Record.Module; owner != name && owner != "" {
			return fmt.Errorf("topology %q belongs to module %q: for a second instance, put ${var.instance} in its names", g.Name, owner)
		}
		t.Record.Module = name
		return do(t, g)
	})
}

func installModule(ctx context.Context, call *cli.Call, name string, _ []string) error {
	return withRelease(ctx, call.Env, name, func(t *converge.Topology, g engine.Graph) error {
		existed := t.Record.Exists()
		result, err := t.Apply(ctx, g, converge.Options{})
		if !result.OK() && !existed && t.Record.Exists() {
			_, problem := t.Remove(context.WithoutCancel(ctx))
			err = errors.Join(err, problem)
		}
		return call.Served(result, err)
	})
}

func updateModule(ctx context.Context, call *cli.Call, name string, _ []string) error {
	return withRelease(ctx, call.Env, name, func(t *converge.Topology, g engine.Graph) error {
		options := converge.Options{Release: true, Options: topology.Options{Settle: call.Env.Settings.Podman.Settle.Duration}}
		result, err := t.Apply(ctx, g, options)
		return call.Served(result, err)
	})
}

func fingerprintModule(ctx context.Context, call *cli.Call, name string, _ []string) error {
	return withRelease(ctx, call.Env, name, func(t *converge.Topology, g engine.Graph) error {
		digests, err := t.ImageDigests(ctx, g)
		if err != nil {
			return err
		}
		return call.Printf("%s", digests)
	})
}

// testModule never finds a fatal fault, since an update is what mends a topology that is down.
func testModule(ctx context.Context, call *cli.Call, name string, _ []string) error {
	var list observe.WorkloadList
	applied, err := topologyOf(call.Env, name)
	if err == nil && applied == "" {
		err = errors.New("its topology has not been applied")
	} else if err == nil {
		list, err = workloadsOf(ctx, call.Env, applied)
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
	return call.Finish(checks, cli.FailedUnless(len(checks.Failures()) == 0))
}

func deleteModule(ctx context.Context, call *cli.Call, name string, _ []string) error {
	applied, err := topologyOf(call.Env, name)
	if err != nil || applied == "" {
		return err
	}
	return with(ctx, call.Env, applied, func(t *converge.Topology) error {
		result, err := t.Remove(ctx)
		return call.Served(result, err)
	})
}

// snapshotModule keeps the graph, with its images by id, for the length of one update. Data is no part of it.
func snapshotModule(ctx context.Context, call *cli.Call, name string, args []string) error {
	applied, err := topologyOf(call.Env, name)
	switch {
	case err != nil:
		return err
	case len(args) == 1 && args[0] == "list":
		return component.Absent("a topology keeps a snapshot only for the length of an update")
	case len(args) != 2:
		return cli.Usagef("give create, restore or delete and a snapshot's name, or prune and a number")
	case applied == "":
		return component.Absent("its topology has not been applied")
	}
	return with(ctx, call.Env, applied, func(t *converge.Topology) error {
		switch saved := t.Record.Snapshot; {
		case args[0] == "create":
			t.Record.Snapshot = &store.Snapshot{Name: args[1], Graph: t.Record.Graph}
			return t.Record.Save()
		case args[0] != "restore":
			t.Record.Snapshot = nil
			return errors.Join(t.Record.Save(), t.TidySecrets(ctx))
		case saved == nil || saved.Name != args[1]:
			return fmt.Errorf("topology %q has no snapshot %s", applied, args[1])
		default:
			result, err := t.Apply(ctx, saved.Graph, converge.Options{})
			return call.Served(result, err)
		}
	})
}
