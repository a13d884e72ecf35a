package module

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/module"
)

func testCommand() *cli.Command {
	return &cli.Command{
		Name: "test", Args: "MODULE", Summary: "Run the tests of a module and of the services it uses",
		Example: "module-manager test website\nmodule-manager test tappaas-cicd --deep", Complete: installedNames,
		Flags: append(append(outputFlags(), cli.SliceFlags()...), environmentFlag(),
			cli.String("vmid", "tell the scripts to test guest `N`"), cli.String("zone0", "tell the scripts that it is in `ZONE`")),
		Run: test,
	}
}

func test(ctx context.Context, call *cli.Call) error {
	s, err := call.Env.Config.SiteIfAny()
	session := open(ctx, call, s)
	defer session.Close()
	if call.Arg(0) == module.ControlPlane { // one of its checks reports a faulty site.json
		checks := session.TestControlPlane(ctx, call.Slice())
		return call.Finish(checks, cli.FailedUnless(len(checks.Failures()) == 0))
	}
	if err != nil {
		return err
	}
	_, m, err := named(call)
	if err != nil {
		return err
	}
	if err := requireStarted(call, m); err != nil {
		return err
	}
	result, err := session.Test(ctx, m, call.Slice())
	if err != nil {
		return cli.WithCode(cli.ExitFatal, err)
	}
	return call.Finish(result, result.Status)
}
