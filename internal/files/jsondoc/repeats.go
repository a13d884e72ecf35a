package jsondoc

import (
	"fmt"
	"regexp"
)

// A comment whose key an object already has is kept under that key and a number, as in "_ (repeat 2)".
var repeatNumber = regexp.MustCompile(`( \(repeat [0-9]+\))+$`)

// repeatKey is a free key for the nth repeat of a comment.
func (o *Object) repeatKey(key string, n int) string {
	for key = fmt.Sprintf("%s (repeat %d)", key, n); o.Has(key); {
		key += " (repeat 1)"
	}
	return key
}

// Spelling returns a key as its author wrote it.
func Spelling(key string) string {
	if IsComment(key) {
		return repeatNumber.ReplaceAllString(key, "")
	}
	return key
}

func (o *Object) written(key string) string {
	if o.numbered {
		return key
	}
	return Spelling(key)
}

// NumberRepeats has repeated comments written with their numbers, for a reader that keeps only the last of equal keys.
// It reports whether the document has any.
func (o *Object) NumberRepeats() bool { return numberRepeats(o) }

func numberRepeats(value any) (found bool) {
	switch v := value.(type) {
	case *Object:
		v.numbered = true
		for key, member := range v.All() {
			found = numberRepeats(member) || key != Spelling(key) || found
		}
	case []any:
		for _, item := range v {
			found = numberRepeats(item) || found
		}
	}
	return found
}
