package module

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/module"
)

// releaseAt finds the release that a path names: a module's JSON, or its folder.
func releaseAt(path string) (name, file string, err error) {
	if file, err = filepath.Abs(path); err != nil {
		return "", "", err
	}
	info, err := os.Stat(file)
	if err != nil {
		return "", "", fmt.Errorf("%s does not exist: give a module's folder, or its name in a catalog", path)
	}
	if info.IsDir() {
		if file, err = releaseIn(file); err != nil {
			return "", "", err
		}
	}
	name, isJSON := strings.CutSuffix(filepath.Base(file), ".json")
	if !isJSON {
		return "", "", fmt.Errorf("%s is not a module's JSON; 'mothership container import' makes a topology of a Compose file", path)
	}
	return name, file, module.CheckName(name)
}

// releaseIn takes the file that has the folder's name, or else the folder's only JSON.
func releaseIn(dir string) (string, error) {
	if namesake := filepath.Join(dir, module.File(filepath.Base(dir))); files.Exists(namesake) {
		return namesake, nil
	}
	paths, err := files.Matching(dir, "*.json")
	paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path) == "fields.json" })
	switch {
	case err != nil:
		return "", err
	case len(paths) == 0:
		return "", fmt.Errorf("%s holds no module: it needs a %s", dir, module.File(filepath.Base(dir)))
	case len(paths) > 1:
		return "", fmt.Errorf("%s has several JSON files: give the path of the module's", dir)
	}
	return paths[0], nil
}

// isPath tells a path from a module's name, which has no slash and starts with no dot.
func isPath(argument string) bool {
	return strings.Contains(argument, "/") || strings.HasPrefix(argument, ".")
}
