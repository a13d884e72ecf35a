package topology

import (
	"path/filepath"
	"regexp"
	"slices"

	"mothership/internal/appstore"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
)

// FileName is the name of a module's topology.
const FileName = "topology.yaml"

// Service is the dependency of a module that has a topology or a Compose file beside its JSON.
const Service = module.TopologyService

// OfModuleIn compiles the topology in a folder. The module's field "variables" overrides the file's,
// and ${var.instance} is the module's name on this site.
func OfModuleIn(dir string, m module.Module) (engine.Graph, finding.List) {
	if m.FromStore() && filepath.Base(filepath.Dir(dir)) == appstore.Folder {
		var found finding.List
		found.Errorf(dir, "", "an app from a store runs only from its converted Compose file")
		return engine.Graph{}, found
	}
	g, found := Load(moduleFile(dir), moduleVariables(m))
	g, err := withTakenImages(g, m)
	if err != nil {
		found.Errorf(module.File(m.Name), ImagesField, "%s", err)
	}
	if g, err = withIsolation(g, m); err != nil {
		found.Errorf(module.File(m.Name), module.AllowField, "%s", err)
	}
	return g, found
}

// VariablesField is the field of a module that overrides its topology's variables.
const VariablesField = "variables"

const instanceVariable = "instance"

func moduleFile(dir string) string { return filepath.Join(dir, FileName) }

func moduleVariables(m module.Module) *jsondoc.Object {
	variables := m.Fields.Object(VariablesField).Clone()
	variables.Set(instanceVariable, m.Name)
	return variables
}

var variableUse = regexp.MustCompile(`\$\{\s*var\.([^\s}:]+)`)

// VariablesUsedIn lists the variables that a module may set for the topology in a folder. known is false if it has no readable one.
func VariablesUsedIn(dir string) (names []string, known bool) {
	text, err := files.ReadText(moduleFile(dir))
	for _, match := range variableUse.FindAllSubmatch(text, -1) {
		if name := string(match[1]); name != instanceVariable {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err == nil
}
