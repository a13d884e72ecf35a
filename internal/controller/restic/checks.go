package restic

import (
	"context"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/site/local"
)

// Only the deep check asks a repository: a backup disk that is unplugged must not hold up the updates.
func checks() []cli.Check {
	return []cli.Check{{Name: "the repositories open", Deep: true, Run: func(ctx context.Context, env local.Env) error {
		setup, err := backup.ReadSetup(env.Config)
		if err == nil && !setup.Has(backup.Main) {
			return component.Absent("the site has no backups")
		}
		for role := range setup.Repositories {
			access, err := setup.Access(env.Config, role)
			if err == nil {
				_, err = restic.Here(access, env.Log, "").Snapshots(ctx)
			}
			if err != nil {
				return err
			}
		}
		return err
	}}}
}
