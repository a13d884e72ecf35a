// Package process finds the installed components and runs them.
// Managers do not import it: they change things through control, and read through observe.
package process

import (
	"cmp"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/site/local"
)

// binaryDir is the folder that holds the running program itself, and not a link to it. It is "" if unknown.
func binaryDir() string {
	self, err := os.Executable()
	if err != nil {
		return ""
	}
	return filepath.Dir(self)
}

// ownDirs are the folders of the running program: the one it was called in, and the one that a link there leads to.
func ownDirs() []string {
	var dirs []string
	if called, err := exec.LookPath(os.Args[0]); err == nil {
		if dir, err := filepath.Abs(filepath.Dir(called)); err == nil {
			dirs = append(dirs, dir)
		}
	}
	if dir := binaryDir(); dir != "" {
		dirs = append(dirs, dir)
	}
	return slices.Compact(dirs)
}

func pathDirs() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// componentDirs lists where components are looked for: beside the running program, then on PATH.
func componentDirs() []string { return append(ownDirs(), pathDirs()...) }

// SearchPath is the PATH on which a script finds the components. A folder that is on PATH keeps its place:
// on NixOS, the wrappers of programs such as sudo must come before the system's folder.
func SearchPath() []string {
	onPath := pathDirs()
	missing := slices.DeleteFunc(ownDirs(), func(dir string) bool { return slices.Contains(onPath, dir) })
	return append(missing, onPath...)
}

// privateDirs are those of ownDirs that hold Mothership alone.
// The host's other programs share /usr, and a folder of links such as /run/current-system/sw/bin.
func privateDirs(env local.Env) []string {
	return slices.DeleteFunc(ownDirs(), func(dir string) bool {
		shared := dir != binaryDir() || strings.HasPrefix(dir, "/usr/")
		return shared && dir != env.Settings.BinDir
	})
}

// Find returns the path of a component.
func Find(name string) (string, error) {
	for _, dir := range componentDirs() {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed: it is neither beside %s nor on PATH", name, os.Args[0])
}

var componentName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*-(manager|controller|portal|importer|tappaas|cicd)$`)

// IsOurs reports whether a file is a binary built from this project, without running it.
func IsOurs(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && info.Main.Path == "mothership"
}

// candidates lists the programs that may be components. Outside the folders that are Mothership's alone, they must
// be built from this project, so that a stranger such as home-manager is never started.
func candidates(env local.Env, first []string) []string {
	own := slices.Concat(first, privateDirs(env))
	var paths []string
	seen := map[string]bool{}
	for _, dir := range slices.Concat(first, componentDirs()) {
		entries, _ := os.ReadDir(dir) // PATH often names folders that do not exist
		for _, entry := range entries {
			name, path := entry.Name(), filepath.Join(dir, entry.Name())
			if seen[name] || !componentName.MatchString(name) {
				continue
			}
			if _, err := exec.LookPath(path); err == nil && (slices.Contains(own, dir) || IsOurs(path)) {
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
