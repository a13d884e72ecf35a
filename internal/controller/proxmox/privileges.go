package proxmox

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/controller/proxmox/driver"
)

// privileges is none of the component's checks, since a token that may only read must not hold up the updates.
func privileges(ctx context.Context, call *cli.Call) error {
	d, err := open(call.Env, driver.Options{})
	if err != nil {
		return call.UnlessAbsent(err)
	}
	checks, err := d.CheckPrivileges(ctx)
	if err != nil {
		return err
	}
	return call.Finish(checks, cli.FailedUnless(len(checks.Failures()) == 0))
}
