package proxy

import (
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

// AppliedRoutes lists the routes in the record of a topology on Podman. Those on a cluster are not the proxy's.
func AppliedRoutes(root site.Root, name string) ([]Route, error) {
	var record struct {
		Module string       `json:"module"`
		Graph  engine.Graph `json:"graph"`
	}
	_, err := files.ReadJSON(topology.Podman.RecordFile(root, name), &record)
	return RoutesOf(name, record.Module, record.Graph), err
}
