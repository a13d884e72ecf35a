// Package notify ends a run for the owner: it hands the site's problems to the outbox, and sends the heartbeat if the site is ok.
package notify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/notice"
	"mothership/internal/site/runlog"
	"mothership/internal/status"
)

// Run reports a run that has just ended. Its result need not be on disk.
func Run(ctx context.Context, env local.Env, result *runlog.Result) error {
	ok, outcome, err := status.Tell(ctx, env, result, intro(result))
	if ok {
		if err := notice.Heartbeat(ctx, env.Settings.Notify); err != nil {
			env.Log.Warnf("the heartbeat failed: %s", err)
		}
	}
	if result.OK && !ok {
		env.Log.Warnf("the run itself is ok, but the site has an open fault: see 'mothership status'")
	}
	if result.OK {
		return err
	}
	if !notice.HasRoute(env) {
		env.Log.Infof("%s", outcome)
	}
	return errors.Join(err, logFailure(env.Config, result, outcome))
}

// Due sends the notices that are due, and says what became of them.
func Due(ctx context.Context, env local.Env) (outcome string, err error) {
	_, outcome, err = status.Tell(ctx, env, nil, "")
	return outcome, err
}

func intro(result *runlog.Result) string {
	if result == nil {
		return ""
	}
	var text strings.Builder
	verdict := result.Verdict()
	if result.OK {
		verdict = "has ended: " + result.Totals()
	}
	fmt.Fprintf(&text, "The update of %s %s.\n", runlog.ShowTime(result.StartTime), verdict)
	if systemd := os.Getenv("MONITOR_SERVICE_RESULT"); systemd != "" {
		fmt.Fprintf(&text, "systemd's result: %s\n", systemd)
	}
	for _, m := range result.Modules {
		if m.Action == runlog.NotAttempted && result.Outage == nil {
			fmt.Fprintf(&text, "Not attempted: %s: %s\n", m.Module, m.Reason)
		}
	}
	return text.String()
}

// logFailure keeps a line for each failed run, so that there is a trace even if no notice got out.
func logFailure(root site.Root, result *runlog.Result, outcome string) error {
	f, err := files.Open(root.Path(site.FailuresFile), os.O_WRONLY|os.O_APPEND, files.Public)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%s %s; %s\n", time.Now().Format(time.RFC3339), result.Verdict(), outcome)
	return errors.Join(err, f.Close())
}
