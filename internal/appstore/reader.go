package appstore

import (
	"fmt"
	"strconv"
	"strings"

	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
)

// A reader takes typed values from one object of a config.json, and notes those of another type.
// Keys that it is not asked for are left alone, since the format is Runtipi's to extend.
type reader struct {
	path string
	// at starts the names of the object's keys in a message.
	at    string
	doc   *jsondoc.Object
	found *finding.List
}

func (r reader) errorf(key, format string, args ...any) {
	r.found.Errorf(r.path, r.at+key, format, args...)
}

// get returns nil for a key that is missing. It notes a key in another letter case, which would otherwise count as missing.
func (r reader) get(key string) any {
	value, found := r.doc.Lookup(key)
	if found {
		return value
	}
	for other := range r.doc.All() {
		if strings.EqualFold(strings.TrimSpace(other), key) {
			r.errorf(Printable(other), "must be spelled %q", key)
		}
	}
	return nil
}

// verbatim returns a text as it is written.
func (r reader) verbatim(key string) string {
	value := r.get(key)
	text, isScalar := jsondoc.Scalar(value)
	if value != nil && !isScalar || strings.Contains(text, "\x00") {
		r.errorf(key, "must be a text")
		return ""
	}
	return text
}

// value returns what an app gets for a key. As under Runtipi, the number 10.0 is "10".
func (r reader) value(key string) string {
	text := r.verbatim(key)
	if _, isText := r.doc.Get(key).(string); isText {
		return text
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text
}

func (r reader) text(key string) string { return Printable(r.verbatim(key)) }

func (r reader) number(key string, limit int) int {
	if r.get(key) == nil {
		return 0
	}
	number := r.doc.Int(key, -1)
	if number < 0 || number > limit {
		r.errorf(key, "must be a whole number from 0 to %d", limit)
		return 0
	}
	return number
}

func (r reader) boolean(key string, fallback bool) bool {
	if r.get(key) != nil && r.doc.Bool(key, true) != r.doc.Bool(key, false) {
		r.errorf(key, "must be true or false")
	}
	return r.doc.Bool(key, fallback)
}

func (r reader) list(key string) []any {
	value := r.get(key)
	items, isList := value.([]any)
	if value != nil && !isList {
		r.errorf(key, "must be a list")
	}
	return items
}

func (r reader) texts(key string) []string {
	r.list(key)
	return words(r.doc.Strings(key))
}

// words puts names in the form in which they are compared and shown.
func words(texts []string) []string {
	for i, text := range texts {
		texts[i] = strings.ToLower(Printable(text))
	}
	return texts
}

func (r reader) objects(key string) (readers []reader) {
	for i, item := range r.list(key) {
		place := fmt.Sprintf("%s[%d]", key, i)
		if doc, ok := item.(*jsondoc.Object); ok {
			readers = append(readers, reader{r.path, r.at + place + ".", doc, r.found})
		} else {
			r.errorf(place, "must be an object")
		}
	}
	return readers
}
