package history

import (
	"encoding/json"

	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

// Occupies reports whether the topology is applied on the journal's runtime, or has left data there when it was removed.
func (j *Journal) Occupies(root site.Root) bool {
	var removed struct {
		Proven  bool
		Volumes map[string]json.RawMessage
	}
	_ = json.Unmarshal(j.Removed, &removed) // a topology that was never removed has none
	return removed.Proven && len(removed.Volumes) > 0 || files.Exists(j.On.RecordFile(root, j.Name))
}

// RuntimeOf says where a module's topology runs. The module's config decides that only for a first install.
// From then on only a move does, so that no release, edit or rollback starts the app without its data.
func RuntimeOf(root site.Root, m module.Module) topology.Runtime {
	declared := topology.Podman
	if m.AsksForCluster() {
		declared = topology.Kubernetes
	} else if !topology.HasUsedCluster(root) {
		return declared
	}
	if j, _ := OfModule(root, m.Name); j != nil && j.Occupies(root) {
		return j.On
	}
	if files.Exists(topology.RecordFile(root, m.Name)) { // its journal is damaged, or it has none yet
		return topology.Home(root, m.Name)
	}
	return declared
}
