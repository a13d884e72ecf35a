package site

import (
	"context"
	"strings"
	"time"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
)

func testCommand() *cli.Command {
	return &cli.Command{
		Name: "test", Summary: "Check site.json, then test every module", Example: "site-manager test --deep", Flags: cli.SliceFlags(), Run: test,
	}
}

func test(ctx context.Context, call *cli.Call) error {
	env := call.Env
	s, err := env.Config.Site()
	if err != nil {
		return err
	}
	modules, unreadable, err := module.List(env.Config)
	if err != nil {
		return err
	}
	checks := component.Checks{component.ResultOf(s.Name, "site.json is valid", validate(env, env.Config.Path(site.SiteFile)).NewErrors(nil))}
	for _, file := range unreadable {
		checks = append(checks, component.ResultOf(file.Name, "can be read", file.Err))
	}
	session := lifecycle.Open(ctx, env, s, runlog.NewID(time.Now()), lifecycle.Options{})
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
