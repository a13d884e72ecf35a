package site

import (
	"context"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/environments"
)

func applyFlag() cli.Flag {
	return cli.Bool("apply", "make the changes; without this, only show what would change")
}

func reconcileCommand() *cli.Command {
	return &cli.Command{
		Name: "reconcile", Summary: "Make the checkouts and the list of nodes match site.json", Example: "site-manager reconcile --deep --apply",
		Flags: []cli.Flag{applyFlag(), cli.Bool("deep", "then identities, the network, and each environment with its modules")},
		Run:   linking(reconcile),
	}
}

func reconcile(ctx context.Context, call *cli.Call) error {
	env := call.Env
	s, err := env.Config.Site()
	if err != nil {
		return err
	}
	if err := validate(env, env.Config.Path(site.SiteFile)).Err(); err != nil {
		return err
	}
	chain := &control.Chain{Apply: call.Bool("apply")}
	if checkouts, err := cloneMissing(ctx, call); err != nil {
		chain.Note("repositories", cli.ExitFailed, err.Error())
	} else {
		var text strings.Builder
		checkouts.Text(&text)
		chain.Note("repositories", checkouts.status(), text.String())
	}
	reconcileNodes(ctx, call, chain)
	if call.Bool("deep") {
		names, err := environments.Names(env.Config)
		if err != nil {
			return err
		}
		chain.Reconcile(ctx, env, "identity-manager")
		chain.Reconcile(ctx, env, "network-manager")
		members, err := lifecycle.Members(env.Config, s) // once, where each environment's --deep would read them all again
		if err != nil {
			chain.Note("modules", cli.ExitFailed, err.Error())
		}
		for _, name := range names {
			chain.Reconcile(ctx, env, "environment-manager", name, "--no-network")
			if status := chain.Steps[len(chain.Steps)-1].Status; status == cli.ExitOK || status == cli.ExitPending {
				lifecycle.ReconcileEach(ctx, env, chain, members[name])
			}
		}
	}
	return call.Finish(chain, chain.Status())
}
