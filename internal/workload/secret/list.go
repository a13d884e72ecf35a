package secret

import (
	"cmp"
	"maps"
	"slices"

	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// An Origin says where the value of a secret comes from.
type Origin string

// The origins.
const (
	Generated Origin = "generated" // {generate: NAME} in the topology
	Given     Origin = "given"     // a variable whose value lies in the module's secrets
	Plain     Origin = "plain"     // a variable whose value is the release's default, or still lies in the module's JSON
)

// An Entry is one secret of a module. Its JSON never has the value.
type Entry struct {
	Name   string `json:"name"`
	Origin Origin `json:"origin"`
	// UsedBy lists the containers that get it. Database says that it is, or is part of, the password of a database.
	UsedBy   []string `json:"usedBy"`
	Database bool     `json:"database"`
	// Path is the file that holds it, or will once it is set.
	Path string `json:"-"`

	plain string
	// converted is the file of a value that comes from a converted release.
	converted string
}

// Value reads the secret.
func (e Entry) Value() (string, error) {
	switch e.Origin {
	case Generated:
		return files.ReadSecret(e.Path)
	case Given:
		return readGiven(cmp.Or(e.converted, e.Path))
	}
	return e.plain, nil
}

// List returns the secrets of a module whose topology lies in dir, sorted by name. further names variables that count as secrets too.
func List(root site.Root, m module.Module, dir string, further ...string) ([]Entry, error) {
	journal, err := history.OfModule(root, m.Name)
	if err != nil {
		return nil, err
	}
	entries := variablesOf(root, m, dir, further)
	// With a reference in place of each, the graph shows where they go.
	m.Fields = m.Fields.Clone()
	for name := range entries {
		Refer(root, m.Fields, m.Name, name)
	}
	g, _ := topology.OfModuleIn(dir, m) // validate reports its mistakes
	if journal != nil {
		g.Name = journal.Name // it keeps the name under which it was first applied
	}
	specs, err := topology.SpecsOf[*topology.Container](g, topology.KindContainer)
	for _, container := range slices.Sorted(maps.Keys(specs)) {
		for use := range Uses(specs[container]) {
			path := FileOf(root, g.Name, use.Value)
			_, name, _ := topology.GivenSecret(path)
			if use.Generate != "" && entries[name] == nil {
				entries[name] = &Entry{Name: name, Origin: Generated, Path: path}
			}
			if e := entries[name]; e != nil && e.Path == path {
				e.UsedBy = slices.Compact(append(e.UsedBy, container))
				e.Database = e.Database || specs[container].Postgres && use.Key == topology.PasswordVariable
			}
		}
	}
	list := []Entry{}
	for _, e := range entries {
		e.UsedBy = append([]string{}, e.UsedBy...)
		list = append(list, *e)
	}
	slices.SortFunc(list, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return list, err
}

func variablesOf(root site.Root, m module.Module, dir string, further []string) map[string]*Entry {
	entries := map[string]*Entry{}
	add := func(name string, origin Origin, plain string) {
		entries[name] = &Entry{Name: name, Origin: origin, Path: GivenPath(root, m.Name, name), plain: plain}
	}
	for _, variables := range trace(m, []string{dir}) {
		for name, variable := range variables {
			if CheckName(name) == nil && (variable.IsSecret(name) || variable.FeedsPassword && variable.Text == "" || slices.Contains(further, name)) {
				add(name, Plain, variable.Text)
			}
			if e := entries[name]; e != nil && variable.File != "" && !m.Fields.Object(topology.VariablesField).Has(name) {
				e.Origin, e.converted = Given, variable.File
			}
		}
	}
	for name, value := range m.Fields.Object(topology.VariablesField).All() {
		if topology.ReferredFile(value) != "" {
			add(name, Given, "")
		}
	}
	return entries
}
