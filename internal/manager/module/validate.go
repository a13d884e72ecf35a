package module

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/finding"
	"mothership/internal/host"
	"mothership/internal/module"
)

func validateCommand() *cli.Command {
	return &cli.Command{
		Name: "validate", Args: "[MODULE]", Summary: "Check the installed modules", Example: "module-manager validate", Complete: installedNames,
		Run: func(_ context.Context, call *cli.Call) error { return call.Report(validate(call.Host, call.Arg(0))) },
	}
}

// validate checks that one module, or all, can be read, and that their dependencies form no cycle.
func validate(h host.Host, name string) (found finding.List) {
	if name != "" {
		if _, err := module.Read(h.Config, name); err != nil {
			found.Add(err)
		}
		return found
	}
	modules, unreadable, err := module.List(h.Config)
	if err != nil {
		found.Add(err)
	}
	for _, file := range unreadable {
		found.Add(file.Err)
	}
	_, cycles := module.Order(modules)
	for _, cycle := range cycles {
		found.Warnf("", "dependsOn", "dependency cycle: %s", cycle)
	}
	return found
}
