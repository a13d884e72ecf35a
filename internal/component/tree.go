package component

import (
	"path/filepath"

	"mothership/internal/files"
)

// InTree lists the components of a source tree: the folders of cmd.
func InTree(checkout string) (names []string, err error) {
	paths, err := files.Matching(filepath.Join(checkout, "cmd"), "*")
	for _, path := range paths {
		if sources, _ := files.Matching(path, "*.go"); len(sources) > 0 {
			names = append(names, filepath.Base(path))
		}
	}
	return names, err
}
