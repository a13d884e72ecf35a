package proxy

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/proxy"
	"mothership/internal/site/local"
)

// checks gate every update, so none depends on Caddy or on DNS. The status and the doctor look at those.
func checks() []cli.Check {
	return []cli.Check{{Name: "reads the routes", Run: func(_ context.Context, env local.Env) error {
		_, err := proxy.ReadTable(env.Config)
		return err
	}}}
}
