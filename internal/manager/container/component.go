// Package container is container-manager: it compiles topologies, and has their runtime's controller make them so.
package container

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/component/control"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/topology"
)

// Component declares container-manager.
func Component() cli.Component {
	importing := topologycmd.ImportCommand("container-manager")
	importing.Run = passOn(importing, func(*cli.Call) string { return conversion.Importer })
	commands := []*cli.Command{newCommand(), importing, exportCommand(), validateCommand(), planCommand(), applyCommand(), graphCommand(), statusCommand()}
	for _, verb := range topologycmd.Operations("container-manager") {
		verb.Run = passOn(verb, controllerOf)
		if verb.Name == topologycmd.Exec {
			verb.Run = exec
		}
		commands = append(commands, verb)
	}
	return cli.Component{
		Name: "container-manager", Summary: "Validate, plan and apply container topologies",
		Commands: append(commands, &cli.Command{
			Name: "schema", Summary: "Print the JSON schema of a topology, for editors", Example: "container-manager schema >topology.schema.json",
			Run: func(_ context.Context, call *cli.Call) error { return call.PrintJSON(topology.Schema()) },
		}),
		Validate: validateModules,
	}
}

// controllerOf names the controller of the topology that the first argument names.
func controllerOf(call *cli.Call) string {
	if call.Name == topologycmd.Purge { // it names a volume, which may bear the name of a topology on the cluster
		return topology.Podman.Controller()
	}
	return topology.Home(call.Env.Config, call.Arg(0)).Controller()
}

// passOn has another component do a command. The question is asked here, since that component has no terminal.
func passOn(verb *cli.Command, choose func(*cli.Call) string) func(context.Context, *cli.Call) error {
	return func(ctx context.Context, call *cli.Call) error {
		component := choose(call)
		answer, err := confirm(call, verb.Name)
		if err != nil {
			return err
		}
		args := slices.Concat([]string{verb.Name}, call.GivenFlags(), answer, []string{"--"}, call.Args().Slice())
		if verb.Name == topologycmd.Logs || verb.Name == topologycmd.Run {
			return control.Become(call.Env, component, args...)
		}
		status, err := control.Run(ctx, call.Env, call.Stdout, component, args...)
		return cmp.Or(err, cli.Exit(status))
	}
}

func exec(_ context.Context, call *cli.Call) error {
	target, command, err := topologycmd.ExecArgs(call)
	if err != nil {
		return err
	}
	return control.Become(call.Env, controllerOf(call), slices.Concat([]string{topologycmd.Exec}, target, []string{"--"}, command)...)
}

// confirm asks the verb's question, if it has one, and returns the options that pass the answer on.
func confirm(call *cli.Call, verb string) ([]string, error) {
	switch verb {
	case topologycmd.Purge:
		return []string{"--yes"}, call.Confirm(topologycmd.PurgeQuestion(call.Arg(0)))
	case topologycmd.Discard:
		return []string{"--yes"}, call.Confirm(topologycmd.DiscardQuestion(call.Arg(0), call.Arg(1)))
	case topologycmd.Rollback:
		choice, sentences, err := topologycmd.ChooseRollback(call)
		if err != nil {
			return nil, err
		}
		return []string{"--yes", fmt.Sprint("--to=", choice.To)}, topologycmd.Ask(call, call.Arg(0), choice.To, sentences)
	}
	return nil, nil
}
