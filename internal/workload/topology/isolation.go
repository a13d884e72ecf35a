package topology

import (
	"encoding/json"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/module"
)

// AllowOtherApps is the word by which the owner lets an app from a store reach the containers on other networks.
const AllowOtherApps = "other-apps"

// withIsolation cuts the networks of an app from a store off from all others, unless its owner has allowed more.
// No key of a topology says this, so no release can undo it.
func withIsolation(g engine.Graph, m module.Module) (engine.Graph, error) {
	if !m.FromStore() || slices.Contains(m.Fields.Strings(module.AllowField), AllowOtherApps) {
		return g, nil
	}
	specs, err := SpecsOf[Network](g, KindNetwork)
	if err != nil {
		return g, err
	}
	g.Nodes = slices.Clone(g.Nodes)
	for i, node := range g.Nodes {
		if node.Kind != KindNetwork {
			continue
		}
		spec := specs[node.Name]
		spec.Isolated = true
		if g.Nodes[i].Spec, err = json.Marshal(spec); err != nil {
			return g, err
		}
	}
	return g, nil
}
