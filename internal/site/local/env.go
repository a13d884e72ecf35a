// Package local holds what every command is given on this machine: the config root, the settings and the progress log.
package local

import (
	"os"

	"mothership/internal/cli/progress"
	"mothership/internal/site"
	"mothership/internal/site/settings"
)

// An Env is the environment that one command works in.
type Env struct {
	Config   site.Root
	Settings settings.Settings
	Log      progress.Log
}

// Environ returns the variables for a child process, which then finds the same config root. Later entries win.
func (env Env) Environ(extra ...string) []string {
	variables := os.Environ()
	for _, name := range []string{"TAPPAAS_CONFIG", "CONFIG_DIR", "TAPPAAS_CONFIG_DIR"} {
		variables = append(variables, name+"="+env.Config.Dir)
	}
	return append(append(variables, "TAPPAAS_SETTINGS="+settings.Path()), extra...)
}

// ControlPlane returns the repository that holds Mothership itself, if the site lists it.
func (env Env) ControlPlane(s site.Site) (site.Repository, bool) {
	return s.Repository(env.Settings.Update.Repository)
}
