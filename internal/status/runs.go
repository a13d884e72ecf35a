package status

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"mothership/internal/cli/table"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/site/runlog"
)

func (s *survey) checkRuns(ctx context.Context) {
	root := s.env.Config
	last, err := runlog.Last(root)
	if s.Ended != nil {
		last, err = s.Ended, nil
	}
	s.unreadableRecord("last run", root.Path(site.ResultFile), err)
	s.Runs, err = runlog.StatusOf(last, root, s.config, s.now)
	s.unreadableConfig(site.SiteFile, "Updates run as the timer was last set.", err)

	switch run, alive := runlog.Unfinished(root); {
	case run == nil || last != nil && last.ID == run.ID:
	case alive:
		s.Running = run
	default:
		p := run.Problem("its process was killed, or the machine went down")
		p.MayPass = true // the failure unit is on its way, and knows more
		s.add(p)
	}
	s.checkSchedule(ctx)
	if last == nil {
		return
	}
	for _, p := range last.OwnProblems() {
		p.Since = last.Started()
		s.add(p)
	}
	// A run that has skipped some stages, or never reached them, says nothing of their problems.
	onlySwept := last.Rebuild == nil && (last.Stage == "" || last.Stage == runlog.Sweep || last.Result == runlog.Interrupted)
	s.unseen[problem.FromHostStages] = onlySwept || last.Pinned
	s.unseen[problem.FromSweep] = last.Stage != "" && last.Stage != runlog.Sweep
	s.keepLaterStages(last.Stage)
	s.checkHost(last)
	if last.NetworkDrift != "" {
		s.add(problem.Problem{
			Subject: "network", Kind: problem.Drift, Level: problem.Advice, Since: last.Started(), What: strings.TrimSpace(last.NetworkDrift),
			Now: "The update changed none of this.", First: "Read the plan of 'mothership network reconcile'.",
			Next:     problem.Command("network", "reconcile", "--apply") + " && " + problem.Command("update"),
			Tracking: problem.Tracking{Source: problem.FromSweep, Title: "network drift", Revision: last.NetworkDrift, Announce: true},
		})
	}
}

// keepLaterStages keeps the problems of the host's stages that come after the one at which a run has stopped.
func (s *survey) keepLaterStages(stopped runlog.Stage) {
	for _, p := range s.Before.Open {
		afterPull := stopped == runlog.Prepare
		afterMigration := stopped == runlog.Migrate && p.Subject == string(runlog.Rebuild)
		if p.Source == problem.FromHostStages && (afterPull || afterMigration) {
			s.add(p)
		}
	}
}

func (s *survey) checkSchedule(ctx context.Context) {
	s.Timer = HasSystemd() && TimerIsActive(ctx)
	setTimer := "sudo update-tappaas schedule --apply"
	if s.Runs.Next != nil && HasSystemd() && !s.Timer {
		s.add(problem.Problem{
			Subject: "timer", Kind: problem.UnitMissing, Level: problem.Advice, What: "update-tappaas.timer is not active.",
			Now: "No update starts by itself.", Next: setTimer,
		})
	}
	if !s.Runs.Overdue {
		return
	}
	p := problem.Problem{
		Subject: "update", Kind: problem.RunOverdue, Level: problem.Fault, Next: problem.Command("update"),
		What:     "Updates are overdue: a scheduled run has left no result. The last run began on " + site.ShowTime(s.Runs.Last.Started()) + ".",
		Now:      "Everything runs as it did, without updates or tests.",
		Tracking: problem.Tracking{Title: runlog.Title, MayPass: true},
	}
	switch {
	case s.Running != nil:
		p.Now = fmt.Sprintf("The run of %s is still at stage %s.", runlog.ShowTime(s.Running.StartTime), s.Running.Stage)
		p.First = "Wait for that run, or stop it with 'sudo systemctl stop update-tappaas'."
	case HasSystemd() && !s.Timer:
		p.Next = setTimer + " && " + p.Next
	}
	s.add(p)
}

func (s *survey) checkHost(last *runlog.Result) {
	rebuild := last.Rebuild
	for _, p := range s.Before.Open { // a run that has not looked at the system says nothing of a reboot
		if p.Kind == problem.RebootDue && (rebuild == nil || rebuild.System == "") && site.BootTime(s.now).Before(p.Since) {
			s.add(p)
		}
	}
	if rebuild == nil {
		return
	}
	if rebuild.Action == runlog.RebuildHeld {
		s.add(problem.Problem{
			Subject: string(runlog.Rebuild), Kind: problem.Held, Level: problem.Advice, What: "The host's new system is held: " + rebuild.Reason,
			Now: "The host runs its previous system.", First: "Wait for a fix. To try the same system again:", Next: problem.Command("update", "--force"),
			Tracking: problem.Tracking{Source: problem.FromHostStages, Continues: problem.RunFailed},
		})
	}
	if rebuild.RebootRequired && site.BootTime(s.now).Before(last.Started()) {
		s.add(problem.Problem{
			Subject: "host", Kind: problem.RebootDue, Level: problem.Advice, Since: last.Started(),
			What:  "A reboot is required: part of the host's new system only starts with the next boot.",
			First: "Choose a time that suits you.", Next: "sudo systemctl reboot", Output: strings.Split(strings.TrimSpace(table.String(rebuild.Text)), "\n"),
			Tracking: problem.Tracking{Title: "reboot required", Announce: true},
		})
	}
}

// HasSystemd reports whether systemd runs this machine.
func HasSystemd() bool { return files.Exists("/run/systemd/system") }

// TimerIsActive reports whether systemd will start the next run.
func TimerIsActive(ctx context.Context) bool {
	return exec.CommandContext(ctx, "systemctl", "is-active", "--quiet", "update-tappaas.timer").Run() == nil
}
