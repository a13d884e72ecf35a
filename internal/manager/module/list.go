package module

import (
	"cmp"
	"context"
	"io"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/cluster"
	"mothership/internal/diagram"
	"mothership/internal/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/drift"
	"mothership/internal/module/lifecycle"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Summary: "List the installed modules", Example: "module-manager list --diff", Run: list,
		Flags: []cli.Flag{cli.Bool("diff", "show the fields in which release, config and guest differ")},
	}
}

// readable lists the modules, and warns of the files that cannot be read.
func readable(call *cli.Call) ([]module.Module, error) {
	modules, unreadable, err := module.List(call.Host.Config)
	for _, file := range unreadable {
		call.Host.Log.Warnf("%s", file.Err)
	}
	return modules, err
}

func list(ctx context.Context, call *cli.Call) error {
	modules, err := readable(call)
	if err != nil {
		return err
	}
	if call.Bool("diff") {
		comparer, err := newComparer(ctx, call)
		if err != nil {
			return err
		}
		return call.Print(comparer.Table(modules, call.Host.Log.Warnf))
	}
	inventory, err := cluster.Proxmox(ctx, call.Host, false)
	if err != nil {
		call.Host.Log.Warnf("the guests' state is not known: %s", err)
	}
	rows, guests := []*jsondoc.Object{}, inventory.ByVMID()
	for _, m := range modules {
		row := jsondoc.New("name", m.Name)
		for _, key := range []string{"vmname", "vmid", "node", "zone0", "tier", "status", "environment", "version", "updateTime"} {
			row.Set(key, m.Fields.Get(key))
		}
		condition := lifecycle.Condition(call.Host.Config, m.Name)
		if condition == "" && m.Pin() != "" {
			condition = "pinned: " + m.Pin()
		}
		if guest := guests[m.VMID()]; condition == "" && inventory.Configured && m.HasGuest() && m.Managed() && !guest.Template {
			condition = "guest " + cmp.Or(guest.Status, "missing")
		}
		if row.Set("condition", nil); condition != "" {
			row.Set("condition", condition)
		}
		rows = append(rows, row)
	}
	return call.PrintAs(rows, func(w io.Writer) {
		cli.Row(w, "NAME", "VERSION", "ENVIRONMENT", "STATUS", "UPDATED", "CONDITION")
		for _, row := range rows {
			cli.Row(w, row.String("name"), row.String("version"), row.String("environment"), row.String("status"),
				row.String("updateTime"), row.String("condition"))
		}
	})
}

func newComparer(ctx context.Context, call *cli.Call) (drift.Comparer, error) {
	s, err := call.Host.Config.SiteIfAny()
	if err != nil {
		return drift.Comparer{}, err
	}
	inventory, err := cluster.Proxmox(ctx, call.Host, false)
	return drift.New(s, inventory), err
}

func graphCommand() *cli.Command {
	return &cli.Command{
		Name: "graph", Args: "[MODULE]", Summary: "Draw what each module, or one, depends on", Example: "module-manager graph --format mermaid",
		Flags: cli.DiagramFlags(), Complete: installedNames, Run: graph,
	}
}

func graph(_ context.Context, call *cli.Call) error {
	modules, err := readable(call)
	if err == nil && call.Arg(0) != "" {
		_, err = module.Read(call.Host.Config, call.Arg(0))
	}
	if err != nil {
		return err
	}
	modules = slices.DeleteFunc(modules, func(m module.Module) bool { return m.Archived() && m.Name != call.Arg(0) })
	providers, drawn, nodes := module.Providers(modules), map[int]bool{}, []diagram.Node{}
	var draw func(i int)
	draw = func(i int) {
		if drawn[i] {
			return
		}
		drawn[i] = true
		node := diagram.Node{ID: modules[i].Name, Label: modules[i].Name, Needs: []string{}}
		for _, provider := range providers[i] {
			node.Needs = append(node.Needs, modules[provider].Name)
			draw(provider)
		}
		nodes = append(nodes, node)
	}
	for i, m := range modules {
		if call.Arg(0) == "" || call.Arg(0) == m.Name {
			draw(i)
		}
	}
	return call.Draw(nodes)
}
