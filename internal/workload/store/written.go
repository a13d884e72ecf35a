package store

import (
	"maps"
	"slices"

	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// WrittenBy lists the volumes and the paths of the host that a container can write to.
func WrittenBy(spec *topology.Container, carried map[string]string) []string {
	sources := slices.AppendSeq(spec.WrittenFolders(), maps.Values(carried))
	for _, mount := range spec.Mounts {
		if !mount.ReadOnly {
			sources = append(sources, mount.Volume)
		}
	}
	if spec.DataVolume != "" {
		sources = append(sources, spec.DataVolume)
	}
	return sources
}

// Written maps each container of a generation to what it can write to.
func Written(g history.Generation) (map[string][]string, error) {
	specs, err := Specs(g.Graph)
	sources := map[string][]string{}
	for name, spec := range specs {
		sources[name] = WrittenBy(spec, g.Carried[name])
	}
	return sources, err
}

// Writers marks the containers of some generations that can write to any of the places.
func Writers(places []history.Place, generations ...history.Generation) (map[string]bool, error) {
	writes := map[string]bool{}
	overlaps := func(source string) bool {
		return slices.ContainsFunc(places, func(p history.Place) bool {
			return topology.Within(source, p.Source) || topology.Within(p.Source, source)
		})
	}
	for _, g := range generations {
		written, err := Written(g)
		if err != nil {
			return nil, err
		}
		for name, sources := range written {
			writes[name] = writes[name] || slices.ContainsFunc(sources, overlaps)
		}
	}
	return writes, nil
}

// VolumesOf lists the volumes that some containers mount.
func VolumesOf(specs map[string]*topology.Container, carried map[string]map[string]string) (names []string) {
	for name, spec := range specs {
		names = slices.AppendSeq(append(names, spec.Volumes()...), maps.Values(carried[name]))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// IsSystemPath reports whether a path of the host holds sockets, devices or the system itself, and no app's data.
func IsSystemPath(source string) bool {
	within := func(folder string) bool { return topology.Within(source, folder) }
	return source == "/" || slices.ContainsFunc([]string{"/dev", "/proc", "/sys", "/run", "/var/run"}, within) && !within("/run/media")
}
