// Package restic is restic-controller: it runs restic on the site's repositories.
package restic

import (
	"context"
	"encoding/json"
	"fmt"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/cli"
	"mothership/internal/controller/restic/driver"
)

// Component declares restic-controller.
func Component() cli.Component {
	return cli.Component{
		Name: "restic-controller", Summary: "Run restic on the site's backup repositories",
		Commands: []*cli.Command{
			{
				Name: "exec", Args: "-- ARG...", Summary: "Run restic with the repository, the password and the credentials of the site",
				Example: "restic-controller exec -- snapshots", Flags: []cli.Flag{cli.Bool("offsite", "use the off-site repository")}, Run: execute,
			},
			{Name: backup.Verb, Summary: "Do a request of backup-manager", Hidden: true, Run: serve},
		},
		Checks: checks(),
	}
}

func serve(ctx context.Context, call *cli.Call) error {
	var request backup.RepositoryRequest
	if err := json.NewDecoder(call.Stdin).Decode(&request); err != nil {
		return err
	}
	if request.Protocol != backup.Protocol {
		return fmt.Errorf("backup-manager is of another release: it speaks protocol %d, not %d", request.Protocol, backup.Protocol)
	}
	return json.NewEncoder(call.Stdout).Encode(driver.Do(ctx, call.Env, request))
}

func execute(ctx context.Context, call *cli.Call) error {
	setup, err := backup.ReadSetup(call.Env.Config)
	if err != nil {
		return err
	}
	role := backup.Main
	if call.Bool("offsite") {
		role = backup.Offsite
	}
	access, err := setup.Access(call.Env.Config, role)
	if err != nil {
		return err
	}
	status, err := restic.Here(access, call.Env.Log, "").Raw(ctx, call.Args().Slice(), call.Stdout, call.Env.Log.Writer())
	if err != nil {
		return err
	}
	return cli.Exit(status)
}
