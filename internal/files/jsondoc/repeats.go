package jsondoc

import (
	"cmp"
	"fmt"
)

// A comment whose key an object already has is kept under that key and a number, as in "_ (repeat 2)".
// The object remembers how the file spelled it. A number that the file has itself is part of the key, and stays.

// addRepeat returns a free key for the nth repeat of a comment.
func (o *Object) addRepeat(spelling string, n int) string {
	key := fmt.Sprintf("%s (repeat %d)", spelling, n)
	for o.Has(key) {
		key += "+"
	}
	if o.spellings == nil {
		o.spellings = map[string]string{}
	}
	o.spellings[key] = spelling
	return key
}

// Spelling returns a key as the file has it.
func (o *Object) Spelling(key string) string { return cmp.Or(o.spellings[key], key) }

// NumberRepeats has repeated comments written with their numbers from now on, for a reader that keeps only the last of equal keys.
// It reports whether the document has any.
func (o *Object) NumberRepeats() bool { return numberRepeats(o) }

func numberRepeats(value any) (found bool) {
	switch v := value.(type) {
	case *Object:
		found, v.spellings = len(v.spellings) > 0, nil
		for _, member := range v.All() {
			found = numberRepeats(member) || found
		}
	case []any:
		for _, item := range v {
			found = numberRepeats(item) || found
		}
	}
	return found
}
