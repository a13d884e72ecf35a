// Package process finds the installed components and runs them.
// Managers do not import it: they change things through control, and read through observe.
package process

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/component/program"
	"mothership/internal/files"
	"mothership/internal/site/local"
)

// privateDirs are those of program.OwnDirs that hold Mothership alone.
// The host's other programs share /usr, and a folder of links such as /run/current-system/sw/bin.
func privateDirs(env local.Env) []string {
	return slices.DeleteFunc(program.OwnDirs(), func(dir string) bool {
		shared := dir != program.BinaryDir() || strings.HasPrefix(dir, "/usr/")
		return shared && dir != env.Settings.BinDir
	})
}

// candidates lists the programs that may be components. Outside the folders that are Mothership's alone, they must
// be built from this project, so that a stranger such as home-manager is never started.
func candidates(env local.Env, first []string) []string {
	own := slices.Concat(first, privateDirs(env))
	var paths []string
	seen := map[string]bool{}
	for _, dir := range slices.Concat(first, program.Dirs()) {
		entries, _ := os.ReadDir(dir) // PATH often names folders that do not exist
		for _, entry := range entries {
			name, path := entry.Name(), filepath.Join(dir, entry.Name())
			if seen[name] || !program.IsComponentName(name) {
				continue
			}
			if _, err := exec.LookPath(path); err == nil && (slices.Contains(own, dir) || program.IsOurs(path)) {
				seen[name] = true
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Builder names the program that builds the components of a checkout: go or nix.
func Builder(env local.Env, checkout string) string {
	usual := "go"
	if _, err := exec.LookPath("nix"); err == nil && files.Exists(filepath.Join(checkout, "flake.nix")) {
		usual = "nix"
	}
	return cmp.Or(env.Settings.Update.Builder, usual)
}
