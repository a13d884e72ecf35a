package sweep

import (
	"cmp"
	"context"

	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/proxy"
	"mothership/internal/site/local"
	"mothership/internal/site/runlog"
)

// reconcileProxy gives the proxy what has changed beside the modules: the settings, the zones and renewed certificate files.
func reconcileProxy(ctx context.Context, env local.Env, result *runlog.Result) {
	if !files.Exists(proxy.TableFile(env.Config)) && env.Settings.Proxy.Portal == "" {
		return
	}
	var applied engine.Result
	err := control.Ask(ctx, env, &applied, proxy.Controller, "reconcile", "--apply")
	if err = cmp.Or(err, applied.Err()); err != nil {
		result.Warnings = append(result.Warnings, "The proxy is not up to date: "+err.Error())
	}
	result.Warnings = append(result.Warnings, applied.Warnings...)
}
