// Package podman is podman-controller: it owns the containers, networks and volumes of the applied topologies.
package podman

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"runtime/debug"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/converge"
	"mothership/internal/controller/podman/store"
	"mothership/internal/controller/podman/watch"
	"mothership/internal/engine"
	"mothership/internal/host"
	"mothership/internal/topology"
)

const program = "podman-controller"

// Component declares podman-controller.
func Component() cli.Component {
	commands := []*cli.Command{
		{
			Name: "watch", Summary: "Keep every applied topology converged, and serve workloads and metrics", Example: program + " watch",
			Run: func(ctx context.Context, call *cli.Call) error { return watch.Run(ctx, call.Host) },
		},
		{
			Name: "socket", Summary: "Print where Podman is looked for", Example: program + " socket",
			Run: func(_ context.Context, call *cli.Call) error {
				return call.Printf("%s", api.Address(call.Host.Settings.Podman))
			},
		},
		{Name: "status", Args: "[NAME]", Summary: "Show each container's state and latest fault", Example: program + " status", Run: status},
	}
	for _, command := range topology.Operations(program) {
		command.Run = operations[command.Name]
		commands = append(commands, command)
	}
	return cli.Component{
		Name: program, Summary: "Run and heal the containers of topologies, on Podman",
		Commands: append(commands, cli.EngineCommands(program, serveRequest)...),
		Services: []cli.Service{service()},
		Checks: []cli.Check{
			{Name: "reads the applied topologies", Run: func(_ context.Context, h host.Host) error {
				_, err := store.All(h.Config)
				return err
			}},
			{Name: "Podman answers", Run: func(ctx context.Context, h host.Host) error {
				_, err := connectIfUsed(ctx, h)
				return err
			}},
			{Name: "makes and removes a network and a volume", Deep: true, Run: liveCheck},
		},
	}
}

func serveRequest(ctx context.Context, h host.Host, request engine.Request, apply bool) (result engine.Result, err error) {
	debug.SetGCPercent(400) // a collection takes a tenth of an apply with nothing to do, and this process is short-lived
	options := converge.Options{Adopt: request.Adopt}
	if request.Options != nil {
		if err := json.Unmarshal(request.Options, &options.Options); err != nil {
			return result, err
		}
	}
	if !apply {
		client, err := api.Connect(ctx, h.Settings.Podman)
		if err != nil {
			return result, err
		}
		return converge.Plan(ctx, h, client, request.Graph, request.Adopt)
	}
	err = with(ctx, h, request.Graph.Name, func(t *converge.Topology) error {
		result, err = t.Apply(ctx, request.Graph, options)
		return err
	})
	return result, err
}

// with works on one topology under its lock.
func with(ctx context.Context, h host.Host, name string, do func(*converge.Topology) error) error {
	client, err := api.Connect(ctx, h.Settings.Podman)
	if err != nil {
		return err
	}
	t, err := converge.Open(ctx, h, client, name)
	if err != nil {
		return err
	}
	defer t.Close()
	return do(t)
}

// connectIfUsed takes a Podman that does not answer as absent, as long as no topology needs it.
func connectIfUsed(ctx context.Context, h host.Host) (*api.Client, error) {
	client, err := api.Connect(ctx, h.Settings.Podman)
	if applied, _ := topology.Applied(h.Config); err != nil && len(applied) == 0 {
		return nil, cli.Absent("there is no Podman, and no topology needs one")
	}
	return client, err
}

func liveCheck(ctx context.Context, h host.Host) error {
	client, err := connectIfUsed(ctx, h)
	if err != nil {
		return err
	}
	name := "zztest-" + strings.ToLower(rand.Text()[:8])
	_, err = client.CreateVolume(ctx, name, "", nil, nil)
	return errors.Join(err, client.CreateNetwork(ctx, name, false, nil), client.RemoveNetwork(ctx, name), client.RemoveVolume(ctx, name))
}
