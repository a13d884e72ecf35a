package appstore

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/files"
)

// The variables of an app that the site sets. They lie in the module's config, so they go with its generations.
const (
	// DataVariable is the folder of the app's own data, and SharedVariable the folder in which apps share their media.
	DataVariable   = "APP_DATA_DIR"
	SharedVariable = "ROOT_FOLDER_HOST"
	// HostVariable is the name under which the app is reached, and DomainVariable that name with its port.
	HostVariable   = "APP_HOST"
	DomainVariable = "APP_DOMAIN"
	// ProtocolVariable is "https" if the app has a route, and "http" if its port is published.
	ProtocolVariable = "APP_PROTOCOL"
	PortVariable     = "APP_PORT"
	ZoneVariable     = "TZ"
)

// IsAddress reports whether a variable follows the module's route, so that nobody can set it.
func IsAddress(variable string) bool {
	return slices.Contains([]string{HostVariable, DomainVariable, ProtocolVariable}, variable)
}

// isSites reports whether a variable is one that a store's form may not define.
func isSites(variable string) bool {
	return IsAddress(variable) || variable == DataVariable || variable == SharedVariable
}

// Values returns all that the app's files can refer to: what Runtipi would give it, its defaults, and the module's variables.
// Our own environment is never among them.
func (a App) Values(instance string, variables map[string]string) map[string]string {
	host := variables[HostVariable]
	_, parent, _ := strings.Cut(host, ".")
	values := map[string]string{
		"APP_ID": instance, "APP_NAME": a.ID, PortVariable: fmt.Sprint(a.Port), "APP_EXPOSED": fmt.Sprint(IsRouted(variables)),
		"APP_LOCAL_DOMAIN": variables[DomainVariable], "LOCAL_DOMAIN": parent, "INTERNAL_IP": host, "DNS_IP": "", "TIPI_UID": "1000", "TIPI_GID": "1000",
	}
	for _, field := range a.Fields {
		if field.Default != "" {
			values[field.Variable] = field.Default
		}
	}
	maps.Copy(values, variables)
	return values
}

// IsRouted reports whether a module's variables ask for a route, in place of a published port.
func IsRouted(variables map[string]string) bool { return variables[ProtocolVariable] == "https" }

// Each path that an app mounts from its data is a folder of its own, and all lie side by side. If one lay inside another,
// a container could put a link in its place, and so have any path of the host mounted at the next start.
const (
	folderSeparator = "+"
	wholeFolder     = "all"
)

// FolderName names the folder for a path in the app's data, such as "data/db". The path "." is the whole of the data.
func FolderName(path string) (string, error) {
	if path == "." {
		return wholeFolder, nil
	}
	if path == wholeFolder || strings.Contains(path, folderSeparator) {
		return "", fmt.Errorf("%q cannot be a path in the app's data: choose another name", path)
	}
	return strings.ReplaceAll(path, "/", folderSeparator), nil
}

// DataPath is the reverse of FolderName.
func DataPath(folder string) string {
	if folder == wholeFolder {
		return "."
	}
	return strings.ReplaceAll(folder, folderSeparator, "/")
}

// Below returns the path from one path in an app's data down to another. ok is false unless inner lies strictly below outer.
func Below(outer, inner string) (path string, ok bool) {
	if outer == "." {
		return inner, inner != "."
	}
	return strings.CutPrefix(inner, outer+"/")
}

// Variables lists what the owner of the app in dir may set: its fields, the site's variables, and what its Compose file refers to.
func (a App) Variables(dir string) []string {
	names := []string{DataVariable, SharedVariable, PortVariable, ZoneVariable}
	for _, field := range a.Fields {
		names = append(names, field.Variable)
	}
	if path, err := Path(dir, ComposeFile); err == nil {
		text, _ := files.ReadText(path) // the conversion reports a file that cannot be read
		for _, match := range regexp.MustCompile(`\$\{?([A-Za-z_]\w*)`).FindAllSubmatch(text, -1) {
			names = append(names, string(match[1]))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), IsAddress)
}
