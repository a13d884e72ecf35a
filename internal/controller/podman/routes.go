package podman

import (
	"mothership/internal/controller/podman/driver"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/proxy"
)

// resolveRoutes completes a graph's routes from the config of its module. owner is "" for a topology from a file.
func resolveRoutes(t *driver.Topology, owner string, g engine.Graph) (_ engine.Graph, warnings []string, err error) {
	m := module.Module{Name: g.Name}
	if owner != "" {
		if m, err = module.Read(t.Env.Config, owner); err != nil {
			return g, nil, err
		}
	}
	return proxy.Resolve(t.Env, m, g, t.Former)
}
