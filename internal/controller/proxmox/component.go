// Package proxmox is proxmox-controller: it owns the modules' guests, their HA and backup memberships, and the VLANs of bridges and trunks.
package proxmox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/component"
	"mothership/internal/controller/proxmox/driver"
	"mothership/internal/engine"
	"mothership/internal/guest"
	"mothership/internal/module"
	"mothership/internal/site/local"
	"mothership/internal/site/zones"
)

const program = "proxmox-controller"

// Component declares proxmox-controller.
func Component() cli.Component {
	return cli.Component{
		Name: program, Summary: "Run the modules' guests on Proxmox VE",
		Commands: append([]*cli.Command{
			{
				Name: "inventory", Summary: "List the cluster's guests", Example: program + " inventory --json",
				Flags: []cli.Flag{cli.Bool("backups", "also read the backup jobs, and each guest's newest backup")}, Run: inventory,
			},
			{Name: "privileges", Summary: "Check that the token may do what the site needs", Example: program + " privileges", Run: privileges},
			{
				Name: "reconcile", Args: "[MODULE...]", Summary: "Compare the modules' guests with their config", Example: program + " reconcile --apply",
				Flags: []cli.Flag{
					cli.Bool("apply", "make the changes"), cli.Bool("allow-disruption", "also those that reboot a guest"),
					cli.Bool("adopt", "take over a guest that has a module's id and is not marked as that module's"),
				},
				Run: reconcile,
			},
		}, cli.EngineCommands(program, serveRequest)...),
		Services: services(),
		Checks:   checks(),
	}
}

func open(env local.Env, options driver.Options) (*driver.Driver, error) {
	if env.Settings.Proxmox.URL == "" {
		return nil, component.Unconfigured("Proxmox")
	}
	return driver.New(env, options)
}

func converge(ctx context.Context, env local.Env, options driver.Options, nodes []engine.Node, adopt, apply bool) (engine.Result, error) {
	d, err := open(env, options)
	if err != nil {
		return engine.Result{}, err
	}
	return d.Converge(ctx, engine.Graph{Name: "proxmox", Nodes: nodes}, adopt, apply)
}

func serveRequest(ctx context.Context, env local.Env, request engine.Request, apply bool) (engine.Result, error) {
	d, err := open(env, driver.Options{AddOnly: request.AddOnly})
	if errors.As(err, new(component.Absent)) {
		return engine.Skipped(request, apply, err), nil
	} else if err != nil {
		return engine.Result{}, err
	}
	return d.Converge(ctx, request.Graph, request.Adopt, apply)
}

func inventory(ctx context.Context, call *cli.Call) error {
	d, err := open(call.Env, driver.Options{})
	if err != nil {
		return call.UnlessAbsent(err)
	}
	all, err := d.Inventory(ctx, call.Bool("backups"))
	if err != nil {
		return err
	}
	return call.PrintAs(all, func(w io.Writer) {
		table.Row(w, "VMID", "NAME", "NODE", "TYPE", "STATUS")
		for _, g := range all.Guests {
			table.Row(w, fmt.Sprint(g.VMID), g.Name, g.Node, g.Type, g.Status)
		}
	})
}

func reconcile(ctx context.Context, call *cli.Call) error {
	modules, err := chosenModules(call)
	all, _, problem := zones.Read(call.Env.Config)
	if err = errors.Join(err, problem); err != nil {
		return err
	}
	var nodes []engine.Node
	for _, m := range modules {
		if m.Dormant() != "" || !m.HasGuest() || module.WhyStopped(call.Env.Config, m.Name) != "" {
			continue
		}
		for _, dependency := range m.Dependencies() {
			node, wanted, problem := nodeOf(m, string(dependency), all)
			if node.Kind != guest.KindGuest { // one operation on a guest at a time
				node.Needs = []string{guest.KindGuest + "/" + m.Name}
			}
			if err = errors.Join(err, problem); wanted {
				nodes = append(nodes, node)
			}
		}
	}
	if err != nil {
		return err
	}
	options := driver.Options{AllowDisruption: call.Bool("allow-disruption") || !call.Bool("apply")}
	return call.UnlessAbsent(call.Converged(converge(ctx, call.Env, options, nodes, call.Bool("adopt"), call.Bool("apply"))))
}

// chosenModules reads those that the call names, else all.
func chosenModules(call *cli.Call) (modules []module.Module, err error) {
	if !call.Args().Present() {
		modules, unreadable, err := module.List(call.Env.Config)
		for _, file := range unreadable {
			call.Env.Log.Warnf("the guest of %s is not compared: %s", file.Name, file.Err)
		}
		return modules, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(call.Args().Slice()))) {
		m, problem := module.Read(call.Env.Config, name)
		modules, err = append(modules, m), errors.Join(err, problem)
	}
	return modules, err
}

// nodeOf compiles one service of a module. A service that is not this controller's is not wanted.
func nodeOf(m module.Module, service string, all zones.Zones) (node engine.Node, wanted bool, err error) {
	switch service {
	case guest.ServiceVM, guest.ServiceLXC:
		spec, err := guest.Of(m, all)
		return spec.AsNode(), true, err
	case guest.ServiceHA:
		spec, err := guest.HAOf(m)
		return spec.AsNode(), true, err
	case guest.ServiceBackup:
		spec, wanted, err := guest.BackupOf(m)
		return spec.AsNode(), wanted, err
	}
	return node, false, nil
}
