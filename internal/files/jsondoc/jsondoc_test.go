package jsondoc

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const sample = `{
  "zebra": 1.10,
  "big": 12345678901234567890,
  "_comment": "<a & b> é",
  "nested": {
    "z": [],
    "a": [
      {},
      null
    ]
  }
}
`

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"clean": sample, "BOM": "\ufeff" + sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "UTF-16": utf16,
	} {
		doc, err := Parse("f.json", []byte(text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if out, _ := Format(doc); string(out) != sample {
			t.Errorf("%s: written back as\n%s", name, out)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"a\": 1,\n}":      "f.json:3:1: not valid JSON",
		"{\"a\": 1,\n \"a\": 2}": `f.json:2:4: key "a" is given twice`,
		"":                       "f.json:1:1: not valid JSON",
		"[]":                     "f.json: expected a JSON object",
		"{\n\"a\": \"caf\xe9\"}": "f.json:2: not UTF-8",
		"{} {}":                  "f.json:1:4: not valid JSON",
		strings.Repeat("[", 100) + strings.Repeat("]", 100): "nested deeper than the limit of 64",
	} {
		if _, err := Parse("f.json", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}
