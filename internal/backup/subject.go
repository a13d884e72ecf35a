package backup

import (
	"cmp"
	"errors"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// A Subject is an applied topology, as its record describes it.
type Subject struct {
	Topology   string       `json:"name"`
	Module     string       `json:"module"`
	Graph      engine.Graph `json:"graph"`
	Proven     bool         `json:"proven"`
	Stopped    *site.Stop   `json:"stopped"`
	Containers map[string]struct {
		Carried map[string]string `json:"carried"`
	} `json:"containers"`
}

// Name is that of its module, or else its own.
func (s Subject) Name() string { return cmp.Or(s.Module, s.Topology) }

// Generation is the recorded graph, as the first generation.
func (s Subject) Generation() history.Generation {
	g := history.Generation{Number: 1, Graph: s.Graph, Carried: map[string]map[string]string{}}
	for name, c := range s.Containers {
		if len(c.Carried) > 0 {
			g.Carried[name] = c.Carried
		}
	}
	return g
}

// ReadSubject reads the record of one topology.
func ReadSubject(root site.Root, name string) (s Subject, err error) {
	_, err = files.ReadJSON(topology.RecordFile(root, name), &s)
	return s, err
}

// Subjects reads the applied topologies. With an error it still returns those that it could read.
func Subjects(root site.Root) (list []Subject, err error) {
	names, err := topology.Applied(root)
	for _, name := range names {
		if s, problem := ReadSubject(root, name); problem != nil {
			err = errors.Join(err, problem)
		} else {
			list = append(list, s)
		}
	}
	return list, err
}

// Named resolves the policy of a module, a topology or the config root.
func (ps Policies) Named(name string) Policy {
	m, _, err := module.Find(ps.root, name) // without a file that can be read, the site's policy holds
	m.Name = name
	p := ps.Of(m)
	if module.CheckName(name) == nil {
		p.doubt = cmp.Or(p.doubt, err)
	}
	return p
}
