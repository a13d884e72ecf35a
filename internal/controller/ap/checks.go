package ap

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/controller/ap/driver"
	"mothership/internal/site/local"
)

func checks() []cli.Check {
	return []cli.Check{
		{
			Name: "the UniFi controller answers",
			Run:  func(ctx context.Context, env local.Env) error { return driver.Probe(ctx, env, false) },
		},
		{
			Name: "saves and deletes an SSID that is switched off", Deep: true,
			Run: func(ctx context.Context, env local.Env) error { return driver.Probe(ctx, env, true) },
		},
	}
}
