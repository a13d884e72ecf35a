package migrations

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mothership/tests/harness"
)

// tools is all that a migration finds on its PATH: jq, and what it may need of coreutils.
var tools = strings.Fields("jq basename cat chmod cp cut date dirname head ln ls mkdir mktemp mv readlink realpath rm rmdir sort stat sync tail touch tr uniq wc")

// TestContract holds every migration to README.md, on each of its cases in testdata/NNNN.
func TestContract(t *testing.T) {
	path := t.TempDir()
	for _, tool := range tools {
		found, err := exec.LookPath(tool)
		harness.Must(t, err)
		harness.Must(t, os.Symlink(found, filepath.Join(path, tool)))
	}
	names, _ := fs.Glob(Scripts, "*.sh")
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			checkSource(t, name)
			cases, _ := filepath.Glob("testdata/" + name[:4] + "/*.txtar")
			if len(cases) == 0 {
				t.Fatal("it has no case in testdata")
			}
			m := migration{t, name, path, t.TempDir()}
			if out := m.run(); out.Status != 0 || len(m.tree(true)) > 0 {
				t.Errorf("on an empty config root: %s", out)
			}
			for _, file := range cases {
				t.Run(filepath.Base(file), func(t *testing.T) { migration{t, name, path, t.TempDir()}.checkCase(file) })
			}
		})
	}
}

func checkSource(t *testing.T, name string) {
	source, _ := Scripts.ReadFile(name)
	if !regexp.MustCompile(`^#!/usr/bin/env bash\n# ` + regexp.QuoteMeta(strings.TrimSuffix(name, ".sh")) + ` — \S`).Match(source) {
		t.Error("its first two lines are not the header")
	}
	script, err := syntax.NewParser().Parse(bytes.NewReader(source), name)
	harness.Must(t, err)
	allowed := slices.Clone(tools)
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			allowed = append(allowed, node.Name.Value)
		case *syntax.CallExpr:
			if len(node.Args) > 0 && !interp.IsBuiltin(node.Args[0].Lit()) && !slices.Contains(allowed, node.Args[0].Lit()) {
				t.Errorf("%s:%s: %q is not bash, jq or coreutils", name, node.Pos(), node.Args[0].Lit())
			}
		}
	}
}

type migration struct {
	*testing.T
	name, path, config string
}

func (m migration) backup() string {
	return filepath.Join(m.config, ".migrations", "backup", m.name[:4])
}

func (m migration) run(args ...string) harness.Output {
	cmd := exec.Command("bash", append([]string{m.name}, args...)...)
	cmd.Env = []string{"PATH=" + m.path, "CONFIG_DIR=" + m.config, "TAPPAAS_CONFIG_DIR=" + m.config, "TAPPAAS_MIGRATION_BACKUP_DIR=" + m.backup()}
	return harness.Capture(m, cmd)
}

// tree maps the config's files to their content; an exact one includes backups, folders and times.
func (m migration) tree(exact bool) map[string]string {
	tree := map[string]string{}
	harness.Must(m, filepath.Walk(m.config, func(path string, info fs.FileInfo, err error) error {
		name, below := strings.CutPrefix(path, m.config+"/")
		content, _ := os.ReadFile(path)
		if target, notLink := os.Readlink(path); notLink == nil {
			content = []byte("link to " + target + "\n")
		}
		if below && exact {
			tree[name] = info.ModTime().String() + string(content)
		} else if below && !info.IsDir() && !strings.HasPrefix(name, ".migrations") {
			tree[name] = normal(content)
		}
		return err
	}))
	return tree
}

// normal drops the layout of JSON, and also the order of keys where jq is gojq, which sorts them.
func normal(content []byte) string {
	var compact bytes.Buffer
	if json.Compact(&compact, content) != nil {
		return string(content)
	}
	if version, _ := exec.Command("jq", "--version").Output(); bytes.HasPrefix(version, []byte("gojq")) {
		var value any
		_ = json.Unmarshal(content, &value)
		sorted, _ := json.Marshal(value)
		return string(sorted)
	}
	return compact.String()
}

func (m migration) checkCase(file string) {
	archive, err := txtar.ParseFile(file)
	harness.Must(m, err)
	want := map[string]string{}
	for _, f := range archive.Files {
		if name, ok := strings.CutPrefix(f.Name, "after/"); ok {
			want[name] = normal(f.Data)
			continue
		}
		path := filepath.Join(m.config, strings.TrimPrefix(f.Name, "before/"))
		harness.Must(m, os.MkdirAll(filepath.Dir(path), 0o755))
		harness.Must(m, os.WriteFile(path, f.Data, 0o644))
	}
	unchanged := func(when string, status int, args ...string) harness.Output {
		before, out := m.tree(true), m.run(args...)
		if out.Status != 0 != (status != 0) || !maps.Equal(before, m.tree(true)) {
			m.Fatalf("%s it wrote something, or ended unexpectedly: %s", when, out)
		}
		return out
	}
	if reason, refused := strings.CutPrefix(strings.TrimSpace(string(archive.Comment)), "refused: "); refused {
		unchanged("under --check", 1, "--check")
		harness.Contains(m, unchanged("on unfamiliar input", 1).Stderr, reason)
		return
	}
	unchanged("under --check", 0, "--check")
	before := m.tree(false)
	if out := m.run(); out.Status != 0 || !maps.Equal(m.tree(false), want) {
		m.Fatalf("%s\ngot  %v\nwant %v", out, m.tree(false), want)
	}
	for name, content := range before {
		if saved, _ := os.ReadFile(filepath.Join(m.backup(), name)); want[name] != content && normal(saved) != content {
			m.Errorf("%s was changed without a backup", name)
		}
	}
	unchanged("the second time", 0)
}
