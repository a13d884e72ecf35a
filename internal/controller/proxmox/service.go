package proxmox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/controller/proxmox/driver"
	"mothership/internal/engine"
	"mothership/internal/guest"
	"mothership/internal/module"
	"mothership/internal/site/zones"
)

func services() (list []cli.Service) {
	for _, name := range []string{guest.ServiceVM, guest.ServiceLXC, guest.ServiceHA, guest.ServiceBackup} {
		service := cli.EngineService(name, convergeService(name))
		if module.Dependency(name).IsGuest() {
			service.Verbs[component.Test] = withGuest(testGuest)
			service.Verbs[component.Snapshot] = withGuest(snapshot)
			service.Verbs[component.Stop] = unlessGone(withGuest(stop))
			service.Verbs[component.Delete] = unlessGone(withGuest(stop))
		}
		list = append(list, service)
	}
	return list
}

func convergeService(service string) cli.ServiceGraph {
	return func(ctx context.Context, call *cli.Call, name string, verb component.ServiceVerb) (engine.Result, error) {
		if _, err := open(call.Env, driver.Options{}); err != nil {
			return engine.Result{}, err
		}
		m, err := module.Read(call.Env.Config, name)
		if err != nil {
			return engine.Result{}, err
		}
		if !m.HasGuest() {
			return engine.Result{}, component.Absent("the module has no guest")
		}
		all, _, err := zones.Read(call.Env.Config)
		node, wanted, problem := nodeOf(m, service, all)
		if err = cmp.Or(err, problem); err != nil {
			return engine.Result{}, err
		}
		options := driver.Options{Create: verb == component.Install, AllowDisruption: call.Bool("allow-disruption") || verb == component.Plan}
		nodes := []engine.Node{node}
		if !wanted || verb == component.Delete {
			options.Leaving, nodes = nodes, nil
		}
		return converge(ctx, call.Env, options, nodes, false, cli.Applies(verb))
	}
}

func withGuest(do func(ctx context.Context, call *cli.Call, g driver.Guest, args []string) error) cli.ServiceFunc {
	return func(ctx context.Context, call *cli.Call, name string, args []string) error {
		d, err := open(call.Env, driver.Options{})
		if err != nil {
			return err
		}
		m, err := module.Read(call.Env.Config, name)
		if err != nil {
			return err
		}
		id, err := guest.IdentityOf(m)
		if err != nil {
			return err
		}
		g, err := d.Open(ctx, id)
		if err != nil {
			return err
		}
		return do(ctx, call, g, args)
	}
}

func unlessGone(do cli.ServiceFunc) cli.ServiceFunc {
	return func(ctx context.Context, call *cli.Call, name string, args []string) error {
		err := do(ctx, call, name, args)
		if errors.Is(err, driver.ErrNoGuest) {
			return call.Printf("%s", err)
		}
		return err
	}
}

func testGuest(ctx context.Context, call *cli.Call, g driver.Guest, _ []string) error {
	running, err := g.Running(ctx)
	if err != nil {
		return err
	}
	check := component.CheckResult{Component: call.Arg(2), Check: "its guest runs", Status: component.Passed}
	if !running && !g.Template {
		check.Status = component.Failed
	}
	return call.Finish(component.Checks{check}, cli.FailedUnless(check.Status == component.Passed))
}

// stop shuts the guest down. Only --destroy, which a confirmed `module-manager delete --remove` passes, deletes it.
func stop(ctx context.Context, call *cli.Call, g driver.Guest, _ []string) error {
	if call.Bool("destroy") && call.Arg(1) == string(component.Delete) {
		return g.Destroy(ctx)
	}
	return g.Stop(ctx)
}

func snapshot(ctx context.Context, call *cli.Call, g driver.Guest, args []string) (err error) {
	args = append(args, "", "")
	switch keep, notNumber := strconv.Atoi(args[1]); {
	case g.Template:
		return component.Absent("a template has no snapshots")
	case args[0] == "list":
		names, err := g.Snapshots(ctx)
		if err != nil {
			return err
		}
		return call.PrintAs(append([]string{}, names...), func(w io.Writer) {
			for _, name := range names {
				fmt.Fprintln(w, name)
			}
		})
	case args[0] == "create":
		err = g.Snapshot(ctx, args[1])
	case args[0] == "restore":
		err = g.Restore(ctx, args[1])
	case args[0] == "delete":
		err = g.DeleteSnapshot(ctx, args[1])
	case args[0] == "prune" && notNumber == nil && keep >= 0:
		err = g.Prune(ctx, keep)
	default:
		return cli.Usagef("give list; create, restore or delete and a snapshot's name; or prune and a number")
	}
	if errors.Is(err, driver.ErrMothership) && args[0] == "create" {
		return component.Absent("the mothership is never snapshotted, since that would freeze the update itself")
	}
	return err
}
