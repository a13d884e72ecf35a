package backup

import (
	"cmp"
	"errors"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

// A Subject is an applied topology, as its record describes it.
type Subject struct {
	Topology   string       `json:"name"`
	Module     string       `json:"module"`
	Graph      engine.Graph `json:"graph"`
	Stopped    *site.Stop   `json:"stopped"`
	Containers map[string]struct {
		Carried map[string]string `json:"carried"`
	} `json:"containers"`
}

// Name is that of its module, or else its own.
func (s Subject) Name() string { return cmp.Or(s.Module, s.Topology) }

// Subjects reads the applied topologies. With an error it still returns those that it could read.
func Subjects(root site.Root) (list []Subject, err error) {
	names, err := topology.Applied(root)
	for _, name := range names {
		var s Subject
		if _, problem := files.ReadJSON(topology.RecordFile(root, name), &s); problem != nil {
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
