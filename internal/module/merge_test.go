package module

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"mothership/internal/files/jsondoc"
	"mothership/tests/seeded"
)

func TestMerge(t *testing.T) {
	for name, c := range map[string][4]string{ // base, local, next, merged
		"follows the release":  {`{"a":1}`, `{"a":1}`, `{"a":2}`, `{"a":2}`},
		"quotes are no edit":   {`{"a":1}`, `{"a":"1"}`, `{"a":2}`, `{"a":2}`},
		"local wins":           {`{"a":1}`, `{"a":5}`, `{"a":2}`, `{"a":5}`},
		"added, dropped, kept": {`{"x":1}`, `{"mine":1,"x":7}`, `{"y":1}`, `{"mine":1,"y":1}`},
		"lists are whole":      {`{"l":[1]}`, `{"l":[1,2]}`, `{"l":[1,3]}`, `{"l":[1,2]}`},
		"leaves":               {`{"o":{"a":1,"b":1}}`, `{"o":{"a":1,"b":5,"c":5}}`, `{"o":{"a":2}}`, `{"o":{"a":2,"c":5}}`},
		"own leaf outlives":    {`{"o":{"a":1}}`, `{"o":{"a":1,"c":5}}`, `{}`, `{"o":{"c":5}}`},
		"site-owned": {
			`{"location":"a","releaseDate":"1"}`, `{"location":"a","releaseDate":"1"}`, `{"releaseDate":"2","environment":"x"}`,
			`{"location":"a","releaseDate":"1"}`,
		},
		"flat stays flat": {
			`{"dependsOn":["c:vm"],"cores":1,"ram":1}`, `{"dependsOn":["c:vm"],"cores":8,"ram":1}`,
			`{"dependsOn":["c:vm"],"config":{"c:vm":{"cores":2,"ram":2}}}`, `{"dependsOn":["c:vm"],"cores":8,"ram":2}`,
		},
		"new field joins its block": {
			`{"dependsOn":["c:vm"],"config":{"c:vm":{"a":1}}}`, `{"dependsOn":["c:vm"],"config":{"_":"note","c:vm":{"a":1}},"z":1}`,
			`{"dependsOn":["c:vm"],"config":{"c:vm":{"b":1}}}`, `{"dependsOn":["c:vm"],"config":{"_":"note","c:vm":{"b":1}},"z":1}`,
		},
		"a dropped block gives up the site's fields": {
			`{"dependsOn":["n:p"],"config":{"n:p":{"a":1}}}`, `{"dependsOn":["n:p"],"config":{"n:p":{"a":1,"mine":1}}}`,
			`{"dependsOn":[]}`, `{"dependsOn":[],"mine":1}`,
		},
	} {
		var docs [3]*jsondoc.Object
		for i := range docs {
			if err := json.Unmarshal([]byte(c[i]), &docs[i]); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := json.Marshal(Merge(docs[0], docs[1], docs[2])); string(got) != c[3] {
			t.Errorf("%s: got %s, want %s", name, got, c[3])
		}
	}
}

// document draws a module whose fields lie at the top or in blocks.
func document(t *rapid.T, label string) *jsondoc.Object {
	doc := jsondoc.New("dependsOn", []any{"c:vm", "n:p"})
	leaf := rapid.SampledFrom([]any{"x", "y", json.Number("1"), nil, []any{"x"}})
	for _, key := range []string{"a", "b", "c", "d"} {
		value := leaf.Draw(t, label+key)
		if key == "d" {
			value = jsondoc.New("inner", value)
		}
		switch place := rapid.SampledFrom([]string{"absent", "top", "c:vm", "n:p"}).Draw(t, label+" place"); place {
		case "absent":
		case "top":
			doc.Set(key, value)
		default:
			jsondoc.Child(jsondoc.Child(doc, "config"), place).Set(key, value)
		}
	}
	return doc
}

func TestMergeProperties(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		base, local, next := document(t, "base"), document(t, "local"), document(t, "next")
		merged := Merge(base, local, next)
		if !jsondoc.Equal(Flatten(Merge(base, base, next)), Flatten(next)) {
			t.Fatal("an unedited module does not become its release")
		}
		if !identical(Merge(next, merged, next), merged) {
			t.Fatal("merging the same release again changes something")
		}
		for key, value := range Flatten(local).All() {
			edited, dropped := !jsondoc.Equal(value, Flatten(base).Get(key)), Flatten(base).Has(key) && !Flatten(next).Has(key)
			if edited && !dropped && !jsondoc.Equal(Flatten(merged).Get(key), value) {
				t.Fatalf("the edit of %s is lost", key)
			}
			if len(holders(merged, key)) > 1 {
				t.Fatalf("%s is in two places", key)
			}
		}
	})
}
