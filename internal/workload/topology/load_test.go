package topology

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xeipuuv/gojsonschema"
	"go.yaml.in/yaml/v3"
	"golang.org/x/tools/txtar"

	"mothership/internal/files/jsondoc"
)

// compile loads t.yaml among some files, and describes the outcome: the findings, then the nodes if it is valid.
func compile(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	g, found := Load(filepath.Join(dir, "t.yaml"), nil)
	var out strings.Builder
	for _, f := range found.Report().Findings {
		fmt.Fprintln(&out, f)
	}
	for _, node := range g.Nodes {
		if found.Err() == nil {
			fmt.Fprintf(&out, "%s: %s %s %v %s\n", node.ID, node.Kind, node.Name, node.Needs, node.Spec)
		}
	}
	return strings.ReplaceAll(out.String(), dir+"/", "")
}

// TestCases compares each topology in testdata with its "want". UPDATE=1 rewrites those.
func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			clean, windows := map[string]string{}, map[string]string{}
			for _, f := range archive.Files {
				clean[f.Name], windows[f.Name] = string(f.Data), "\ufeff"+strings.ReplaceAll(string(f.Data), "\n", "\r\n")
			}
			got := compile(t, clean)
			if os.Getenv("UPDATE") == "1" {
				archive.Files[len(archive.Files)-1].Data, clean["want"] = []byte(got), got
				_ = os.WriteFile(path, txtar.Format(archive), 0o644)
			}
			if got != clean["want"] || compile(t, windows) != got {
				t.Errorf("got:\n%s\nand saved on Windows:\n%s", got, compile(t, windows))
			}
			if valid := strings.Contains(got, ": network "); valid != (schemaErrors(t, clean["t.yaml"]) == "") && !strings.Contains(path, "graph-") {
				t.Errorf("the schema disagrees: %s", schemaErrors(t, clean["t.yaml"]))
			}
		})
	}
}

func schemaErrors(t *testing.T, text string) string {
	var document any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return err.Error()
	}
	result, err := gojsonschema.Validate(gojsonschema.NewGoLoader(Schema()), gojsonschema.NewGoLoader(withTextKeys(document)))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Trim(fmt.Sprint(result.Errors()), "[]")
}

func withTextKeys(value any) any {
	switch v := value.(type) {
	case map[any]any:
		converted := object{}
		for key, item := range v {
			converted[fmt.Sprint(key)] = withTextKeys(item)
		}
		return converted
	case object:
		for key, item := range v {
			v[key] = withTextKeys(item)
		}
	}
	return value
}

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	published, _ := os.ReadFile("../../../docs/topology.schema.json")
	if current, _ := jsondoc.Format(Schema()); string(published) != string(current) || !json.Valid(current) {
		t.Error("run: bin/container-manager schema >docs/topology.schema.json")
	}
}

func TestTheExampleIsValid(t *testing.T) {
	const path = "../../../examples/guestbook/topology.yaml"
	text, _ := os.ReadFile(path)
	if g, found := Load(path, nil); len(found) > 0 || len(g.Nodes) != 4 || schemaErrors(t, string(text)) != "" {
		t.Error(found, schemaErrors(t, string(text)))
	}
}

func TestLimits(t *testing.T) {
	const head = "desiredState: {namespace: a, name: b}\n"
	var values []string
	for i := range 1000 {
		values = append(values, fmt.Sprint("v", i))
	}
	repeated := func(id, spec string) string {
		return fmt.Sprintf("  %s: {type: 'container:app', forEach: all, spec: {name: '%[1]s${each.v}', image: i, %s}}\n", id, spec)
	}
	copies := head + "iterations: {all: {as: v, in: [" + strings.Join(values, ",") + "]}}\nnodes:\n"
	merges := "x-0: &m0 {a: 1}\n"
	for i := 1; i <= 15; i++ {
		merges += fmt.Sprintf("x-%d: &m%[1]d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*m%d,", i-1), 9))
	}
	for text, want := range map[string]string{
		head + "#" + strings.Repeat("x", maxFileSize):  "larger than the limit of 1 MiB",
		strings.Replace(copies, "v0,", "extra,v0,", 1): "the limit is 1000",
		copies + repeated("a", "") + repeated("b", "") + repeated("c", "") + repeated("d", "") + repeated("e", "") + repeated("f", ""): "more nodes than the limit",
		copies + repeated("a", "user: "+strings.Repeat("x", 100_000)):                                                                  "written out, the topology is larger",
		merges + head + "nodes: {a: {type: 'container:app', spec: {name: a, image: i, env: *m15}}}":                                    "written out, the topology is larger",
		head + "nodes: &loop {<<: *loop}":                      "nested deeper",
		head + "variables: {a: " + strings.Repeat("[", 20_000): "not valid YAML",
		head + "nodes:\n\ta: {}":                               "line 3 is indented with a tab",
		head + "nodes:\u00a0a\nx: y":                           "line 2 has a no-break space",
		"```yaml\n" + head:                                     "line 1 is a code fence",
		head + "---\n" + head:                                  "2 YAML documents",
	} {
		if got := compile(t, map[string]string{"t.yaml": text}); !strings.Contains(got, want) {
			t.Errorf("got %.300s, want %q", got, want)
		}
	}
}
