// Package update is update-tappaas: the command line of the update run and of each of its steps.
package update

import (
	"context"
	"errors"

	"mothership/internal/cli"
	"mothership/internal/host"
	"mothership/internal/runlog"
	"mothership/internal/site"
	"mothership/internal/update/migrate"
)

// Component declares update-tappaas.
func Component() cli.Component {
	return cli.Component{
		Name:    "update-tappaas",
		Summary: "Update the control plane from git, migrate the config, then update every module",
		Commands: []*cli.Command{
			runCommand(), statusCommand(), historyCommand(),
			repairOwnershipCommand(), selfPrepareCommand(), refreshCommand(), migrateCommand(), selfRebuildCommand(), sweepCommand(),
			scheduleCommand(), notifyCommand(),
		},
		Checks: []cli.Check{
			{Name: "reads the last result", Run: func(_ context.Context, h host.Host) error {
				_, err := runlog.Last(h.Config)
				return err
			}},
			{Name: "the checkout's migrations are well named", Source: true, Run: func(_ context.Context, h host.Host) error {
				s, err := h.Config.Site()
				if errors.Is(err, site.ErrNoSite) {
					return cli.Absent("there is no site yet")
				}
				_, listErr := migrate.Current(h, s).List(h.Config)
				return errors.Join(err, listErr)
			}},
		},
	}
}
