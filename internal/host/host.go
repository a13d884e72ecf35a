// Package host bundles what every command is given: the config root, the settings and the progress log.
package host

import (
	"os"

	"mothership/internal/progress"
	"mothership/internal/settings"
	"mothership/internal/site"
)

// A Host is the machine as one command sees it.
type Host struct {
	Config   site.Root
	Settings settings.Settings
	Log      progress.Log
}

// Environ is the environment of a child process, which then finds the same config root. Later entries win.
func (h Host) Environ(extra ...string) []string {
	env := os.Environ()
	for _, name := range []string{"TAPPAAS_CONFIG", "CONFIG_DIR", "TAPPAAS_CONFIG_DIR"} {
		env = append(env, name+"="+h.Config.Dir)
	}
	return append(append(env, "TAPPAAS_SETTINGS="+settings.Path()), extra...)
}

// ControlPlane returns the repository that holds Mothership itself, if the site lists it.
func (h Host) ControlPlane(s site.Site) (site.Repository, bool) {
	return s.Repository(h.Settings.Update.Repository)
}
