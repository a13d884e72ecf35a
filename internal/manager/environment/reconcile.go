package environment

import (
	"context"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site/environments"
)

func reconcile(ctx context.Context, call *cli.Call) error {
	env, name := call.Env, call.Arg(0)
	s, err := env.Config.SiteIfAny()
	if err != nil {
		return err
	}
	doc, err := environments.Read(env.Config, name)
	if err != nil {
		return err
	}
	references, found := environments.ReadReferences(env.Config)
	wanted := references.ZoneOf(doc)
	zone, exists := references.Zones.Find(wanted)
	missing := !exists && references.Zones != nil
	if missing && control.Has("network-manager") { // it is about to be added
		references.Zones = nil
	}
	if err := append(found, references.Check(env.Config.Path(environments.File(name)), doc)...).Err(); err != nil {
		return err
	}
	if kind := zone.Doc.String("type"); kind != "" && name != environments.Management && !zone.IsType("Service") {
		return fmt.Errorf("environment %q is in zone %q, of type %s: give it a Service zone with 'mothership environment modify %[1]s --zone'", name, wanted, kind)
	}

	chain := &control.Chain{Apply: call.Bool("apply"), Steps: []control.Link{}}
	if missing && chain.Apply {
		if chain.Run(ctx, env, "network-manager", "add", wanted); chain.Status() != cli.ExitOK {
			return call.Finish(chain, cli.ExitFailed)
		}
	} else if missing {
		chain.Note("zone "+wanted, cli.ExitPending, "it is missing, and would be added")
	}
	if missing || !call.Bool("no-network") {
		chain.Reconcile(ctx, env, "network-manager")
	}
	if call.Bool("deep") {
		members, err := lifecycle.Members(env.Config, s)
		if err != nil {
			chain.Note("modules", cli.ExitFailed, err.Error())
		}
		lifecycle.ReconcileEach(ctx, env, chain, members[name])
	}
	return call.Finish(chain, chain.Status())
}
