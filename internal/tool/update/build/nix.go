package build

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"mothership/internal/files"
	"mothership/internal/tool/update/nix"
)

// A nixTree is one commit of a checkout, whose flake has a package for each component.
type nixTree struct {
	shell nix.Shell
	flake string
	// roots is the folder of the links that keep builds from the garbage collector.
	roots string

	// The first call of inputs fills these in.
	outputs map[string]string // store paths by package
	evalErr error
}

// inputs is the store path that the build would have, which Nix derives from all that goes into it.
func (t *nixTree) inputs(ctx context.Context, name string) (string, error) {
	if t.outputs == nil && t.evalErr == nil {
		system := strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64").Replace(runtime.GOARCH) + "-linux"
		var out nix.Output
		out, t.evalErr = t.shell.Nix(ctx, "eval", "--json", t.flake+"#packages."+system, "--apply", "builtins.mapAttrs (_: p: p.outPath)")
		if t.evalErr == nil {
			t.evalErr = json.Unmarshal([]byte(out.Stdout), &t.outputs)
		}
	}
	if t.evalErr == nil && t.outputs[name] == "" {
		return "", fmt.Errorf("the flake has no package %q: is cmd/%[1]s committed?", name)
	}
	return t.outputs[name], t.evalErr
}

// build gives each store path a root of its own, so that the previous binary is safe until it is replaced.
func (t *nixTree) build(ctx context.Context, name, output string) error {
	if err := files.MakeDir(t.roots, 0o755); err != nil {
		return err
	}
	root := filepath.Join(t.roots, filepath.Base(t.outputs[name]))
	if _, err := t.shell.Nix(ctx, "build", t.flake+"#"+name, "--out-link", root); err != nil {
		return err
	}
	binary := filepath.Join(t.outputs[name], "bin", name)
	if !files.Exists(binary) {
		return fmt.Errorf("its package has no bin/%s", name)
	}
	return os.Symlink(binary, output)
}

// pruneRoots lets go of the builds that no link in binDir leads to.
func pruneRoots(roots, binDir string) error {
	links, err := files.Matching(binDir, "*")
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, link := range links {
		target, _ := os.Readlink(link)
		used[filepath.Base(filepath.Dir(filepath.Dir(target)))] = true
	}
	kept, err := files.Matching(roots, "*")
	for _, root := range kept {
		if !used[filepath.Base(root)] {
			err = errors.Join(err, files.Remove(root))
		}
	}
	return err
}
