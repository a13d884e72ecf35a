package module

import (
	"cmp"
	"context"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
)

func pinCommand() *cli.Command {
	return &cli.Command{
		Name: "pin", Args: "MODULE", Summary: "Keep a module out of the sweep; 'update MODULE' still works", Complete: installedNames,
		Example: "module-manager pin website --reason 'until the audit is over'",
		Flags:   []cli.Flag{environmentFlag(), cli.String("reason", "why, as `TEXT`")},
		Run: func(ctx context.Context, call *cli.Call) error {
			return setPin(ctx, call, cmp.Or(call.String("reason"), "by "+cli.UserName()), "%s is pinned: the sweep leaves it alone until 'module-manager unpin %[1]s'")
		},
	}
}

func unpinCommand() *cli.Command {
	return &cli.Command{
		Name: "unpin", Args: "MODULE", Summary: "Let the sweep update a module again", Example: "module-manager unpin website",
		Flags: []cli.Flag{environmentFlag()}, Complete: installedNames,
		Run: func(ctx context.Context, call *cli.Call) error {
			return setPin(ctx, call, "", "%s is updated again from the next run on")
		},
	}
}

func setPin(ctx context.Context, call *cli.Call, reason, message string) error {
	if call.Arg(0) == module.ControlPlane && reason != "" {
		return fmt.Errorf("the control plane follows its repository: hold that with 'site-manager repository hold'")
	}
	return change(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		_, err := session.Edit(ctx, m.Name, func(fields *jsondoc.Object) error {
			if fields.Set(module.PinField, reason); reason == "" {
				fields.Delete(module.PinField)
			}
			return nil
		})
		if err != nil {
			return err
		}
		return call.Printf(message, m.Name)
	})
}
