package module

import (
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
)

// ComposeNames are the names by which Compose finds a project's file, in its order.
var ComposeNames = []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}

// ComposeFileIn finds the Compose file of a folder, or returns "".
func ComposeFileIn(dir string) string {
	for _, name := range ComposeNames {
		if path := filepath.Join(dir, name); files.Exists(path) {
			return path
		}
	}
	return ""
}

// IsComposeFile reports whether the file of a release is a Compose file, and no module's JSON.
func IsComposeFile(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// FileField names the release's file within moduleSource, where the module's name does not.
const FileField = "moduleFile"

// IsComposeProject reports whether the module's release is a Compose file alone. The scripts in that folder are not meant for us.
func (m Module) IsComposeProject() bool { return IsComposeFile(m.Doc.String(FileField)) }

// composeRelease stands for the JSON that a Compose project lacks.
const composeRelease = "{\n  \"dependsOn\": [\"podman:topology\"]\n}\n"
