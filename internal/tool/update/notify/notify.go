// Package notify decides what the owner hears of a run: one notice if it failed, one when that is over, and otherwise nothing.
package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/notice"
	"mothership/internal/site/runlog"
)

// told is what the owner has heard so far.
type told struct {
	// Run is the last run that has had its notice, or needed none.
	Run string `json:"run"`
	// Open holds the problems that have not been reported as over, by subject.
	Open map[string]string `json:"open"`
	// Tests holds the failing tests of those problems, by subject.
	Tests map[string][]string `json:"tests,omitempty"`
	// Reboot says that the owner knows of the reboot that is due.
	Reboot bool `json:"reboot,omitempty"`
}

// Run tells the owner of a run, unless that was done before. It says what it did.
func Run(ctx context.Context, env local.Env, result *runlog.Result) (string, error) {
	path, id := env.Config.State("told.json"), result.ID+" "+result.EndTime
	state := told{Open: map[string]string{}, Tests: map[string][]string{}}
	if _, err := files.ReadJSON(path, &state); err != nil {
		env.Log.Warnf("earlier notices are forgotten: %s", err)
	}
	if state.Run == id {
		return "", nil
	}
	if result.OK {
		if err := notice.Heartbeat(ctx, env.Settings.Notify); err != nil {
			env.Log.Warnf("the heartbeat failed: %s", err)
		}
	}
	message, due := state.next(env, result)
	var outcome string
	var err error
	if due {
		var routes []string
		if routes, err = notice.Send(ctx, env, message); len(routes) > 0 {
			outcome = "notice sent: " + strings.Join(routes, ", ")
		} else if errors.Is(err, notice.ErrNoRoute) {
			outcome, err = err.Error(), nil
		}
		if message.Urgent {
			err = errors.Join(err, logFailure(env.Config, result, outcome, err))
		}
	}
	// A notice that no route took is still due: `update-tappaas notify` tries again, and so does a later recovery.
	if !due || outcome != "" {
		state.Run = id
	} else if !message.Urgent {
		return "", err
	}
	return outcome, errors.Join(err, files.WriteJSON(path, state, files.Public))
}

// next notes the run's problems as open or over, and returns the notice that this calls for.
func (t *told) next(env local.Env, result *runlog.Result) (message notice.Notice, due bool) {
	var body strings.Builder
	if problems := result.Problems(); len(problems) > 0 {
		for _, problem := range problems {
			t.Open[problem.Subject], t.Tests[problem.Subject] = problem.What, append([]string{}, problem.Tests...)
		}
		fmt.Fprintf(&body, "The update of %s %s.\n", result.StartTime, result.Verdict())
		if systemd := os.Getenv("MONITOR_SERVICE_RESULT"); systemd != "" {
			fmt.Fprintf(&body, "systemd's result: %s\n", systemd)
		}
		result.WriteProblems(&body)
		for _, m := range result.Modules {
			if m.Action == runlog.NotAttempted && result.Outage == nil {
				fmt.Fprintf(&body, "Not attempted: %s: %s\n", m.Module, m.Reason)
			}
		}
		fmt.Fprintf(&body, "The whole result: update-tappaas status, or %s\n", env.Config.Path(site.ResultFile))
		return notice.Notice{Headline: "update sweep FAILED", Body: body.String(), Urgent: true}, true
	}
	if !result.OK {
		return message, false
	}
	fmt.Fprintf(&body, "The update of %s went well: %s.\n\nNo longer a problem:\n", result.StartTime, result.Totals())
	for _, subject := range slices.Sorted(maps.Keys(t.Open)) {
		if !result.Persists(subject, t.Tests[subject]) {
			fmt.Fprintf(&body, "- %s\n", t.Open[subject])
			delete(t.Open, subject)
			delete(t.Tests, subject)
			due = true
		}
	}
	if !due {
		return t.reboot(result)
	}
	return notice.Notice{Headline: "update recovered", Body: body.String()}, true
}

// reboot tells once of a reboot that is due.
func (t *told) reboot(result *runlog.Result) (message notice.Notice, due bool) {
	if result.Rebuild == nil || result.Rebuild.System == "" {
		return message, false
	}
	due, t.Reboot = result.Rebuild.RebootRequired && !t.Reboot, result.Rebuild.RebootRequired
	var body strings.Builder
	fmt.Fprintf(&body, "The update of %s went well.\n\n", result.StartTime)
	result.Rebuild.Text(&body)
	fmt.Fprintln(&body, "  Next: sudo systemctl reboot   # when it suits you")
	return notice.Notice{Headline: "reboot required", Body: body.String()}, due
}

// logFailure keeps a line for each failed run, so that there is a trace even if no notice got out.
func logFailure(root site.Root, result *runlog.Result, outcome string, sendErr error) error {
	if outcome == "" {
		outcome = "notice NOT sent: " + strings.Join(strings.Fields(sendErr.Error()), " ")
	}
	f, err := files.Open(root.Path(site.FailuresFile), os.O_WRONLY|os.O_APPEND, files.Public)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%s %s; %s\n", time.Now().Format(time.RFC3339), result.Verdict(), outcome)
	return errors.Join(err, f.Close())
}
