package topology

import "slices"

// A nodeType turns the spec of one `type` into that of a kind which the controller knows.
// Each is a file type_NAME.go that calls declare, and is named nowhere else.
type nodeType struct {
	name, kind, doc string
	fields          []fieldInfo
	read            func(d *draft, spec value)
}

var types = map[string]*nodeType{}

func typeNames() []string { return sortedKeys(types) }

type fieldInfo struct {
	key    string // ends in * if it is required
	doc    string
	schema object
}

// A field is one key of a spec that is read into an S. It is all that validation and the editors' schema know of the key.
type field[S any] struct {
	key    string
	doc    string
	schema object
	read   func(d *draft, spec *S, v value)
}

// declare adds a type. start gives a spec its defaults, and the fields that a file has are then read in their order here.
func declare[S any](name, kind, doc string, start func() *S, fields ...field[S]) *nodeType {
	fields = slices.Insert(fields, 0, field[S]{"name*", "Its name in Podman, and for a container on its networks.", textSchema, func(d *draft, _ *S, v value) {
		d.name, d.nameAt = v.name(kind), v
	}})
	t := &nodeType{name: name, kind: kind, doc: doc}
	var keys []string
	for _, f := range fields {
		keys, t.fields = append(keys, f.key), append(t.fields, fieldInfo{f.key, f.doc, f.schema})
	}
	t.read = func(d *draft, v value) {
		spec, given := start(), v.fields(keys...)
		d.spec, d.volumesAt, d.portsAt = spec, map[string]value{}, map[Port]value{}
		for _, f := range fields {
			if item := given[bare(f.key)]; item.present() {
				f.read(d, spec, item)
			}
		}
	}
	types[name] = t
	return t
}
