package generation

import (
	"path/filepath"
	"slices"

	"mothership/internal/workload/topology"
)

// keepToApp narrows the source of an app from a store to the files that it runs from.
// So a generation copies no other app, and a new logo is no release.
func (s *Source) keepToApp() {
	isUnused := func(path string) bool {
		return topology.Within(path, filepath.Join(s.Dir, "metadata")) || path == filepath.Join(s.Dir, "docker-compose.json")
	}
	s.Root, s.all.paths = s.Dir, slices.DeleteFunc(slices.Clone(s.all.at(s.Dir).paths), isUnused)
}
