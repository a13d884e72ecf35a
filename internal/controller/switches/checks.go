package switches

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/controller/switches/driver"
	"mothership/internal/site/local"
)

func checks() []cli.Check {
	return []cli.Check{
		{
			Name: "the switches answer",
			Run:  func(ctx context.Context, env local.Env) error { return driver.Probe(ctx, env, false) },
		},
		{
			Name: "saves and deletes a record that no port uses", Deep: true,
			Run: func(ctx context.Context, env local.Env) error { return driver.Probe(ctx, env, true) },
		},
	}
}
