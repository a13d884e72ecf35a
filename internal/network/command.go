package network

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/engine"
	"mothership/internal/host"
)

// ReconcileCommand is the verb with which a controller brings its own plane to the zones, behind the same guard as the manager.
func ReconcileCommand(plane string, converge func(context.Context, host.Host, engine.Request, bool) (engine.Result, error)) *cli.Command {
	return &cli.Command{
		Name: "reconcile", Summary: "Compare this plane alone with the zones; network-manager does all planes, in a safe order",
		Example: plane + "-controller reconcile --apply", Flags: []cli.Flag{cli.Bool("apply", "do it; without this, only show what would change")},
		Run: func(ctx context.Context, call *cli.Call) error {
			n, err := Load(call.Host)
			if err != nil {
				return err
			}
			p, err := n.Plane(plane)
			if err == nil && call.Bool("apply") {
				err = n.Record(false)
			}
			if err != nil {
				return err
			}
			return call.Converged(converge(ctx, call.Host, p.Request, call.Bool("apply")))
		},
	}
}
