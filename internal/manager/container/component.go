// Package container is container-manager: it compiles topologies, and has podman-controller make them so.
package container

import (
	"cmp"
	"context"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/component/control"
	"mothership/internal/workload/topology"
)

const controller = "podman-controller"

// Component declares container-manager.
func Component() cli.Component {
	importing := topologycmd.ImportCommand("container-manager")
	importing.Run = passOn(topologycmd.Importer, importing)
	commands := []*cli.Command{newCommand(), importing, exportCommand(), validateCommand(), planCommand(), applyCommand(), graphCommand(), statusCommand()}
	for _, verb := range topologycmd.Operations("container-manager") {
		verb.Run = passOn(controller, verb)
		commands = append(commands, verb)
	}
	return cli.Component{
		Name: "container-manager", Summary: "Declare containers as topologies, and bring them about",
		Commands: append(commands, &cli.Command{
			Name: "schema", Summary: "Print the JSON schema of a topology, for editors", Example: "container-manager schema >topology.schema.json",
			Run: func(_ context.Context, call *cli.Call) error { return call.PrintJSON(topology.Schema()) },
		}),
		Validate: validateModules,
	}
}

// passOn has another component do a command.
func passOn(component string, verb *cli.Command) func(context.Context, *cli.Call) error {
	return func(ctx context.Context, call *cli.Call) error {
		args := append([]string{verb.Name}, call.GivenFlags()...)
		if verb.Name == topologycmd.Purge {
			if err := call.Confirm(topologycmd.PurgeQuestion(call.Arg(0))); err != nil {
				return err
			}
			args = append(args, "--yes")
		}
		status, err := control.Run(ctx, call.Env, call.Stdout, component, append(append(args, "--"), call.Args().Slice()...)...)
		return cmp.Or(err, cli.Exit(status))
	}
}
