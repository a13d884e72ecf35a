package observe

import (
	"mothership/internal/engine"
	"mothership/internal/site"
)

// A TopologyDrift is one entry in the answer of a runtime controller's `drift`.
type TopologyDrift struct {
	Topology string `json:"topology"`
	// Module is the module that the topology belongs to, and Stopped is set while the owner keeps it stopped.
	// In both cases nothing was compared.
	Module  string     `json:"module,omitempty"`
	Stopped *site.Stop `json:"stopped,omitempty"`
	// Steps would take the containers back to what was applied.
	Steps []engine.Step `json:"steps,omitempty"`
	Error string        `json:"error,omitempty"`
}
