// Package carry is how the import and the export make sure that nothing is dropped quietly:
// each field is cleared as it is carried over, and whatever is left is reported.
package carry

import "reflect"

// Take returns a field and clears it.
func Take[T any](field *T) (value T) {
	value, *field = *field, value
	return value
}

// Empty reports whether a value is zero, or a map or list without entries.
func Empty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}
