package generation

import (
	"os"
	"path/filepath"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/topology"
)

// Preview compiles the topology that a module would get from the release in dir, and keeps nothing.
// The socket counts as allowed, so that the graph shows it.
func (s *Store) Preview(m module.Module, dir string) (g engine.Graph, found finding.List) {
	request, converts := s.requestFor(m, dir)
	if !converts {
		return topology.OfModuleIn(dir, m)
	}
	request.Allow, request.Kept = []string{conversion.AllowSocket}, ""
	answer, err := s.importer.Convert(request)
	if err != nil {
		found.Add(err)
		return g, found
	}
	if answer.Findings.Err() != nil {
		return g, answer.Findings
	}
	m.Fields = m.Fields.Clone()
	for name, value := range answer.Secrets {
		jsondoc.Child(m.Fields, topology.VariablesField).Set(name, value)
	}
	g, found = compileText(answer.Topology, m)
	return g, append(answer.Findings, found...)
}

func compileText(text string, m module.Module) (g engine.Graph, found finding.List) {
	dir, err := os.MkdirTemp("", "preview-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.WriteFile(filepath.Join(dir, topology.FileName), []byte(text), files.Private)
	}
	if err != nil {
		found.Add(err)
		return g, found
	}
	return topology.OfModuleIn(dir, m)
}
