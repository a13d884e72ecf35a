package module

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
)

// Known holds the definitions of fields that providers ship in their fields.json. Its methods add those that any module may have.
type Known []*jsondoc.Object

var definitions files.Memo[*jsondoc.Object]

// With adds what a provider in dir defines for all its services, and for one. With an error it still adds what can be read.
func (k Known) With(dir, service string) (_ Known, problems error) {
	for _, path := range []string{filepath.Join(dir, "fields.json"), filepath.Join(dir, "services", service, "fields.json")} {
		if doc, err := definitions.Get(path, func() (*jsondoc.Object, error) { return jsondoc.Read(path) }); err == nil {
			k = append(k, doc.Object("fields"))
		} else if !errors.Is(err, fs.ErrNotExist) {
			problems = errors.Join(problems, err)
		}
	}
	return k, problems
}

func (k Known) tables() Known { return append(slices.Clip(k), moduleSchema.Fields()) }

// Names lists the fields.
func (k Known) Names() (names []string) {
	for _, table := range k.tables() {
		names = append(names, table.Keys()...)
	}
	return names
}

// Has reports whether a field is defined.
func (k Known) Has(key string) bool {
	return slices.ContainsFunc(k.tables(), func(table *jsondoc.Object) bool { return table.Has(key) })
}

// IsList reports whether a field holds a list.
func (k Known) IsList(key string) bool {
	return slices.Contains([]string{"dependsOn", "integratesWith", "provides"}, key) || slices.ContainsFunc(k.tables(), func(table *jsondoc.Object) bool {
		return table.Object(key).String("$ref") == "#/definitions/list" || table.Object(key).String("type") == "array"
	})
}

// FillDefaults gives a module's fields the defaults of those that they lack.
func (k Known) FillDefaults(fields *jsondoc.Object) {
	dependencies := Module{Doc: fields}.Dependencies()
	used := func(by string) bool { return by == "general" || slices.Contains(dependencies, Dependency(by)) }
	for _, table := range k.tables() {
		for _, key := range table.Keys() {
			value, usedBy := table.Object(key).Get("default"), table.Object(key).Strings("usedBy")
			inWords := strings.HasPrefix(table.Object(key).String("default"), "<") // such as <randomly generated>
			if value != nil && !inWords && fields.Get(key) == nil && (usedBy == nil || slices.ContainsFunc(usedBy, used)) {
				fields.Set(key, value)
			}
		}
	}
}
