// Package schema checks config files against the draft-07 schemas in this folder.
//
// A schema's "description" says what a value must be, and becomes the remedy in a finding.
// References stay within one schema, so nothing is ever fetched.
package schema

import (
	"embed"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/xeipuuv/gojsonschema"

	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
)

//go:embed *.json
var sources embed.FS

// A Schema is compiled when it is first used.
type Schema struct {
	load func() (*gojsonschema.Schema, *jsondoc.Object)
}

// Named returns the schema in name.json.
func Named(name string) Schema {
	return Schema{sync.OnceValues(func() (*gojsonschema.Schema, *jsondoc.Object) {
		text := must(sources.ReadFile(name + ".json"))
		return must(gojsonschema.NewSchema(gojsonschema.NewBytesLoader(text))), must(jsondoc.Parse(name, text))
	})}
}

// Fields returns the schemas of the top-level keys.
func (s Schema) Fields() *jsondoc.Object {
	_, source := s.load()
	return source.Object("properties")
}

// must is for the embedded files, which the tests load.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Check validates doc, which was read from file.
func (s Schema) Check(file string, doc *jsondoc.Object) (found finding.List) {
	compiled, source := s.load()
	result, err := compiled.Validate(gojsonschema.NewGoLoader(doc))
	if err != nil {
		found.Errorf(file, "", "%s", err)
		return found
	}
	for _, problem := range result.Errors() {
		path := strings.Split(problem.Context().String("\x00"), "\x00")[1:]
		property, _ := problem.Details()["property"].(string)
		switch problem.Type() {
		case "number_all_of", "condition_then", "condition_else": // their causes are listed too
		case "required":
			path = append(path, property)
			found.Errorf(file, fieldName(path), "is missing%s", remedy(source, path, ": give "))
		case "additional_property_not_allowed":
			if !jsondoc.IsComment(property) {
				known := subschema(source, path).Object("properties").Keys()
				found.Errorf(file, fieldName(append(path, property)), "unknown key%s", finding.Suggest(property, known))
			}
		default:
			message := remedy(source, path, "must be ")
			if message == "" {
				message = strings.TrimPrefix(problem.Description(), problem.Field()+" ")
			}
			found.Errorf(file, fieldName(path), "%s", message)
		}
	}
	return found
}

func remedy(source *jsondoc.Object, path []string, lead string) string {
	if description := subschema(source, path).String("description"); description != "" {
		return lead + description
	}
	return ""
}

// subschema follows a path in a document through the schema, or returns nil.
func subschema(root *jsondoc.Object, path []string) *jsondoc.Object {
	node := root
	for _, step := range path {
		for _, next := range []*jsondoc.Object{node.Object("properties").Object(step), node.Object("items"), node.Object("additionalProperties")} {
			if node = next; next != nil {
				break
			}
		}
		if name, ok := strings.CutPrefix(node.String("$ref"), "#/definitions/"); ok {
			node = root.Object("definitions").Object(name)
		}
	}
	return node
}

func fieldName(path []string) string {
	var name strings.Builder
	for _, step := range path {
		if _, err := strconv.Atoi(step); err == nil {
			fmt.Fprintf(&name, "[%s]", step)
		} else {
			name.WriteString("." + step)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}
