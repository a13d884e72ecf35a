package module

import (
	"context"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/workload/topology"
)

// moveCommand passes the work on to backup-manager, since a move is a backup and a restore.
func moveCommand() *cli.Command {
	return &cli.Command{
		Name: "move", Args: "MODULE", Summary: "Move a module and its data to Kubernetes, or back to Podman",
		Example: "module-manager move shop --to kubernetes", Complete: installedNames,
		Flags: []cli.Flag{cli.String("to", "the `RUNTIME`: kubernetes or podman"), environmentFlag()},
		Run: func(_ context.Context, call *cli.Call) error {
			to, err := topology.ParseRuntime(call.String("to"))
			if err != nil {
				return cli.Usagef("--to: %s", err)
			}
			name, err := withContainers(call)
			if err != nil {
				return err
			}
			return control.Become(call.Env, "backup-manager", "move", fmt.Sprint("--json=", call.Bool("json")), "--", name, string(to))
		},
	}
}
