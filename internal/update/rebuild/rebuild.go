// Package rebuild is the step of a run that switches the host to the pulled commit.
package rebuild

import (
	"context"

	"mothership/internal/host"
	"mothership/internal/runlog"
)

// Run reports why the host is not rebuilt: this release builds with go, and switches no NixOS generation.
func Run(_ context.Context, h host.Host, state runlog.ControlPlane) (runlog.RebuildResult, error) {
	result := runlog.RebuildResult{Action: "skipped", Reason: "this release does not rebuild the host"}
	switch {
	case h.Settings.Update.Flake == "":
		result.Reason = "the settings name no flake"
	case state == runlog.Stale:
		result.Reason = "the control plane is stale, so the system would not build"
	}
	return result, nil
}
