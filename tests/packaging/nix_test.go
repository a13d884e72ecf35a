package packaging

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"mothership/internal/component"
	"mothership/tests/harness"
)

func needNix(t *testing.T) {
	if _, err := exec.LookPath("nix-instantiate"); err != nil || os.Getenv("TAPPAAS_TEST_NIX") != "1" {
		t.Skip("skipped: this needs Nix; run 'make test-nix'")
	}
}

func TestNixAgreesWithTheVendorHash(t *testing.T) {
	needNix(t)
	dir, hash := vendor(t, harness.Project())
	harness.Contains(t, harness.Capture(t, exec.Command("nix", "--extra-experimental-features", "nix-command", "hash", "path", dir)).Stdout, hash)
}

type evaluated struct {
	Packages, Apps, Checks, Undocumented, MovedFolders []string
	Source, VendorSource, InstallSource, DeepSource    string
	Settings, Disabled                                 map[string]any
	Units, MovedUnits                                  map[string]string
	OpenPorts                                          [][]int
	Refusals, Firewalls                                [][]string
}

func TestNixModuleAndFlake(t *testing.T) {
	if needNix(t); os.Getenv("NIXPKGS_LIB") == "" {
		t.Skip("skipped: NIXPKGS_LIB does not name the lib folder of nixpkgs")
	}
	s := copyOfTree(t)
	evaluate := func() (e evaluated) {
		out := s.Run("nix-instantiate", "--eval", "--strict", "--json", "--read-write-mode", "--store", s.Path("store"), "--option", "build-users-group", "",
			"--argstr", "libPath", os.Getenv("NIXPKGS_LIB"), "--argstr", "project", s.Path("tree"), "tree/tests/packaging/testdata/evaluate.nix")
		harness.Must(t, json.Unmarshal([]byte(out.Stdout), &e))
		return e
	}
	equal := func(what string, got, want any) {
		if t.Helper(); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	e := evaluate()
	names, err := component.ProgramsInTree(harness.Project())
	harness.Must(t, err)
	equal("apps", e.Apps, names)
	equal("packages", e.Packages, slices.Sorted(slices.Values(append(names, "default"))))
	harness.Contains(t, fmt.Sprint(e.Checks), "vm-timer", "vm-update", "vm-watcher", "example-host")
	equal("options without a description", e.Undocumented, []string{})
	equal("units while it is not enabled", len(e.Disabled), 0)
	equal("the open ports without and with openFirewall", e.OpenPorts, "[[] [80 8443]]")
	equal("the bridges under iptables, nftables and firewalld", e.Firewalls, "[[podman+] [podman*] []]")

	units, _ := filepath.Glob(s.Path("tree/modules/units/*"))
	for _, path := range units {
		equal(path, e.Units[filepath.Base(path)], s.Read("tree/modules/units/"+filepath.Base(path)))
	}
	moved := fmt.Sprint(e.MovedUnits, e.MovedFolders)
	harness.Contains(t, moved, "PathChanged=/var/lib/site/config/site.json", "d /var/lib/site/config/addons ")
	equal("the old home or the portal", strings.Contains(moved, "/home/tappaas") || e.MovedUnits["addon-portal.service"] != "", false)
	for i, want := range []string{"[]", "configDir must be in", "holds a Nix path", "a URL with a password"} {
		harness.Contains(t, fmt.Sprint(e.Refusals[i]), want)
	}

	// What the derivations would do, with the files that they would have.
	text, err := toml.Marshal(e.Settings)
	harness.Must(t, err)
	s.Write("mothership.toml", string(text))
	s.Run("update-tappaas", "component", "test", "--runtime-only", "--config-dir", "none")
	_, hash := vendor(t, s.Path("store"+e.VendorSource))
	_, whole := vendor(t, s.Path("tree"))
	equal("the vendor hash of the filtered source", hash, whole)
	flags := []string{"-trimpath", "-buildvcs=false", "-tags=" + strings.TrimSpace(s.Read("tree/go.tags"))}
	s.Run("go", slices.Concat([]string{"-C", "store" + e.Source, "build"}, flags, []string{"-o", os.DevNull, "./cmd/site-manager"})...)
	s.Run("go", slices.Concat([]string{"-C", "store" + e.DeepSource, "vet"}, flags, []string{"./tests/deep"})...)
	s.Run("sh", "-c", `cp -r --no-preserve=mode "store$0" build && cd build && mkdir bin && ln -s "$PROJECT/bin/site-manager" bin &&
		PREFIX=$WORK/out sh modules/host/install.sh && "$WORK/out/bin/site-manager" --help`, e.InstallSource)

	for _, doc := range []string{"README.md", "docs/update.md", "cmd/site-manager/README.md", "migrations/README.md", "internal/engine/dag/dag_test.go"} {
		s.Write("tree/"+doc, "changed")
	}
	s.Write("tree/cmd/new-manager/README.md", "")
	after := evaluate()
	equal("the sources after a change of docs and tests", after.Source+after.InstallSource, e.Source+e.InstallSource)
	harness.Contains(t, fmt.Sprint(after.Apps), "new-manager")
}
