package lifecycle

import (
	"mothership/internal/module"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// withoutLapsedImages forgets the owner's images that the running release has overtaken.
func (s *Session) withoutLapsedImages(m module.Module) (module.Module, error) {
	if m.Fields.Object(topology.ImagesField).Len() == 0 {
		return m, nil
	}
	j, err := history.OfModule(s.env.Config, m.Name)
	if err != nil || j == nil {
		return m, err
	}
	return topology.WithoutLapsedImages(m, j.CurrentGraph())
}
