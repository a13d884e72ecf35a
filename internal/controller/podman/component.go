// Package podman is podman-controller: it owns the containers, networks and volumes of the applied topologies.
package podman

import (
	"context"
	"encoding/json"
	"runtime/debug"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/controller/podman/watch"
	"mothership/internal/engine"
	"mothership/internal/site/local"
)

const program = "podman-controller"

// Component declares podman-controller.
func Component() cli.Component {
	commands := []*cli.Command{
		{
			Name: "watch", Summary: "Keep every applied topology converged, and serve workloads and metrics", Example: program + " watch",
			Run: func(ctx context.Context, call *cli.Call) error { return watch.Run(ctx, call.Env) },
		},
		{
			Name: "socket", Summary: "Print where Podman is looked for", Example: program + " socket",
			Run: func(_ context.Context, call *cli.Call) error {
				return call.Printf("%s", api.Address(call.Env.Settings.Podman))
			},
		},
		{Name: "status", Args: "[NAME]", Summary: "Show each container's state and latest fault", Example: program + " status", Run: status},
	}
	for _, command := range topologycmd.Operations(program) {
		command.Run = operations[command.Name]
		commands = append(commands, command)
	}
	return cli.Component{
		Name: program, Summary: "Run and heal the containers of topologies, on Podman",
		Commands: append(commands, cli.EngineCommands(program, serveRequest)...),
		Services: services(),
		Checks:   checks(),
	}
}

func serveRequest(ctx context.Context, env local.Env, request engine.Request, apply bool) (result engine.Result, err error) {
	debug.SetGCPercent(400) // a collection takes a tenth of an apply with nothing to do, and this process is short-lived
	options := rollout.Options{Adopt: request.Adopt}
	if request.Options != nil {
		if err := json.Unmarshal(request.Options, &options.Options); err != nil {
			return result, err
		}
	}
	if !apply {
		client, err := api.Connect(ctx, env.Settings.Podman)
		if err != nil {
			return result, err
		}
		return rollout.Preview(ctx, env, client, request.Graph, request.Adopt)
	}
	err = with(ctx, env, request.Graph.Name, func(t *driver.Topology) error {
		result, err = rollout.Apply(ctx, t, request.Graph, options)
		return err
	})
	return result, err
}

// with works on one topology under its lock.
func with(ctx context.Context, env local.Env, name string, do func(*driver.Topology) error) error {
	client, err := api.Connect(ctx, env.Settings.Podman)
	if err != nil {
		return err
	}
	t, err := driver.Open(ctx, env, client, name)
	if err != nil {
		return err
	}
	defer t.Close()
	return do(t)
}
