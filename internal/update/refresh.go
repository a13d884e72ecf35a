package update

import (
	"context"
	"fmt"
	"io"

	"mothership/internal/cli"
	"mothership/internal/runlog"
	"mothership/internal/update/pipeline"
)

func refreshCommand() *cli.Command {
	return &cli.Command{
		Name: "refresh", Summary: "Pull every repository, link shared scripts and build the components that changed",
		Example: "update-tappaas refresh",
		Run: func(ctx context.Context, call *cli.Call) error {
			s, err := call.Host.Config.Site()
			if err != nil {
				return err
			}
			return withRun(ctx, call, func(*pipeline.Run) error {
				var result runlog.Result
				if err := pipeline.Refresh(ctx, call.Host, s, &result); err != nil {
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
		cli.Row(w, c.Name, string(c.Action))
	}
	fmt.Fprintln(w, "control plane:", r.ControlPlane)
}
