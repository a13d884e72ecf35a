package jsondoc

import (
	"encoding/json"
	"strings"
)

// GetPath returns the member at a path such as "backup.target", or nil.
func (o *Object) GetPath(path string) any {
	if key, rest, nested := strings.Cut(path, "."); nested {
		return o.Object(key).GetPath(rest)
	}
	return o.Get(path)
}

// SetPath sets the member at a path, and makes the objects on the way.
func (o *Object) SetPath(path string, value any) {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		o.Set(key, value)
		return
	}
	if o.Object(key) == nil {
		o.Set(key, New())
	}
	o.Object(key).SetPath(rest, value)
}

// DeletePath removes the member at a path, if there is one.
func (o *Object) DeletePath(path string) {
	if key, rest, nested := strings.Cut(path, "."); !nested {
		o.Delete(key)
	} else if child := o.Object(key); child != nil {
		child.DeletePath(rest)
	}
}

// Line shows any value on one line: a text as it is, null as nothing, and the rest as JSON.
func Line(value any) string {
	if text, ok := Scalar(value); ok || value == nil {
		return text
	}
	compact, _ := json.Marshal(value) // the values of a document always can be
	return string(compact)
}

// Child returns an object inside another, which it adds if it is missing.
func Child(parent *Object, key string) *Object {
	if parent.Object(key) == nil {
		parent.Set(key, New())
	}
	return parent.Object(key)
}
