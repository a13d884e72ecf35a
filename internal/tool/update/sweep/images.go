package sweep

import (
	"context"
	"fmt"
	"slices"

	"mothership/internal/component/control"
	"mothership/internal/site/local"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/newer"
	"mothership/internal/workload/topology"
)

// findNewerImages has the registries asked. The status shows what they say.
func findNewerImages(ctx context.Context, env local.Env, result *runlog.Result) {
	if applied, _ := topology.Podman.Applied(env.Config); len(applied) == 0 || !env.Settings.Podman.CheckImages {
		return
	}
	var list newer.List
	err := control.Ask(ctx, env, &list, "podman-controller", "images", "--cached")
	if i := slices.IndexFunc(list, func(i newer.Image) bool { return i.Error != "" }); i >= 0 {
		err = fmt.Errorf("%s: %s", list[i].Name, list[i].Error)
	}
	if err != nil {
		result.Warnings = append(result.Warnings, "Not every registry could be asked for newer images: "+err.Error())
	}
}
