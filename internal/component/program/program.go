// Package program finds the files of Mothership's programs.
// It imports only the standard library, since the mothership command must start at once.
package program

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// BinaryDir is the folder that holds the running program itself, and not a link to it. It is "" if unknown.
func BinaryDir() string {
	self, err := os.Executable()
	if err != nil {
		return ""
	}
	return filepath.Dir(self)
}

// OwnDirs are the folders of the running program: the one it was called in, and the one that a link there leads to.
func OwnDirs() []string {
	var dirs []string
	if called, err := exec.LookPath(os.Args[0]); err == nil {
		if dir, err := filepath.Abs(filepath.Dir(called)); err == nil {
			dirs = append(dirs, dir)
		}
	}
	if dir := BinaryDir(); dir != "" {
		dirs = append(dirs, dir)
	}
	return slices.Compact(dirs)
}

func pathDirs() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// Dirs lists where components are looked for: beside the running program, then on PATH.
func Dirs() []string { return append(OwnDirs(), pathDirs()...) }

// SearchPath is the PATH on which a script finds the components. A folder that is on PATH keeps its place:
// on NixOS, the wrappers of programs such as sudo must come before the system's folder.
func SearchPath() []string {
	onPath := pathDirs()
	missing := slices.DeleteFunc(OwnDirs(), func(dir string) bool { return slices.Contains(onPath, dir) })
	return append(missing, onPath...)
}

// Find returns the path of a component.
func Find(name string) (string, error) {
	for _, dir := range Dirs() {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed: it is neither beside %s nor on PATH", name, os.Args[0])
}

// IsOurs reports whether a file is a binary built from this project, without running it.
func IsOurs(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && info.Main.Path == "mothership"
}

var componentSuffixes = []string{"-manager", "-controller", "-portal", "-executor", "-importer", "-tappaas", "-cicd"}

// IsComponentName reports whether a component may have this name.
func IsComponentName(name string) bool {
	plain := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == "" && !strings.HasPrefix(name, "-")
	return plain && slices.ContainsFunc(componentSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
