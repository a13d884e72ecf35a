package site

import (
	"context"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/control"
	"mothership/internal/environments"
	"mothership/internal/site"
)

func applyFlag() cli.Flag {
	return cli.Bool("apply", "do it; without this, only show what would change")
}

func reconcileCommand() *cli.Command {
	return &cli.Command{
		Name: "reconcile", Summary: "Bring the checkouts and the list of nodes in line", Example: "site-manager reconcile --deep --apply",
		Flags: []cli.Flag{applyFlag(), cli.Bool("deep", "then identities, the network, and each environment with its modules")},
		Run:   linking(reconcile),
	}
}

func reconcile(ctx context.Context, call *cli.Call) error {
	h := call.Host
	if _, err := h.Config.Site(); err != nil {
		return err
	}
	if err := validate(h, h.Config.Path(site.SiteFile)).Err(); err != nil {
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
		names, err := environments.Names(h.Config)
		if err != nil {
			return err
		}
		chain.Reconcile(ctx, h, "identity-manager")
		chain.Reconcile(ctx, h, "network-manager")
		for _, name := range names {
			chain.Reconcile(ctx, h, "environment-manager", name, "--deep", "--no-network")
		}
	}
	return call.Finish(chain, chain.Status())
}
