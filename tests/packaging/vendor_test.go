// Package packaging tests the ways in which the product is installed: the flake, the NixOS module and the archive.
package packaging

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mothership/internal/files/narhash"
	"mothership/tests/harness"
)

var rewrite = flag.Bool("rewrite", false, "write pkgs/vendor-hash")

// vendor does in a source tree what nixpkgs's buildGoModule does, and returns the folder with its hash.
func vendor(t *testing.T, tree string) (dir, hash string) {
	dir = filepath.Join(t.TempDir(), "vendor")
	cmd := exec.Command("go", "mod", "vendor", "-o", dir)
	cmd.Dir = tree
	if out := harness.Capture(t, cmd); out.Status != 0 {
		t.Fatal(out)
	}
	hash, err := narhash.Tree(dir, func(string) bool { return true })
	harness.Must(t, err)
	return dir, hash
}

func TestVendorHash(t *testing.T) {
	t.Parallel()
	path := filepath.Join(harness.Project(), "pkgs/vendor-hash")
	_, hash := vendor(t, harness.Project())
	if *rewrite {
		harness.Must(t, os.WriteFile(path, []byte(hash+"\n"), 0o644))
	}
	if written, _ := os.ReadFile(path); strings.TrimSpace(string(written)) != hash {
		t.Errorf("pkgs/vendor-hash is out of date, so no Nix host could build this commit: run 'make vendor-hash'")
	}
}
