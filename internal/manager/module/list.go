package module

import (
	"context"
	"io"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
)

func listCommand() *cli.Command {
	return &cli.Command{Name: "list", Summary: "List the installed modules", Example: "module-manager list", Run: list}
}

func list(_ context.Context, call *cli.Call) error {
	root := call.Host.Config
	modules, unreadable, err := module.List(root)
	if err != nil {
		return err
	}
	for _, file := range unreadable {
		call.Host.Log.Warnf("%s", file.Err)
	}
	rows := []*jsondoc.Object{}
	for _, m := range modules {
		row := jsondoc.New("name", m.Name)
		for _, key := range []string{"vmname", "vmid", "node", "zone0", "tier", "status", "environment", "version", "updateTime"} {
			row.Set(key, m.Fields.Get(key))
		}
		if row.Set("condition", nil); lifecycle.Condition(root, m.Name) != "" {
			row.Set("condition", lifecycle.Condition(root, m.Name))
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

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Args: "MODULE", Summary: "Show a module's config", Example: "module-manager show website", Complete: installedNames,
		Run: func(_ context.Context, call *cli.Call) error {
			m, err := module.Read(call.Host.Config, call.Arg(0))
			if err != nil {
				return err
			}
			return call.PrintAs(m.Doc, func(w io.Writer) {
				for key, value := range m.Fields.All() {
					text, ok := jsondoc.Scalar(value)
					if !ok {
						formatted, _ := jsondoc.Format(value)
						text = string(formatted)
					}
					cli.Row(w, key, strings.TrimSpace(text))
				}
			})
		},
	}
}
