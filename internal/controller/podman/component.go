// Package podman is podman-controller: it owns the containers, networks and volumes of the applied topologies.
package podman

import (
	"context"
	"os"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/copier"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/watch"
	"mothership/internal/site/local"
)

const program = "podman-controller"

// Component declares podman-controller.
func Component() cli.Component {
	commands := []*cli.Command{
		{
			Name: "watch", Summary: "Start and heal containers, send notices, and serve the status and metrics", Example: program + " watch",
			Run: func(ctx context.Context, call *cli.Call) error { return watch.Run(ctx, call.Env) },
		},
		{
			Name: "socket", Summary: "Print the address of Podman's socket", Example: program + " socket",
			Run: func(_ context.Context, call *cli.Call) error {
				return call.Printf("%s", api.Address(call.Env.Settings.Podman))
			},
		},
		{Name: "status", Args: "[NAME]", Summary: "Show each container's state and latest fault", Example: program + " status", Run: status},
		driftCommand(),
		repairCommand(),
		imagesCommand(),
		{
			Name: copier.Verb, Summary: "Copy data, inside the container that is made for that", Hidden: true, Tolerant: true,
			Run: func(context.Context, *cli.Call) error { return copier.Serve(os.Stdin, os.Stdout) },
		},
	}
	commands = append(commands, backupCommands()...)
	for _, command := range topologycmd.Operations(program) {
		command.Run = operations[command.Name]
		if slices.Contains([]string{topologycmd.Logs, topologycmd.Exec, topologycmd.Jobs, topologycmd.Run}, command.Name) {
			command.Flags = append(command.Flags, cli.Bool(topologycmd.ModuleFlag, "NAME is a module, and stands for its topology"))
		}
		commands = append(commands, command)
	}
	return cli.Component{
		Name: program, Summary: "Run and heal the containers of topologies, on Podman",
		Commands: append(commands, cli.EngineCommands(program, serveRequest)...),
		Services: services(),
		Checks:   checks(),
	}
}

type opener driver.Opener

func (open opener) with(ctx context.Context, env local.Env, name string, do func(*driver.Topology) error) error {
	client, err := api.Connect(ctx, env.Settings.Podman)
	if err != nil {
		return err
	}
	t, err := open(ctx, env, client, name)
	if err != nil {
		return err
	}
	defer t.Close()
	return do(t)
}

// with works on one topology under its lock.
func with(ctx context.Context, env local.Env, name string, do func(*driver.Topology) error) error {
	return opener(driver.Open).with(ctx, env, name, do)
}
