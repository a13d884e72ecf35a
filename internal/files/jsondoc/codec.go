package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"mothership/internal/files"
)

// MaxDepth is the deepest nesting that is read.
const MaxDepth = 64

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d", MaxDepth)

// Read reads a file that holds one object.
func Read(path string) (*Object, error) {
	raw, err := files.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, raw)
}

// Parse reads one object from the bytes of a file. Errors name the file, the line and the column.
func Parse(path string, raw []byte) (*Object, error) {
	value, err := ParseValue(path, raw)
	if err != nil {
		return nil, err
	}
	object, ok := value.(*Object)
	if !ok {
		return nil, fmt.Errorf("%s: %w", path, ErrNotObject)
	}
	return object, nil
}

// ErrNotObject means that a file is valid JSON of another shape.
var ErrNotObject = errors.New("expected a JSON object, in { }")

// ParseValue is Parse for any JSON value.
func ParseValue(path string, raw []byte) (any, error) {
	text, err := files.Text(path, raw)
	if err != nil {
		return nil, err
	}
	at := func(offset int64, cause error) error {
		before := text[:offset]
		return fmt.Errorf("%s:%d:%d: %w", path, bytes.Count(before, []byte("\n"))+1,
			max(1, len(before)-bytes.LastIndexByte(before, '\n')-1), cause)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	value, err := decode(decoder, 0)
	// The decoder does not tell where a syntax error is, nor see what follows the value.
	var syntax *json.SyntaxError
	if !errors.Is(err, errTooDeep) && errors.As(json.Unmarshal(text, new(json.RawMessage)), &syntax) {
		return nil, at(syntax.Offset, fmt.Errorf("not valid JSON: %w", syntax))
	}
	if err != nil {
		return nil, at(decoder.InputOffset(), err)
	}
	return value, nil
}

func decode(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	if _, opens := token.(json.Delim); err != nil || !opens {
		return token, err
	}
	if depth == MaxDepth {
		return nil, errTooDeep
	}
	object, items, repeats := New(), []any{}, map[string]int{}
	for decoder.More() {
		var key string
		if token == json.Delim('{') {
			name, err := decoder.Token()
			if err != nil {
				return nil, err
			}
			if key, _ = name.(string); object.Has(key) && !IsComment(key) {
				return nil, fmt.Errorf("key %q is given twice: keep one", key)
			} else if object.Has(key) {
				repeats[key]++
				key = object.addRepeat(key, repeats[key])
			}
		}
		value, err := decode(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		if token == json.Delim('{') {
			object.Set(key, value)
		} else {
			items = append(items, value)
		}
	}
	_, err = decoder.Token()
	if token == json.Delim('{') {
		return object, err
	}
	return items, err
}

// MarshalJSON writes the members in order.
func (o *Object) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	out.WriteByte('{')
	for i, key := range o.Keys() {
		if i > 0 {
			out.WriteByte(',')
		}
		err := encoder.Encode(o.Spelling(key))
		out.WriteByte(':')
		if err := errors.Join(err, encoder.Encode(o.values[key])); err != nil {
			return nil, err
		}
	}
	out.WriteByte('}')
	return out.Bytes(), nil
}

// UnmarshalJSON lets an object be a field of a struct.
func (o *Object) UnmarshalJSON(data []byte) error {
	parsed, err := Parse("JSON", data)
	if err == nil {
		*o = *parsed
	}
	return err
}

// Format lays a value out as jq does, which is how existing sites' files look.
func Format(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}
