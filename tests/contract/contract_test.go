// Package contract checks what every component promises, including those that are yet to be written.
package contract

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/tests/harness"
)

func components(t *testing.T) []string {
	names, err := component.InTree(harness.Project())
	harness.Must(t, err)
	return names
}

var listedCommand = regexp.MustCompile(`(?m)^   ([a-z][a-z-]*)(?:, [a-z-]+)*  `)

func TestEveryComponent(t *testing.T) {
	for _, name := range components(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.NewSite(t, "")
			if !files.Exists(filepath.Join(harness.Project(), "cmd", name, "README.md")) {
				t.Error("it has no README.md")
			}
			var d component.Description
			harness.Must(t, json.Unmarshal([]byte(s.Run(name, "component", "describe").Stdout), &d))
			if d.Name != name || d.Summary == "" {
				t.Errorf("it describes itself as %+v", d)
			}
			s.Run(name, "component", "install")
			before := state(s)
			if s.Run(name, "component", "test"); state(s) != before {
				t.Error("its test changed something")
			}
			s.Expect(map[bool]int{true: 0, false: 64}[d.Kind == component.Manager], name, "component", "validate")

			var walk func(path []string)
			walk = func(path []string) {
				help := s.Run(name, append(slices.Clone(path), "--help")...).Stdout
				harness.Contains(t, help, "Example:", "--json")
				_, verbs, _ := strings.Cut(help, "COMMANDS:")
				for _, match := range listedCommand.FindAllStringSubmatch(verbs, -1) {
					if match[1] != "help" && match[1] != "completion" {
						walk(append(slices.Clone(path), match[1]))
					}
				}
			}
			walk(nil)
		})
	}
}

func state(s *harness.Site) string {
	return s.Run("find", ".", "-type", "f", "-printf", "%p %s %T@\n").Stdout
}

func TestSetupMakesStateOnceAndRestoresIt(t *testing.T) {
	s := harness.NewSite(t, "")
	empty := state(s)
	s.Run("tappaas-cicd", "install")
	installed := state(s)
	if installed == empty {
		t.Fatal("no component made any state, so the rest would test nothing")
	}
	for _, verb := range []string{"install", "update"} {
		if s.Run("tappaas-cicd", verb); state(s) != installed {
			t.Errorf("%s changed something after an install", verb)
		}
	}
	names := func() string { return s.Run("sh", "-c", "find config -type f | sort").Stdout }
	want := names()
	s.Run("rm", "-r", "config/.state")
	if s.Run("tappaas-cicd", "update"); names() != want {
		t.Errorf("update made:\n%swant:\n%s", names(), want)
	}
}

func TestEveryControllerHasTheSameShape(t *testing.T) {
	dirs, err := files.Matching(filepath.Join(harness.Project(), "internal", "controller"), "*")
	if harness.Must(t, err); len(dirs) == 0 {
		t.Fatal("there is no controller")
	}
	for _, dir := range dirs {
		for _, file := range []string{"component.go", "checks.go", "driver/driver.go"} {
			if !files.Exists(filepath.Join(dir, file)) {
				t.Errorf("%s has no %s", dir, file)
			}
		}
	}
}

func TestNoComponentImportsAnother(t *testing.T) {
	tags, _ := files.ReadSecret(filepath.Join(harness.Project(), "go.tags"))
	cmd := exec.Command("go", "list", "-tags", tags, "-f", `{{join .Imports " "}}|{{join .Deps " "}}`, "./cmd/...")
	cmd.Dir, cmd.Env = harness.Project(), append(cmd.Environ(), "CGO_ENABLED=0")
	out := harness.Capture(t, cmd)
	names, err := component.ProgramsInTree(harness.Project())
	harness.Must(t, err)
	lines := strings.Split(strings.TrimSpace(out.Stdout), "\n")
	if len(lines) != len(names) {
		t.Fatal(out)
	}
	for i, line := range lines {
		imports, deps, _ := strings.Cut(line, "|")
		if strings.Contains(deps, "containers/podman") != (names[i] == "podman-controller") {
			t.Errorf("only podman-controller links the Podman bindings, unlike %s", names[i])
		}
		if strings.Contains(deps, "k8s.io/client-go") != (names[i] == "kubernetes-controller") {
			t.Errorf("only kubernetes-controller links client-go, unlike %s", names[i])
		}
		for _, own := range strings.Fields(imports) {
			for j, other := range lines {
				if j != i && own != "mothership/internal/cli" && regexp.MustCompile(`[ |]`+own+`($|[ /|])`).MatchString(other) {
					t.Errorf("%s imports %s, which is %s", names[j], own, names[i])
				}
			}
		}
	}
}

const probeController = `package main

import (
	"context"
	"os"

	"mothership/internal/cli"
	"mothership/internal/site/local"
)

func main() {
	cli.Main(cli.Component{
		Name: "probe-controller", Summary: "A newcomer",
		Setup:  func(_ context.Context, env local.Env) error { return os.WriteFile(env.Config.Path("probed"), nil, 0o644) },
		Checks: []cli.Check{{Name: "live probe", Deep: true, Run: func(context.Context, local.Env) error { return os.ErrClosed }}},
	})
}
`

// A copy of the tree with one more folder is also the site's control plane, so this shows the whole self-update.
func TestANewComponentNeedsNoOtherEdit(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Run("sh", "-c", `mkdir -p tree/cmd && cd "$PROJECT" && cp -R Makefile go.* internal migrations "$WORK/tree" &&
		cp -R cmd/tappaas-cicd cmd/update-tappaas cmd/module-manager "$WORK/tree/cmd" && echo bin >"$WORK/tree/.gitignore"`)
	s.Write("tree/cmd/probe-controller/main.go", probeController)
	s.Run("make", "-C", "tree", "build")
	cicd := s.Path("tree/bin/tappaas-cicd")
	harness.Contains(t, s.Run(cicd, "components").Stdout, "probe-controller")
	harness.Contains(t, s.Run(cicd, "test").Stdout, "✓ probe-controller: smoke test")
	harness.Contains(t, s.Expect(1, cicd, "test", "--deep", "probe-controller").Stdout, "✗ probe-controller: live probe")
	if s.Run(cicd, "install"); !files.Exists(s.Path("config/probed")) {
		t.Error("install did not reach it")
	}

	// The run that pulls a commit sweeps with that commit's binary.
	s.Run("sed", "-i", `s/"Update", r.Verdict()/"NEWER BINARY", r.Verdict()/`, "tree/internal/site/runlog/text.go")
	s.Publish("tree")
	s.Run("site-manager", "repository", "add", s.Path("tree"), "--name", "mothership")
	s.Run("rm", "config/probed")
	harness.Contains(t, s.Run("update-tappaas", "run").Stdout, "NEWER BINARY ok", "control plane refreshed")
	if !files.Exists(s.Path("config/probed")) {
		t.Error("the sweep did not run its update verb")
	}

	// A commit whose binary cannot start is never put in place, and a failing smoke test does not keep out its fix.
	s.Write("tree/cmd/probe-controller/main.go", "package main\nfunc main() { panic(1) }")
	s.Publish("tree")
	harness.Contains(t, s.Expect(10, "update-tappaas", "refresh").Stderr, "the new binary does not start")
	s.Write("tree/cmd/probe-controller/main.go", strings.Replace(probeController, "Deep: true", "Deep: false", 1))
	s.Publish("tree")
	harness.Contains(t, s.Expect(1, "module-manager", "update", "tappaas-cicd").Stdout, "live probe")
	s.Write("tree/cmd/probe-controller/main.go", strings.Replace(probeController, "Deep: true", "Source: true", 1))
	s.Publish("tree")
	s.Run("module-manager", "update", "tappaas-cicd")
}
