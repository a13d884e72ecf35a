package site

import (
	"context"
	"strings"
	"time"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/control"
	"mothership/internal/environments"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/runlog"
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

func testCommand() *cli.Command {
	return &cli.Command{
		Name: "test", Summary: "Check site.json, then test every module", Example: "site-manager test --deep", Flags: cli.SliceFlags(), Run: test,
	}
}

func test(ctx context.Context, call *cli.Call) error {
	h := call.Host
	s, err := h.Config.Site()
	if err != nil {
		return err
	}
	modules, unreadable, err := module.List(h.Config)
	if err != nil {
		return err
	}
	checks := component.Checks{component.ResultOf(s.Name, "site.json is valid", validate(h, h.Config.Path(site.SiteFile)).NewErrors(nil))}
	for _, file := range unreadable {
		checks = append(checks, component.ResultOf(file.Name, "can be read", file.Err))
	}
	session := lifecycle.Open(ctx, h, s, runlog.NewID(time.Now()), lifecycle.Options{})
	defer session.Close()
	steps, _ := module.Order(modules)
	for _, step := range steps {
		if m := step.Module; m.Name == module.ControlPlane {
			checks = append(checks, session.TestControlPlane(ctx, call.Slice())...)
		} else if m.Managed() {
			result, err := session.Test(ctx, m, call.Slice())
			check := component.ResultOf(m.Name, "tests", err)
			if result.Status != lifecycle.Passed {
				check.Status, check.Detail = component.Failed, strings.Join(result.Failures, "; ")+" (log: "+result.Log+")"
			} else if err == nil && result.Ran == 0 {
				check.Status, check.Detail = component.Skipped, "it has none"
			}
			checks = append(checks, check)
		}
	}
	return call.Finish(checks, cli.FailedUnless(len(checks.Failures()) == 0))
}
