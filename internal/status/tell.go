package status

import (
	"context"
	"errors"
	"strings"

	"mothership/internal/site/local"
	"mothership/internal/site/notice"
	"mothership/internal/site/outbox"
	"mothership/internal/site/runlog"
)

// Tell hands the site's problems to the outbox, and sends the notices that are due. It says whether the site is ok, and what became of them.
// ended is an update run that has just ended, or nil. intro opens the notice.
func Tell(ctx context.Context, env local.Env, ended *runlog.Result, intro string) (ok bool, outcome string, err error) {
	box := outbox.Open(env)
	box.Sync(ctx, func(before outbox.Summary) outbox.Report {
		now := Read(ctx, env, Sources{Before: before, Ended: ended})
		ok = now.OK
		report := now.Report()
		report.Intro, report.RunFailed = intro, ended != nil && !ended.OK
		return report
	})
	routes, err := box.Deliver(ctx)
	switch {
	case !notice.HasRoute(env):
		return ok, notice.ErrNoRoute.Error(), nil
	case errors.Is(err, outbox.ErrNotTaken):
		return ok, strings.Join(strings.Fields(err.Error()), " "), err
	case len(routes) == 0:
		return ok, "no notice is due", nil
	case err != nil: // one route is enough
		env.Log.Warnf("%s", err)
	}
	return ok, "notice sent: " + strings.Join(routes, ", "), nil
}
