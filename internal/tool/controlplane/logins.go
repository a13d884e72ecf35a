package controlplane

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"mothership/internal/files"
	"mothership/internal/site/settings"
)

// registryLogins checks that the units have the logins that a plain 'podman login' gave only to the user's login session.
func (e *exam) registryLogins() {
	runtimeDir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()))
	ofSession, _ := registriesIn(filepath.Join(runtimeDir, "containers/auth.json")) // pulls never read it
	path := filepath.Join(settings.Home(), ".config/containers/auth.json")
	ofUnits, err := registriesIn(path)
	if err != nil {
		e.add("registries", "logins", fmt.Errorf("%w; remove that file, and log in again with 'podman login --authfile %s REGISTRY'", err, path))
		return
	}
	for _, registry := range ofSession {
		var problem error
		if !slices.Contains(ofUnits, registry) {
			problem = fmt.Errorf("only this session is logged in, and pulls are not: run 'podman login --authfile %s %s'", path, registry)
		}
		e.add("registries", registry, problem)
	}
}

func registriesIn(authFile string) ([]string, error) {
	var logins struct{ Auths map[string]any }
	_, err := files.ReadJSON(authFile, &logins)
	return slices.Sorted(maps.Keys(logins.Auths)), err
}
