package site

import (
	"context"
	"path/filepath"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/files"
	"mothership/internal/site/local"
)

// linking follows a change of the checkouts by linking their shell libraries, so that a module can be added at once.
func linking(do action) action {
	return func(ctx context.Context, call *cli.Call) error {
		if err := do(ctx, call); err != nil {
			return err
		}
		if isPreview(call) || !hasUnlinked(call.Env) {
			return nil
		}
		if err := control.LinkShared(ctx, call.Env); err != nil {
			call.Env.Log.Warnf("shared scripts may not be linked yet; run 'update-tappaas refresh': %s", err)
		}
		return nil
	}
}

func hasUnlinked(env local.Env) bool {
	s, _ := env.Config.Site()
	for name := range s.SharedScripts() {
		if !files.Exists(filepath.Join(env.Settings.BinDir, name)) {
			return true
		}
	}
	return false
}
