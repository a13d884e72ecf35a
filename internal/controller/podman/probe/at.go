package probe

import (
	"context"

	"mothership/internal/controller/podman/api"
	"mothership/internal/workload/topology"
)

// At probes an address that this process reaches directly: over HTTP if there is a path, else by connecting.
func At(ctx context.Context, endpoint, path string) error {
	spec := &topology.Container{Health: &topology.Health{Path: path}}
	return (&Probe{client: &api.Client{Direct: true}, spec: spec, endpoint: endpoint}).Run(ctx)
}
