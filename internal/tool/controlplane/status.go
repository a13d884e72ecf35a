package controlplane

import (
	"context"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/site/problem"
	"mothership/internal/site/runlog"
	"mothership/internal/status"
	"mothership/internal/workload/history"
)

// An item is one problem, in short.
type item struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

// summary is the site's status with counts in place of the modules, and its problems also sorted into four lists.
type summary struct {
	Site string `json:"site"`
	OK   bool   `json:"ok"`
	runlog.Status
	Timer      bool              `json:"timer"`
	Stale      bool              `json:"stale"`
	Modules    int               `json:"modules"`
	Containers int               `json:"containers"`
	Held       []item            `json:"held"`
	Drifted    []item            `json:"drifted"`
	Faulted    []item            `json:"faulted"`
	Unknown    []item            `json:"unknown"`
	Kept       history.Usage     `json:"kept"`
	Problems   []problem.Problem `json:"problems"`
}

func showStatus(ctx context.Context, call *cli.Call) error {
	if _, err := call.Env.Config.Site(); err != nil {
		return err
	}
	now := status.Now(ctx, call.Env)
	if err := call.PrintAs(summarize(now), now.Text); err != nil {
		return err
	}
	// A module's drift is only advice, but this command's exit status has always shown it.
	drifts := slices.ContainsFunc(now.Problems, func(p problem.Problem) bool { return p.Kind == problem.Drift && p.Source != problem.FromSweep })
	return cli.Exit(cli.FailedUnless(now.OK && !drifts))
}

func summarize(now status.Status) summary {
	s := summary{
		Site: now.Site, OK: now.OK, Status: now.Runs, Timer: now.Timer, Modules: len(now.Modules), Containers: now.Containers,
		Held: []item{}, Drifted: []item{}, Faulted: []item{}, Unknown: []item{}, Kept: now.Kept, Problems: now.Problems,
	}
	s.Stale = s.Last != nil && (s.Last.ControlPlane == runlog.Stale || s.Last.ControlPlane == runlog.RefreshFailed)
	for _, p := range now.Problems {
		entry := item{p.Subject, p.What}
		switch p.Kind {
		case problem.Held, problem.Pinned, problem.Paused, problem.Stopped:
			s.Held = append(s.Held, entry)
		case problem.Drift:
			s.Drifted = append(s.Drifted, entry)
		case problem.Unreadable, problem.PodmanDown, problem.ClusterDown, problem.ProxmoxDown:
			s.Unknown = append(s.Unknown, entry)
		default:
			if p.IsFault() {
				s.Faulted = append(s.Faulted, entry)
			}
		}
	}
	return s
}
