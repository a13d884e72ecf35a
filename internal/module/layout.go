package module

import (
	"slices"
	"strings"

	"mothership/internal/files/jsondoc"
)

// Flatten merges the blocks of the nested form, config.<provider:service>, into a copy of the top level.
func Flatten(doc *jsondoc.Object) *jsondoc.Object {
	if len(blocks(doc)) == 0 {
		return doc
	}
	flat := doc.Clone()
	config := flat.Object("config")
	for _, name := range blocks(doc) {
		block := config.Object(name)
		if config.Delete(name); config.Len() == 0 {
			flat.Delete("config")
		}
		overlay(flat, block)
	}
	return flat
}

// blocks lists the keys under config that hold a service's fields.
func blocks(doc *jsondoc.Object) []string {
	config := doc.Object("config")
	return slices.DeleteFunc(config.Keys(), func(key string) bool { return !strings.Contains(key, ":") || config.Object(key) == nil })
}

func overlay(under, over *jsondoc.Object) {
	for key, value := range over.All() {
		if child, ok := value.(*jsondoc.Object); ok && under.Object(key) != nil {
			overlay(under.Object(key), child)
		} else {
			under.Set(key, value)
		}
	}
}

// Arrange lays flattened fields out like an existing document. A field stays where it is there; a new one
// goes where hint, which may be nil, has it. The block of a service that is no longer a dependency is dissolved.
func Arrange(fields, like, hint *jsondoc.Object) *jsondoc.Object {
	out, current := like.Clone(), Flatten(like)
	before, after := Module{Doc: like}.Dependencies(), Module{Doc: fields}.Dependencies()
	config := out.Object("config")
	for _, name := range blocks(out) {
		if slices.Contains(before, Dependency(name)) && !slices.Contains(after, Dependency(name)) {
			config.Delete(name)
		}
	}
	for key, value := range current.All() {
		if wanted, keep := fields.Lookup(key); !keep || !identical(value, wanted) {
			for i, holder := range holders(out, key) {
				if keep && i == 0 {
					setField(holder, key, wanted)
				} else {
					deleteField(holder, key)
				}
			}
		}
	}
	placed := Flatten(out).Clone()
	for key, value := range fields.All() {
		if existing, ok := placed.Lookup(key); ok && identical(existing, value) {
			continue
		}
		holder := out
		if existing := holders(out, key); len(existing) > 0 {
			holder = existing[0]
		} else if name := blockOf(hint, key); slices.Contains(after, Dependency(name)) && (out.Object("config") != nil || !out.Has("config")) {
			holder = jsondoc.Child(jsondoc.Child(out, "config"), name)
		}
		setField(holder, key, value)
	}
	if config != nil && config.Len() == 0 && like.Object("config").Len() > 0 {
		out.Delete("config")
	}
	return out
}

// identical is stricter than jsondoc.Equal, for which 1 and "1" are the same.
func identical(a, b any) bool {
	left, _ := jsondoc.Format(a)
	right, _ := jsondoc.Format(b)
	return string(left) == string(right)
}

// holders lists the objects of a document that hold a field: its blocks, then its top level.
func holders(doc *jsondoc.Object, key string) (list []*jsondoc.Object) {
	for _, name := range blocks(doc) {
		if block := doc.Object("config").Object(name); block.Has(key) {
			list = append(list, block)
		}
	}
	if doc.Has(key) {
		list = append(list, doc)
	}
	return list
}

func blockOf(doc *jsondoc.Object, key string) string {
	for _, name := range blocks(doc) {
		if doc.Object("config").Object(name).Has(key) {
			return name
		}
	}
	return ""
}

// setField and deleteField spare the blocks when the field is config itself, which may also hold comments and plain settings.
func setField(holder *jsondoc.Object, key string, value any) {
	settings, isObject := value.(*jsondoc.Object)
	if key != "config" || !isObject || len(blocks(holder)) == 0 {
		holder.Set(key, value)
		return
	}
	for _, name := range plainKeys(holder) {
		if !settings.Has(name) {
			holder.Object(key).Delete(name)
		}
	}
	for name, setting := range settings.All() {
		holder.Object(key).Set(name, setting)
	}
}

func deleteField(holder *jsondoc.Object, key string) {
	if key == "config" && len(blocks(holder)) > 0 {
		setField(holder, key, jsondoc.New())
	} else {
		holder.Delete(key)
	}
}

func plainKeys(doc *jsondoc.Object) []string {
	nested := blocks(doc)
	return slices.DeleteFunc(doc.Object("config").Keys(), func(key string) bool { return slices.Contains(nested, key) })
}
