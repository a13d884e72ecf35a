package history

import (
	"encoding/json"

	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

// Occupies reports whether the topology is applied on the journal's runtime, or has left data there when it was removed.
// One whose record is lost is still applied.
func (j *Journal) Occupies(root site.Root) bool {
	var removed struct {
		Proven  bool
		Volumes map[string]json.RawMessage
	}
	_ = json.Unmarshal(j.Removed, &removed) // a topology that was never removed has none
	return removed.Proven && len(removed.Volumes) > 0 || j.IsApplied() || files.Exists(j.On.RecordFile(root, j.Name))
}

// IsApplied reports whether the topology has come up, and has not been removed since.
func (j *Journal) IsApplied() bool { return j.Current > 0 && j.Removed == nil }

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
