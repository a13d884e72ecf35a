package sweep

import (
	"context"
	"strings"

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
	if err := control.Ask(ctx, env, &applied, proxy.Controller, "reconcile", "--apply"); err != nil {
		result.Warnings = append(result.Warnings, "The proxy is not up to date: "+err.Error())
	} else if problems := applied.Problems(); len(problems) > 0 {
		result.Warnings = append(result.Warnings, "The proxy is not up to date: "+strings.Join(problems, "; "))
	}
	result.Warnings = append(result.Warnings, applied.Warnings...)
}
