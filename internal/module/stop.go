package module

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/site"
)

func stopFile(root site.Root, name string) string { return root.State("stopped", name+".json") }

// ReadStop returns who stopped a module and when, or nil if the owner has not stopped it.
// A record that cannot be read gives an error and a Stop, since the file alone shows that the module was stopped.
func ReadStop(root site.Root, name string) (*site.Stop, error) {
	stop := &site.Stop{By: "an unknown user"}
	found, err := files.ReadJSON(stopFile(root, name), stop)
	if err != nil {
		return stop, fmt.Errorf("cannot read who stopped module %q: %w; run 'mothership stop %[1]s' or 'mothership start %[1]s'", name, err)
	}
	if !found {
		return nil, nil //nolint:nilnil // it is not stopped
	}
	return stop, nil
}

// ReadStops is ReadStop for all modules that the owner has stopped, by name.
func ReadStops(root site.Root) (map[string]*site.Stop, error) {
	paths, err := files.Matching(filepath.Dir(stopFile(root, "")), "*.json")
	stops := map[string]*site.Stop{}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		stop, problem := ReadStop(root, name)
		err = errors.Join(err, problem)
		if stop != nil {
			stops[name] = stop
		}
	}
	return stops, err
}

// StoreStop records that the owner has stopped a module. A nil stop removes the record. The caller holds Lock.
func StoreStop(root site.Root, name string, stop *site.Stop) error {
	if stop == nil {
		return files.Remove(stopFile(root, name))
	}
	return files.WriteJSON(stopFile(root, name), stop, files.Public)
}

// WhyStopped says who stopped a module and how to start it, or returns "" if the owner has not stopped it.
func WhyStopped(root site.Root, name string) string {
	stop, _ := ReadStop(root, name) // a record that cannot be read still counts
	if stop == nil {
		return ""
	}
	return fmt.Sprintf("it was %s, and stays stopped until 'mothership start %s'", stop, name)
}

// StopReasons says, by module, why a stop keeps it out of the sweep. The users of a stopped module are left out too:
// their scripts and tests would fail, and roll back a good release.
func StopReasons(root site.Root, modules []Module) map[string]string {
	stops, _ := ReadStops(root) // a record that cannot be read still counts
	names := slices.Sorted(maps.Keys(stops))
	reasons := map[string]string{}
	for _, name := range names {
		for _, user := range Users(modules, name) {
			reasons[user] = fmt.Sprintf("it uses %s, which was %s", name, stops[name])
		}
	}
	for _, name := range names {
		reasons[name] = WhyStopped(root, name)
	}
	return reasons
}

// Users lists the modules that use a service of the named module, directly or through other modules, the nearest first.
// Unlike Dependants, it counts integratesWith too.
func Users(modules []Module, name string) []string {
	installed := map[string]bool{}
	for _, m := range modules {
		installed[m.Name] = !m.Archived()
	}
	usersOf := map[string][]string{}
	for _, m := range modules {
		for _, d := range m.Dependencies() {
			candidates := m.ProviderNames(d)
			if i := slices.IndexFunc(candidates, func(provider string) bool { return installed[provider] }); i >= 0 && m.Managed() {
				usersOf[candidates[i]] = append(usersOf[candidates[i]], m.Name)
			}
		}
	}
	names, seen := []string{name}, map[string]bool{name: true}
	for i := 0; i < len(names); i++ {
		for _, user := range usersOf[names[i]] {
			if !seen[user] {
				seen[user] = true
				names = append(names, user)
			}
		}
	}
	return names[1:]
}
