package sweep

import (
	"context"
	"errors"

	"mothership/internal/component/control"
	"mothership/internal/files"
	"mothership/internal/site/local"
	"mothership/internal/site/notice"
	"mothership/internal/site/runlog"
	"mothership/internal/site/zones"
)

// reportNetwork only looks: a hand edit to a device may be what keeps the site running. The owner hears of each new state once.
func reportNetwork(ctx context.Context, env local.Env, result *runlog.Result) {
	if !files.Exists(env.Config.Path(zones.File)) || !control.Has("network-manager") {
		return
	}
	var plan struct {
		Agrees  bool
		Summary string
	}
	if err := control.Ask(ctx, env, &plan, "network-manager", "reconcile"); ctx.Err() != nil {
		return
	} else if err != nil {
		plan.Summary = "The network could not be compared with the zones: " + err.Error()
	}
	path, told := env.Config.State("network-told.json"), ""
	_, _ = files.ReadJSON(path, &told) // at worst, it is told again
	if !plan.Agrees {
		result.Warnings = append(result.Warnings, plan.Summary)
	}
	if plan.Summary == told {
		return
	}
	if !plan.Agrees {
		routes, err := notice.Send(ctx, env, notice.Notice{Headline: "network drift", Body: plan.Summary + "\nThe update changed none of this.\n"})
		if len(routes) == 0 && !errors.Is(err, notice.ErrNoRoute) {
			env.Log.Warnf("the notice of network drift was not sent: %s", err)
			return
		}
	}
	if err := files.WriteJSON(path, plan.Summary, files.Public); err != nil {
		env.Log.Warnf("%s", err)
	}
}
