package update

import (
	"context"
	"fmt"
	"io"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/site/runlog"
	"mothership/internal/tool/update/pipeline"
)

func refreshCommand() *cli.Command {
	return &cli.Command{
		Name: "refresh", Summary: "Pull every repository, link shared scripts and build the components that changed",
		Example: "update-tappaas refresh",
		Run: func(ctx context.Context, call *cli.Call) error {
			s, err := call.Env.Config.Site()
			if err != nil {
				return err
			}
			return withRun(ctx, call, func(*pipeline.Run) error {
				var result runlog.Result
				if err := pipeline.Refresh(ctx, call.Env, s, &result); err != nil {
					return err
				}
				code := cli.ExitOK
				if result.ControlPlane == runlog.Stale {
					code = cli.ExitStale
				}
				return call.Finish(refreshed{result.ControlPlane, result.Repositories, result.Components}, code)
			})
		},
	}
}

type refreshed struct {
	ControlPlane runlog.ControlPlane       `json:"control_plane"`
	Repositories []runlog.RepositoryResult `json:"repositories"`
	Components   []runlog.ComponentResult  `json:"components"`
}

func (r refreshed) Text(w io.Writer) {
	for _, c := range r.Components {
		table.Row(w, c.Name, string(c.Action))
	}
	fmt.Fprintln(w, "control plane:", r.ControlPlane)
}
