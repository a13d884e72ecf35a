package secret

import (
	"fmt"
	"regexp"
	"slices"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/mask"
	"mothership/internal/workload/topology"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$`)

// CheckName refuses a name that cannot be that of a file.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%.60q cannot be the name of a secret: use up to 128 letters, digits, and _ . -", name)
	}
	return nil
}

// Refer makes a variable a reference to its secret, in a module's flattened fields.
func Refer(root site.Root, fields *jsondoc.Object, moduleName, name string) {
	jsondoc.Child(fields, topology.VariablesField).Set(name, jsondoc.New("file", GivenPath(root, moduleName, name)))
}

// MoveOut moves each variable that is a secret into its file, and leaves a reference in the module's flattened fields.
// The files are written first, so no value is lost if the fields are never saved.
//
// dirs hold the topologies that show what a variable is for. A value that the release has too is no secret, and stays.
func MoveOut(root site.Root, name string, fields, released *jsondoc.Object, dirs ...string) (moved []string, err error) {
	m := module.Module{Name: name, Doc: fields, Fields: fields}
	var traces []map[string]*topology.Variable
	for key, value := range fields.Object(topology.VariablesField).All() {
		path := GivenPath(root, name, key)
		if file := topology.ReferredFile(value); file != "" && file != path && files.Exists(path) {
			Refer(root, fields, name, key) // the config root has moved
		}
		text, isScalar := jsondoc.Scalar(value)
		if !isScalar || text == "" || CheckName(key) != nil || jsondoc.Equal(value, released.Object(topology.VariablesField).Get(key)) {
			continue
		}
		if traces == nil {
			traces = trace(m, dirs)
		}
		isSecret := func(variables map[string]*topology.Variable) bool { return variables[key].IsSecret(key) }
		if !slices.ContainsFunc(traces, isSecret) && !files.Exists(path) {
			continue
		}
		if err := Write(root, path, text); err != nil {
			return moved, err
		}
		Refer(root, fields, name, key)
		moved = append(moved, key)
	}
	return moved, nil
}

func trace(m module.Module, dirs []string) []map[string]*topology.Variable {
	traces := []map[string]*topology.Variable{}
	for _, dir := range slices.Compact(dirs) {
		if dir != "" && slices.Contains(m.Dependencies(), topology.Service) {
			_, variables := topology.TraceVariables(dir, m)
			traces = append(traces, variables)
		}
	}
	return traces
}

// WithValues returns a module's fields with the value of each given secret in place of its reference. They must not be saved as they are.
func WithValues(m module.Module) (fields *jsondoc.Object) {
	fields = m.Fields.Clone()
	variables := fields.Object(topology.VariablesField)
	for key, value := range variables.All() {
		if text, err := topology.ReadGivenSecret(topology.ReferredFile(value)); err == nil {
			variables.Set(key, text)
		}
	}
	return fields
}

// Hide returns a module for display. A secret that is not moved out of its variables yet is masked.
func Hide(s site.Site, m module.Module) module.Module {
	if m.Fields.Object(topology.VariablesField).Len() == 0 {
		return m
	}
	dir, _ := m.Dir(s) // without it, the names alone decide
	traces := trace(m, []string{dir})
	fields := m.Fields.Clone()
	hide(fields.Object(topology.VariablesField), func(key string) bool { return len(traces) > 0 && traces[0][key].IsSecret(key) })
	if !jsondoc.Equal(fields, m.Fields) {
		m.Raw, m.Doc, m.Fields = nil, module.Arrange(fields, m.Doc, nil), fields
	}
	return m
}

func hide(variables *jsondoc.Object, isSecret func(key string) bool) {
	for key, value := range variables.All() {
		if text, isScalar := jsondoc.Scalar(value); isScalar && (isSecret(key) || topology.LooksSecret(key, text)) {
			variables.Set(key, mask.Hidden)
		}
		hide(variables.Object(key), func(string) bool { return false })
	}
}
