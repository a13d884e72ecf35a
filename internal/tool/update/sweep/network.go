package sweep

import (
	"context"

	"mothership/internal/component/control"
	"mothership/internal/files"
	"mothership/internal/site/local"
	"mothership/internal/site/runlog"
	"mothership/internal/site/zones"
)

// reportNetwork only looks: a hand edit to a device may be what keeps the site running.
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
	if !plan.Agrees {
		result.Warnings, result.NetworkDrift = append(result.Warnings, plan.Summary), plan.Summary
	}
}
