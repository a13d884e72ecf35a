package proxmox

import (
	"cmp"
	"context"
	"errors"

	"mothership/internal/component"
	"mothership/internal/controller/proxmox/driver"
	"mothership/internal/engine"
	"mothership/internal/guest"
	"mothership/internal/module"
	"mothership/internal/site/local"
	"mothership/internal/site/zones"
)

func services() (list []component.Service) {
	for _, name := range []string{guest.ServiceVM, guest.ServiceLXC, guest.ServiceHA, guest.ServiceBackup} {
		provided := component.GraphService(name, service(name).converge)
		if module.Dependency(name).IsGuest() {
			provided.Verbs[component.Test] = withGuest(testGuest)
			provided.Verbs[component.Snapshot] = withGuest(snapshot)
			provided.Verbs[component.Stop] = unlessGone(withGuest(stop))
			provided.Verbs[component.Start] = withGuest(start)
			provided.Verbs[component.Delete] = unlessGone(withGuest(stop))
		}
		list = append(list, provided)
	}
	return list
}

// A service is one that modules get from Proxmox, by its name.
type service string

func (s service) converge(ctx context.Context, env local.Env, request component.ServiceRequest) (engine.Result, error) {
	if _, err := open(env, driver.Options{}); err != nil {
		return engine.Result{}, err
	}
	m, err := module.Read(env.Config, request.Module)
	if err != nil {
		return engine.Result{}, err
	}
	if !m.HasGuest() {
		return engine.Result{}, component.Absent("the module has no guest")
	}
	all, _, err := zones.Read(env.Config)
	node, wanted, problem := nodeOf(m, string(s), all)
	if err = cmp.Or(err, problem); err != nil {
		return engine.Result{}, err
	}
	verb := request.Verb
	options := driver.Options{Create: verb == component.Install, AllowDisruption: request.AllowDisruption || verb == component.Plan}
	nodes := []engine.Node{node}
	if !wanted || verb == component.Delete {
		options.Leaving, nodes = nodes, nil
	}
	return converge(ctx, env, options, nodes, request.Adopt, verb.Applies())
}

func withGuest(do func(context.Context, driver.Guest, component.ServiceRequest) (component.ServiceReply, error)) component.ServiceFunc {
	return func(ctx context.Context, env local.Env, request component.ServiceRequest) (reply component.ServiceReply, err error) {
		d, err := open(env, driver.Options{})
		if err != nil {
			return reply, err
		}
		m, err := module.Read(env.Config, request.Module)
		if err != nil {
			return reply, err
		}
		id, err := guest.IdentityOf(m)
		if err != nil {
			return reply, err
		}
		if request.Verb.Applies() && request.Snapshot.Action != component.ListSnapshots {
			lock, err := engine.TakeLock(ctx, env.Config, env.Log, driver.GuestLock(id))
			if err != nil {
				return reply, err
			}
			defer lock.Release()
		}
		g, err := d.Open(ctx, id)
		if err != nil {
			return reply, err
		}
		return do(ctx, g, request)
	}
}

func unlessGone(do component.ServiceFunc) component.ServiceFunc {
	return func(ctx context.Context, env local.Env, request component.ServiceRequest) (component.ServiceReply, error) {
		reply, err := do(ctx, env, request)
		if errors.Is(err, driver.ErrNoGuest) {
			return component.ServiceReply{Message: err.Error()}, nil
		}
		return reply, err
	}
}

func testGuest(ctx context.Context, g driver.Guest, request component.ServiceRequest) (component.ServiceReply, error) {
	running, err := g.Running(ctx)
	if err != nil {
		return component.ServiceReply{}, err
	}
	check := component.CheckResult{Component: request.Module, Check: "its guest runs", Status: component.Passed}
	if !running && !g.Template {
		check.Status = component.Failed
	}
	return component.ServiceReply{Checks: component.Checks{check}}, nil
}

// stop shuts the guest down. Only Destroy, which a confirmed `module-manager delete --remove` passes, deletes it.
func stop(ctx context.Context, g driver.Guest, request component.ServiceRequest) (component.ServiceReply, error) {
	if request.Destroy && request.Verb == component.Delete {
		return component.ServiceReply{}, g.Destroy(ctx)
	}
	return component.ServiceReply{}, g.Stop(ctx)
}

func start(ctx context.Context, g driver.Guest, _ component.ServiceRequest) (component.ServiceReply, error) {
	return component.ServiceReply{}, g.Start(ctx)
}

func snapshot(ctx context.Context, g driver.Guest, request component.ServiceRequest) (reply component.ServiceReply, err error) {
	if g.Template {
		return reply, component.Absent("a template has no snapshots")
	}
	switch asked := request.Snapshot; asked.Action {
	case component.ListSnapshots:
		reply.Snapshots, err = g.Snapshots(ctx)
	case component.CreateSnapshot:
		err = g.Snapshot(ctx, asked.Name)
		if errors.Is(err, driver.ErrMothership) {
			err = component.Absent("the mothership is never snapshotted, since that would freeze the update itself")
		}
	case component.RestoreSnapshot:
		err = g.Restore(ctx, asked.Name)
	case component.DeleteSnapshot:
		err = g.DeleteSnapshot(ctx, asked.Name)
	case component.PruneSnapshots:
		err = g.Prune(ctx, asked.Keep)
	}
	return reply, err
}
