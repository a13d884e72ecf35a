package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/site/notice"
	"mothership/internal/site/problem"
	"mothership/internal/site/runlog"
	"mothership/internal/status"
	"mothership/internal/tool/update/notify"
	"mothership/internal/tool/update/pipeline"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Summary: "Show the last run in full, the next run, and the site's open problems", Example: "update-tappaas status",
		Run: func(ctx context.Context, call *cli.Call) error {
			if _, err := call.Env.Config.Site(); err != nil {
				return err
			}
			now := status.Now(ctx, call.Env)
			shown := struct {
				runlog.Status
				OK       bool              `json:"ok"`
				Problems []problem.Problem `json:"problems"`
			}{now.Runs, now.OK, now.Problems}
			return call.PrintAs(shown, func(w io.Writer) {
				now.Runs.Text(w)
				fmt.Fprintf(w, "The site now: %s; see 'mothership status'\n", now.Verdict())
			})
		},
	}
}

func historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Summary: "List past runs, newest first", Example: "update-tappaas history --limit 7",
		Flags: []cli.Flag{cli.Int("limit", "list at most `N` runs (default: 20)")},
		Run: func(_ context.Context, call *cli.Call) error {
			runs, err := runlog.History(call.Env.Config, cmp.Or(max(0, call.Int("limit")), 20))
			if err != nil {
				call.Env.Log.Warnf("%s", err)
			}
			return call.PrintAs(runs, func(w io.Writer) {
				for _, run := range runs {
					table.Row(w, run.ShownStart(), run.Verdict())
				}
				if len(runs) == 0 {
					fmt.Fprintln(w, "No update has run yet.")
				}
			})
		},
	}
}

func notifyCommand() *cli.Command {
	return &cli.Command{
		Name: "notify", Summary: "Send the notices that are due; a run that was killed is recorded first",
		Example: "update-tappaas notify\nupdate-tappaas notify --test",
		Flags:   []cli.Flag{cli.Bool("test", "send a test notice on every route, and a heartbeat")}, Tolerant: true,
		Run: func(ctx context.Context, call *cli.Call) error {
			if call.SettingsErr != nil {
				call.Env.Log.Warnf("%s", call.SettingsErr)
			}
			if call.Bool("test") {
				return trialNotice(ctx, call)
			}
			return withRun(ctx, call, func(run *pipeline.Run) error {
				run.ReportInterrupted(ctx)
				outcome, err := notify.Due(ctx, call.Env)
				if err != nil {
					return err
				}
				return call.Printf("%s", outcome)
			})
		},
	}
}

func trialNotice(ctx context.Context, call *cli.Call) error {
	trial := notice.Notice{Headline: "test notice", Body: "This is a test. Notices of faults will reach you the same way.\n"}
	routes, err := notice.Send(ctx, call.Env, trial)
	if config := call.Env.Settings.Notify; config.Heartbeat != "" {
		if problem := notice.Heartbeat(ctx, config); problem != nil {
			err = errors.Join(err, fmt.Errorf("heartbeat: %w", problem))
		} else {
			routes = append(routes, "heartbeat")
		}
	}
	if err != nil && len(routes) > 0 {
		err = fmt.Errorf("%w\nIt was sent by: %s", err, strings.Join(routes, ", "))
	}
	if err != nil {
		return err
	}
	return call.Printf("test notice sent: %s", strings.Join(routes, ", "))
}
