package module

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/component/control"
	"mothership/internal/module"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

func logsCommand() *cli.Command {
	return &cli.Command{
		Name: topologycmd.Logs, Args: "MODULE [CONTAINER...]", Summary: "Show what a module's containers printed",
		Example: "module-manager logs shop --tail 20", Complete: installedNames, Flags: append(topologycmd.LogFlags(), environmentFlag()),
		CompleteAfter: topologycmd.ContainersOfModule,
		Run:           passToController,
	}
}

// passToController has the controller do the same command, on the module's topology.
func passToController(_ context.Context, call *cli.Call) error {
	name, err := withContainers(call)
	if err != nil {
		return err
	}
	flags := slices.DeleteFunc(call.GivenFlags(), func(flag string) bool { return strings.HasPrefix(flag, "--environment=") })
	return becomeController(call, name, slices.Concat(flags, []string{"--", name}, call.Args().Tail()))
}

func execCommand() *cli.Command {
	return &cli.Command{
		Name: topologycmd.Exec, Args: "MODULE [CONTAINER] -- COMMAND...", Summary: "Run a command in a container of a module",
		Example: "module-manager exec shop -- ls /", Complete: installedNames, Flags: []cli.Flag{environmentFlag()},
		CompleteAfter: topologycmd.ContainersOfModule,
		Run: func(_ context.Context, call *cli.Call) error {
			target, command, err := topologycmd.ExecArgs(call)
			if err != nil {
				return err
			}
			name, err := withContainers(call)
			if err != nil {
				return err
			}
			return becomeController(call, name, slices.Concat([]string{name}, target[1:], []string{"--"}, command))
		},
	}
}

func becomeController(call *cli.Call, name string, args []string) error {
	on := topology.Podman
	if journal, _ := history.OfModule(call.Env.Config, name); journal != nil { // the controller reports one that cannot be read
		on = journal.On
	}
	return control.Become(call.Env, on.Controller(), append([]string{call.Name, "--" + topologycmd.ModuleFlag}, args...)...)
}

// withContainers returns the name of the module that the call names, or says where to look if it has no containers.
func withContainers(call *cli.Call) (string, error) {
	_, m, err := named(call)
	switch {
	case call.Bool("failed") && err != nil && module.CheckName(call.Arg(0)) == nil:
		return call.Arg(0), nil // an add that failed leaves the output, and no module
	case err != nil:
		return "", err
	case m.Archived():
		return "", fmt.Errorf("module %q is archived, so it has no containers: bring it back with 'mothership add %[1]s'", m.Name)
	case slices.Contains(m.Dependencies(), topology.Service):
		return m.Name, nil
	case m.HasGuest():
		return "", fmt.Errorf("module %q runs in a guest, not in containers: log in to %s with ssh, or open its console in Proxmox", m.Name, m.Host())
	}
	return "", fmt.Errorf("module %q has no containers, only scripts that run on this host: their logs are in %s", m.Name, call.Env.Config.State("logs"))
}
