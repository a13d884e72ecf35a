package topology

import (
	"slices"
	"strings"
)

// An object is a piece of JSON schema.
type object = map[string]any

var (
	textSchema    = object{"type": []string{"string", "number", "boolean"}}
	booleanSchema = object{"type": []string{"boolean", "string", "integer"}}
	valueSchema   = anyOf(textSchema, object{"type": "null"}, record("file*", textSchema), record("generate*", textSchema))
)

func bare(key string) string { return strings.TrimSuffix(key, "*") }

func anyOf(choices ...object) object { return object{"anyOf": choices} }

// A list or a map may also be a string, which is then a variable that holds one.
func listOf(item object) object {
	return object{"type": []string{"array", "string"}, "pattern": `^\$\{|^\[`, "items": item}
}

func mapOf(item object) object {
	return object{"type": []string{"object", "string"}, "pattern": `^\$\{`, "additionalProperties": item}
}

// record is a map with fixed keys, given as pairs of a key and its schema. Keys that end in * are required.
func record(pairs ...any) object {
	schema := object{"type": "object", "additionalProperties": false, "properties": object{}}
	for pair := range slices.Chunk(pairs, 2) {
		key := pair[0].(string)
		if schema["properties"].(object)[bare(key)] = pair[1]; key != bare(key) {
			required, _ := schema["required"].([]string)
			schema["required"] = append(required, bare(key))
		}
	}
	return schema
}

// Schema describes the format for editors, in JSON Schema draft 7. Load checks more than a schema can.
func Schema() map[string]any {
	var byType, typeChoices []object
	for _, name := range typeNames() {
		var fields []any
		for _, f := range types[name].fields {
			fields = append(fields, f.key, object{"description": f.doc, "allOf": []object{f.schema}})
		}
		typeChoices = append(typeChoices, object{"const": name, "description": types[name].doc})
		byType = append(byType, object{
			"if":   object{"properties": object{"type": object{"const": name}}},
			"then": object{"properties": object{"spec": record(fields...)}},
		})
	}
	nodeType, iteration := anyOf(typeChoices...), record("as*", textSchema, "in*", listOf(textSchema))
	node := record("type*", nodeType, "spec*", object{}, "when", booleanSchema, "forEach", anyOf(textSchema, iteration),
		"dependsOn", listOf(anyOf(textSchema, record("node*", textSchema, "optional", booleanSchema,
			"wait", anyOf(object{"enum": waits}, object{"type": "string", "pattern": `^\$\{`}), "restart", booleanSchema))))
	node["allOf"] = byType
	schema := record(
		"desiredState*", record("namespace*", textSchema, "name*", textSchema),
		"variables", object{"type": "object"},
		"nodes", mapOf(node),
		"iterations", mapOf(iteration),
		"imports", listOf(record("module*", textSchema, "as*", textSchema, "when", booleanSchema, "parameters", object{"type": "object"})),
		"faultPolicy", listOf(record("namespace", textSchema, "faultTypes", listOf(object{"enum": faultTypes}), "nodeTypes", listOf(nodeType),
			"ignoreTypes", listOf(textSchema), "tiers*", listOf(record("threshold*", textSchema, "reviewNode", object{})))),
		"orderingConstraints", listOf(record("before*", nodeType, "after*", nodeType)))
	schema["$schema"], schema["title"], schema["patternProperties"] = "http://json-schema.org/draft-07/schema#", "Mothership topology", object{"^x-": object{}}
	return schema
}
