package proxmox

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/controller/proxmox/driver"
	"mothership/internal/site/local"
)

func checks() []cli.Check {
	return []cli.Check{
		{Name: "Proxmox answers", Run: func(ctx context.Context, env local.Env) error {
			d, err := open(env, driver.Options{})
			if err == nil {
				_, err = d.Inventory(ctx, false)
			}
			return err
		}},
		{Name: "makes, snapshots and destroys a machine", Deep: true, Run: func(ctx context.Context, env local.Env) error {
			d, err := open(env, driver.Options{})
			if err == nil {
				err = d.LiveCheck(ctx)
			}
			return err
		}},
	}
}
