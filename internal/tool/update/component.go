// Package update is update-tappaas: the command line of the update run and of each of its steps.
package update

import (
	"context"
	"errors"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/runlog"
	"mothership/internal/tool/update/migrate"
)

// Component declares update-tappaas.
func Component() cli.Component {
	return cli.Component{
		Name:    "update-tappaas",
		Summary: "Update the control plane from git, migrate the config, then update every module",
		Commands: []*cli.Command{
			runCommand(), statusCommand(), historyCommand(),
			repairOwnershipCommand(), selfPrepareCommand(), pullCommand(), refreshCommand(), migrateCommand(), selfRebuildCommand(), sweepCommand(),
			scheduleCommand(), notifyCommand(),
		},
		Checks: []cli.Check{
			{Name: "reads the last result", Run: func(_ context.Context, env local.Env) error {
				_, err := runlog.Last(env.Config)
				return err
			}},
			{Name: "the checkout's migrations have valid names", Source: true, Run: func(_ context.Context, env local.Env) error {
				s, err := env.Config.Site()
				if errors.Is(err, site.ErrNoSite) {
					return component.Absent("there is no site yet")
				}
				_, listErr := migrate.Current(env, s).List(env.Config)
				return errors.Join(err, listErr)
			}},
		},
	}
}
