package storeapp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/appstore"
	"mothership/internal/module"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/topology"
)

// CheckLinks refuses to start a container of an app from a store, if a path that it mounts leads to a place that it is not allowed.
// Podman follows links at each start, and an app may have put one into a folder that it can change.
func CheckLinks(m module.Module, spec *topology.Container) error {
	if !m.FromStore() || slices.Contains(m.Fields.Strings(module.AllowField), conversion.AllowSocket) {
		return nil
	}
	for _, target := range slices.Sorted(maps.Keys(spec.Binds)) {
		bind := spec.Binds[target]
		if isOwnData(m, bind.Source) {
			continue
		}
		if err := checkVisible(m, bind.Source); err != nil {
			return err
		}
		path := resolve(bind.Source)
		if path != bind.Source && len(Unallowed(m, []Ask{askForPath(path, bind)})) > 0 {
			return fmt.Errorf("%s, which it mounts, now leads to %s, and you have not allowed that: put a folder in place of the link",
				bind.Source, appstore.Printable(path))
		}
	}
	return nil
}

// checkVisible refuses a path that this user cannot follow, where an app may have hidden a link. Podman can follow it.
func checkVisible(m module.Module, path string) error {
	if _, err := os.Stat(path); !m.FromStore() || !errors.Is(err, fs.ErrPermission) {
		return nil
	}
	writable := []string{variable(m, appstore.SharedVariable)}
	for _, word := range m.Fields.Strings(module.AllowField) {
		if folder, isPath := strings.CutPrefix(word, hostPath); isPath && !strings.HasSuffix(word, readOnlySuffix) {
			writable = append(writable, folder)
		}
	}
	above := func(folder string) bool {
		return path != folder && (topology.Within(path, folder) || topology.Within(resolve(filepath.Dir(path)), folder))
	}
	if !slices.ContainsFunc(writable, above) {
		return nil
	}
	return fmt.Errorf("it mounts %q, and the site's user may not see where that leads: remove any link there, and let that user enter the folders above it", path)
}

// resolve follows the links in as much of a path as exists. A link into the Nix store is left, since each rebuild moves it.
func resolve(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if err != nil && path != filepath.Dir(path) {
		return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
	}
	if topology.Within(target, "/nix/store") {
		return path
	}
	return cmp.Or(target, path)
}
