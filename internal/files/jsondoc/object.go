// Package jsondoc holds JSON that users write, so that an edit changes nothing else:
// unknown keys, the order of keys and the spelling of numbers all survive.
//
// A value is nil, bool, string, json.Number, []any or *Object. A nil *Object reads as an empty one.
package jsondoc

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// An Object is a JSON object that remembers the order of its keys.
type Object struct {
	keys   []string
	values map[string]any
	// spellings maps the keys of repeated comments to what the file has.
	spellings map[string]string
}

// New makes an object from alternating keys and values.
func New(pairs ...any) *Object {
	o := &Object{values: map[string]any{}}
	for pair := range slices.Chunk(pairs, 2) {
		o.Set(pair[0].(string), pair[1])
	}
	return o
}

// Keys returns a copy of the keys, in order.
func (o *Object) Keys() []string {
	if o == nil {
		return nil
	}
	return slices.Clone(o.keys)
}

// All visits the members in order. The object may be edited meanwhile.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, key := range o.Keys() {
			if value, ok := o.Lookup(key); ok && !yield(key, value) {
				return
			}
		}
	}
}

// Len counts the members.
func (o *Object) Len() int {
	if o == nil {
		return 0
	}
	return len(o.keys)
}

// Lookup returns a member, and whether it is there.
func (o *Object) Lookup(key string) (any, bool) {
	if o == nil {
		return nil, false
	}
	value, ok := o.values[key]
	return value, ok
}

// Get returns a member, or nil.
func (o *Object) Get(key string) any {
	value, _ := o.Lookup(key)
	return value
}

// Has reports whether the key is there, even with null.
func (o *Object) Has(key string) bool {
	_, ok := o.Lookup(key)
	return ok
}

// List turns values into an array of a document. Without any it is [], not null.
func List[T string | int](values []T) []any {
	list := make([]any, len(values))
	for i, value := range values {
		list[i] = value
	}
	return list
}

// Set replaces a member in its place, or appends it.
func (o *Object) Set(key string, value any) {
	if !o.Has(key) {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

// Delete removes a member.
func (o *Object) Delete(key string) {
	if o.Has(key) {
		delete(o.values, key)
		o.keys = slices.DeleteFunc(o.keys, func(k string) bool { return k == key })
	}
}

// Object returns a member that is an object, or nil.
func (o *Object) Object(key string) *Object {
	child, _ := o.Get(key).(*Object)
	return child
}

// Array returns a member that is an array, or nil.
func (o *Object) Array(key string) []any {
	items, _ := o.Get(key).([]any)
	return items
}

// Objects returns the objects in an array member.
func (o *Object) Objects(key string) []*Object {
	var objects []*Object
	for _, item := range o.Array(key) {
		if object, ok := item.(*Object); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// String returns the text of a string, number or boolean member, or "".
func (o *Object) String(key string) string {
	text, _ := Scalar(o.Get(key))
	return text
}

// Strings returns the texts of the scalars in an array member.
func (o *Object) Strings(key string) []string {
	var texts []string
	for _, item := range o.Array(key) {
		if text, ok := Scalar(item); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// Int returns a whole number, in quotes or not, or the fallback.
func (o *Object) Int(key string, fallback int) int {
	if n, err := strconv.ParseFloat(strings.TrimSpace(o.String(key)), 64); err == nil && n == float64(int(n)) { // a schema takes 310.0 as whole
		return int(n)
	}
	return fallback
}

// Bool returns a boolean, in quotes or not and in any letter case, or the fallback.
func (o *Object) Bool(key string, fallback bool) bool {
	if b, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(o.String(key)))); err == nil {
		return b
	}
	return fallback
}

// Clone returns a deep copy.
func (o *Object) Clone() *Object {
	clone := New()
	for key, value := range o.All() {
		clone.Set(key, cloneValue(value))
	}
	if o != nil {
		clone.spellings = maps.Clone(o.spellings)
	}
	return clone
}

func cloneValue(value any) any {
	switch v := value.(type) {
	case *Object:
		return v.Clone()
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = cloneValue(item)
		}
		return items
	}
	return value
}

// Scalar returns the text of a string, number or boolean.
func Scalar(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case json.Number:
		return v.String(), true
	case int: // set by a program, and not yet written
		return strconv.Itoa(v), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return "", false
}

// Equal compares values as a person would: the order of keys and quotes around a number do not count.
func Equal(a, b any) bool {
	switch left := a.(type) {
	case nil:
		return b == nil
	case *Object:
		right, ok := b.(*Object)
		if !ok || left.Len() != right.Len() {
			return false
		}
		for key, value := range left.All() {
			if other, ok := right.Lookup(key); !ok || !Equal(value, other) {
				return false
			}
		}
		return true
	case []any:
		right, ok := b.([]any)
		return ok && slices.EqualFunc(left, right, Equal)
	}
	left, _ := Scalar(a)
	right, ok := Scalar(b)
	return ok && left == right
}

// IsComment reports whether a key is a comment, by the convention of all config files.
func IsComment(key string) bool { return strings.HasPrefix(key, "_") || strings.HasPrefix(key, "-") }
