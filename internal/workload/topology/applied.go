package topology

import (
	"path/filepath"
	"strings"

	"mothership/internal/files"
	"mothership/internal/site"
)

const recordDir = "topologies"

// RecordFile is where the controller keeps what it knows of an applied topology.
func RecordFile(root site.Root, name string) string { return root.State(recordDir, name+".json") }

// Applied lists the topologies that have been applied.
func Applied(root site.Root) (names []string, err error) {
	paths, err := files.Matching(root.State(recordDir), "*.json")
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".json"))
	}
	return names, err
}

// LockName names the lock that keeps applies and healing of one topology apart.
func LockName(name string) string { return "topology-" + name }
