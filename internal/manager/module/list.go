package module

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/component/observe"
	"mothership/internal/files/jsondoc"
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
	modules, unreadable, err := module.List(call.Env.Config)
	for _, file := range unreadable {
		call.Env.Log.Warnf("%s", file.Err)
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
		return call.Print(comparer.Table(modules, call.Env.Log.Warnf))
	}
	inventory, err := observe.Proxmox(ctx, call.Env, false)
	if err != nil {
		call.Env.Log.Warnf("the guests' state is not known: %s", err)
	}
	pins, pinErr := module.ReadPins(call.Env.Config, modules, time.Now())
	stops, stopErr := module.ReadStops(call.Env.Config)
	if err := errors.Join(pinErr, stopErr); err != nil {
		call.Env.Log.Warnf("%s", err)
	}
	rows, guests := []*jsondoc.Object{}, inventory.ByVMID()
	for _, m := range modules {
		row := jsondoc.New("name", m.Name)
		for _, key := range []string{"vmname", "vmid", "node", "zone0", "tier", "status", "environment", "version", "updateTime"} {
			row.Set(key, m.Fields.Get(key))
		}
		condition := lifecycle.Condition(call.Env.Config, m.Name)
		if stop := stops[m.Name]; stop != nil {
			condition = stop.String()
		}
		if pin := pins.Of(m.Name); condition == "" && pin != nil && m.Managed() {
			condition = pin.String()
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
		table.Row(w, "NAME", "VERSION", "ENVIRONMENT", "STATUS", "UPDATED", "CONDITION")
		for _, row := range rows {
			table.Row(w, row.String("name"), row.String("version"), row.String("environment"), row.String("status"),
				row.String("updateTime"), row.String("condition"))
		}
	})
}

func newComparer(ctx context.Context, call *cli.Call) (drift.Comparer, error) {
	s, err := call.Env.Config.SiteIfAny()
	if err != nil {
		return drift.Comparer{}, err
	}
	inventory, err := observe.Proxmox(ctx, call.Env, false)
	return drift.New(call.Env.Config, s, inventory), err
}
