package component

import (
	"path/filepath"
	"slices"

	"mothership/internal/cli/door"
	"mothership/internal/files"
)

// InTree lists the components of a source tree: its programs, but for the mothership command.
func InTree(checkout string) ([]string, error) {
	names, err := ProgramsInTree(checkout)
	return slices.DeleteFunc(names, func(name string) bool { return name == door.Name }), err
}

// ProgramsInTree lists the programs of a source tree: the folders of cmd.
func ProgramsInTree(checkout string) (names []string, err error) {
	paths, err := files.Matching(filepath.Join(checkout, "cmd"), "*")
	for _, path := range paths {
		if sources, _ := files.Matching(path, "*.go"); len(sources) > 0 {
			names = append(names, filepath.Base(path))
		}
	}
	return names, err
}
