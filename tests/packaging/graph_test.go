package packaging

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// nixGraph is what pkgs/graph.nix and pkgs/cache.nix give for the tree.
type nixGraph struct {
	Sources      map[string]string
	Module       string
	Dependencies []string
	Fill, Lend   string
}

const evaluateGraph = `{ tree, tags, few }: let
	graph = import (/. + tree + "/pkgs/graph.nix") { root = /. + tree; };
	cache = import (/. + tree + "/pkgs/cache.nix");
in {
	sources = builtins.listToAttrs (map (name: { inherit name; value = graph.source name; }) graph.components);
	module = graph.moduleSource;
	inherit (graph) dependencies;
	fill = cache.fill tags few;
	lend = cache.lend "$WORK/cache";
}`

// copyOfTree returns a site with the project in its folder "tree".
func copyOfTree(t *testing.T) *harness.Site {
	s := harness.NewSite(t, "")
	t.Cleanup(func() { s.Run("chmod", "-R", "u+w", ".") })
	s.Run("sh", "-c", `mkdir tree && cd "$PROJECT" && git ls-files -z --cached --others --exclude-standard | xargs -0 cp -P --parents -t "$WORK/tree"`)
	s.Env = append(s.Env, "CGO_ENABLED=0", "TAGS="+strings.TrimSpace(s.Read("tree/go.tags")))
	return s
}

// readGraph fills the cache with few packages, since all would take minutes.
func readGraph(s *harness.Site, few string) (g nixGraph) {
	out := s.Run("nix-instantiate", "--eval", "--strict", "--json", "--read-write-mode", "--store", s.Path("store"), "--option", "build-users-group", "",
		"--argstr", "tree", s.Path("tree"), "--argstr", "tags", strings.TrimSpace(s.Read("tree/go.tags")), "--argstr", "few", few, "--expr", evaluateGraph)
	harness.Must(s.T, json.Unmarshal([]byte(out.Stdout), &g))
	return g
}

// outsideImports asks Go for what some packages and their dependencies in this module import from outside it.
func outsideImports(s *harness.Site, dir, packages string) []string {
	const format = `{{if and .Module .Module.Main}}{{join .Imports "\n"}}{{end}}`
	imports := strings.Fields(s.Run("sh", "-c", `go -C "$0" list -tags=$TAGS -deps -f "$1" $2`, dir, format, packages).Stdout)
	imports = slices.DeleteFunc(imports, func(path string) bool { return strings.HasPrefix(path, "mothership/") })
	return slices.Compact(slices.Sorted(slices.Values(imports)))
}

func TestNixGivesEachComponentItsOwnSource(t *testing.T) {
	needNix(t)
	s := copyOfTree(t)
	g := readGraph(s, "")
	if want := outsideImports(s, "tree", "./cmd/..."); !slices.Equal(g.Dependencies, want) {
		t.Errorf("Nix finds the imports\n%v\nand Go\n%v", g.Dependencies, want)
	}
	for name, source := range g.Sources { // this fails for a missing package, and for a missing file that is embedded
		s.Run("sh", "-c", `go -C "store$0" list -tags=$TAGS -deps "./cmd/$1"`, source, name)
	}

	for _, file := range []string{"README.md", "cmd/site-manager/README.md", "internal/engine/dag/dag_test.go", "internal/manager/health/gates.go"} {
		s.Write("tree/"+file, s.Read("tree/"+file)+"\n// changed\n")
	}
	s.Write("tree/internal/tool/portal/web/assets/new.js", "")
	after := readGraph(s, "")
	maps.DeleteFunc(after.Sources, func(name, source string) bool { return g.Sources[name] == source })
	if changed := slices.Sorted(maps.Keys(after.Sources)); !slices.Equal(changed, []string{"addon-portal", "health-manager"}) || after.Module != g.Module {
		t.Errorf("the sources of %v have changed", changed)
	}
}

// The script sets up what buildGoModule does: the vendor folder, an empty cache, and its flags. Each build has a folder of its own.
func TestNixCompilesNoDependencyTwice(t *testing.T) {
	needNix(t)
	s := copyOfTree(t)
	vendored, _ := vendor(t, harness.Project())
	g := readGraph(s, strings.Join(outsideImports(s, "tree", "./cmd/mothership"), " "))
	const setUp = `cp -r --no-preserve=mode "store$0" "$1" && cd "$1" && cp -r "$2" vendor
		export GOCACHE=$PWD/go-cache GOFLAGS='-mod=vendor -trimpath' NIX_BUILD_CORES=2 out=$WORK/cache
	`
	s.Run("sh", "-ec", setUp+g.Fill+`chmod -R a-w "$out"; ! grep -rlF "$(go env GOROOT)" "$out"`, g.Module, "first", vendored)
	compiled := s.Run("sh", "-ec", setUp+g.Lend+"go build -v -tags=$TAGS ./cmd/mothership", g.Sources["mothership"], "second", vendored).Stderr
	harness.Contains(t, compiled, "mothership/cmd/mothership")
	for _, path := range strings.Fields(compiled) {
		if !strings.HasPrefix(path, "mothership/") {
			t.Errorf("%s was compiled again", path)
		}
	}
}
