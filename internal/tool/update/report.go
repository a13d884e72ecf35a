package update

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/site/notice"
	"mothership/internal/site/runlog"
	"mothership/internal/tool/update/notify"
	"mothership/internal/tool/update/pipeline"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Summary: "Show the last run, the next one, and whether updates are overdue", Example: "update-tappaas status",
		Run: func(_ context.Context, call *cli.Call) error {
			s, err := call.Env.Config.Site()
			if err != nil {
				return err
			}
			status, err := runlog.ReadStatus(call.Env.Config, s, time.Now())
			if err != nil {
				return err
			}
			return call.Print(status)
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
					table.Row(w, run.StartTime, run.Verdict())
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
		Name: "notify", Summary: "Send the notice of the last run, unless it has gone out; a run that was killed is recorded first",
		Example: "update-tappaas notify\nupdate-tappaas notify --test",
		Flags:   []cli.Flag{cli.Bool("test", "send a trial notice on every route")}, Tolerant: true,
		Run: func(ctx context.Context, call *cli.Call) error {
			if call.SettingsErr != nil {
				call.Env.Log.Warnf("%s", call.SettingsErr)
			}
			if call.Bool("test") {
				return trialNotice(ctx, call)
			}
			return withRun(ctx, call, func(run *pipeline.Run) error {
				run.ReportInterrupted(ctx)
				last, err := runlog.Last(call.Env.Config)
				var outcome string
				if last != nil {
					outcome, err = notify.Run(ctx, call.Env, last)
				}
				if err != nil {
					return err
				}
				return call.Printf("%s", cmp.Or(outcome, "no notice is due"))
			})
		},
	}
}

func trialNotice(ctx context.Context, call *cli.Call) error {
	routes, err := notice.Send(ctx, call.Env, notice.Notice{Headline: "trial notice", Body: "This is a trial. Notices of failed updates will reach you the same way.\n"})
	if err != nil {
		return err
	}
	return call.Printf("trial notice sent: %s", strings.Join(routes, ", "))
}
