// Package planecmd holds the commands that the controllers of the network planes share.
package planecmd

import (
	"cmp"
	"context"

	"mothership/internal/cli"
	"mothership/internal/engine"
	"mothership/internal/network"
	"mothership/internal/site/local"
)

type convergeFunc = func(context.Context, local.Env, engine.Request, bool) (engine.Result, error)

// Commands are all those of a plane's controller: its own, whose examples get its name in front, then reconcile, plan and apply.
func Commands(plane string, converge convergeFunc, own []*cli.Command) []*cli.Command {
	program := network.Plane{Name: plane}.Controller()
	for _, command := range own {
		command.Example = program + " " + command.Example
	}
	return append(append(own, reconcileCommand(plane, converge)), cli.EngineCommands(program, converge)...)
}

// reconcileCommand is the verb with which a controller brings its own plane to the zones, behind the same guard as the manager.
func reconcileCommand(plane string, converge convergeFunc) *cli.Command {
	return &cli.Command{
		Name: "reconcile", Summary: "Compare this plane alone with the zones; network-manager does all planes, in a safe order",
		Example: plane + "-controller reconcile --apply", Flags: []cli.Flag{cli.Bool("apply", "make the changes; without this, only show what would change")},
		Run: func(ctx context.Context, call *cli.Call) error {
			if call.Bool("apply") {
				lock, err := network.Lock(ctx, call.Env.Config)
				if err != nil {
					return err
				}
				defer lock.Release()
			}
			n, err := network.Load(ctx, call.Env)
			if err == nil {
				err = n.CutsOff()
			}
			if err != nil {
				return err
			}
			p, err := n.Plane(plane)
			if err != nil {
				return err
			}
			plan, err := converge(ctx, call.Env, p.Request, false)
			if err = cmp.Or(err, n.CheckPlan(plan)); err != nil || !call.Bool("apply") {
				return call.Converged(plan, err)
			}
			if err := n.Record(false); err != nil {
				return err
			}
			return call.Converged(converge(ctx, call.Env, p.Request, true))
		},
	}
}
