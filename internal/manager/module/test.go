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
		Flags: append(outputFlags(), cli.SliceFlags()...), Run: test,
	}
}

func test(ctx context.Context, call *cli.Call) error {
	s, err := call.Host.Config.SiteIfAny()
	session := open(ctx, call, s)
	defer session.Close()
	if call.Arg(0) == module.ControlPlane { // one of its checks reports a faulty site.json
		checks := session.TestControlPlane(ctx, call.Slice())
		return call.Finish(checks, cli.FailedUnless(len(checks.Failures()) == 0))
	}
	if err != nil {
		return err
	}
	m, err := module.Read(call.Host.Config, call.Arg(0))
	if err != nil {
		return err
	}
	result, err := session.Test(ctx, m, call.Slice())
	if err != nil {
		return cli.WithCode(cli.ExitFatal, err)
	}
	return call.Finish(result, result.Status)
}
