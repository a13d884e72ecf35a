package topology

import (
	"maps"

	"mothership/internal/engine"
)

// oneOffLabel starts the label of a graph that marks a container of a Compose project which may be meant to end. See careLabel.
const oneOffLabel = "oneoff:"

// IsOneOff reports whether a container that has ended without an error must not be healed.
func IsOneOff(g engine.Graph, container string) bool { return g.Labels[oneOffLabel+container] != "" }

// WithOneOffs marks containers for IsOneOff.
func WithOneOffs(g engine.Graph, containers []string) engine.Graph {
	g.Labels = maps.Clone(g.Labels)
	for _, name := range containers {
		g.Labels[oneOffLabel+name] = "true"
	}
	return g
}
