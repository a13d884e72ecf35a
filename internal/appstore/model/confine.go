// Package model makes the Compose file of an app from a store into a project that has only objects of its own.
//
// Confine runs before compose-go, which would read the files that a Compose file names. Rewrite runs on what compose-go
// has loaded, where the variables are filled in. Only compose-importer links this package.
package model

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"mothership/internal/appstore"
	"mothership/internal/files/finding"
)

// An App is one app on its way from a store's files to a project.
type App struct {
	appstore.App
	// Dir is its folder, and Values all that its Compose file can refer to.
	Dir    string
	Values map[string]string
	// Notes say what the app does without here.
	Notes []string
	// Inputs are the further files that its Compose file names.
	Inputs []string

	found finding.List
	// declared has the port that x-runtipi gives a service, and main names the service that it calls the main one.
	declared map[string]any
	main     string
}

type object = map[string]any

// sharedNetwork is the network that all apps share under Runtipi. Here each has its own in its place.
const sharedNetwork = "tipi_main_network"

// The keys of a service. Any other is refused, so a key that Compose gains later is too.
var (
	keptKeys = strings.Fields(`annotations cap_add cap_drop command configs container_name cpus depends_on deploy devices dns entrypoint env_file
		environment expose extra_hosts gpus group_add healthcheck hostname image init labels links mem_limit mem_reservation network_mode networks
		pids_limit ports privileged profiles read_only restart secrets security_opt shm_size stdin_open stop_grace_period stop_signal sysctls tmpfs
		tty ulimits user volumes working_dir`)
	// ignoredKeys are for the site to decide.
	ignoredKeys = strings.Fields("logging platform pull_policy")
	whyRefused  = map[string]string{
		"build":          "an app from a store is not built here, since that would run the store's scripts",
		"extends":        "an app from a store may not read other files",
		"include":        "an app from a store may not read other files",
		"label_file":     "an app from a store may not read other files",
		"file":           "an app from a store may not read files of this machine",
		"environment":    "an app from a store may not read our environment",
		"volumes_from":   "an app from a store may not use another container's data",
		"external_links": "an app from a store may not name another module's containers",
		"external":       "an app from a store may not use another module's objects",
		"name":           "an app from a store may not choose this name, which could be another module's",
	}
)

func (a *App) errorf(key, format string, args ...any) {
	a.found.Errorf(filepath.Join(a.Dir, appstore.ComposeFile), appstore.Printable(key), "%s", appstore.Printable(fmt.Sprintf(format, args...)))
}

func (a *App) notef(format string, args ...any) {
	a.Notes = append(a.Notes, appstore.Printable(fmt.Sprintf(format, args...)))
}

// Confine returns a Compose file that names no file, variable or object but the app's own. text must be within the limits of size.
func (a *App) Confine(text []byte) ([]byte, error) {
	var document any
	if err := yaml.Unmarshal(text, &document); err != nil {
		a.errorf("", "%s", err)
	}
	if hasNUL(document) { // a topology marks the secrets in a text with it
		a.errorf("", "it holds a NUL character")
	}
	top := a.object("", document)
	delete(top, "version")
	delete(top, "name")
	a.keep("", top, "services", "networks", "volumes", "secrets", "configs")
	a.confineNetworks(top)
	a.keepInEach(top, "volumes")
	a.keepInEach(top, "secrets", "content")
	a.keepInEach(top, "configs", "content")
	a.declared = map[string]any{}
	services := a.object("services", top["services"])
	for _, name := range slices.Sorted(maps.Keys(services)) {
		a.confineService(name, a.object("services."+name, services[name]))
	}
	if len(services) == 0 {
		a.errorf("services", "it has none")
	}
	if err := a.found.Err(); err != nil {
		return nil, err
	}
	return yaml.Marshal(top)
}

func hasNUL(value any) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(value, "\x00")
	case []any:
		return slices.ContainsFunc(value, hasNUL)
	case object:
		return hasNUL(strings.Join(slices.Collect(maps.Keys(value)), "")) || hasNUL(slices.Collect(maps.Values(value)))
	case map[any]any:
		return hasNUL(slices.Collect(maps.Keys(value))) || hasNUL(slices.Collect(maps.Values(value)))
	}
	return false
}

// object returns a value that must be a map, or empty.
func (a *App) object(at string, value any) object {
	fields, ok := value.(object)
	if !ok && value != nil {
		a.errorf(at, "must be a map whose keys are texts")
	}
	return fields
}

// keep refuses each key but the given ones, and removes those that are meant for other tools.
func (a *App) keep(at string, fields object, keys ...string) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		place := strings.TrimPrefix(at+"."+key, ".")
		switch {
		case strings.HasPrefix(key, "x-"):
			delete(fields, key)
		case slices.Contains(keys, key):
		case whyRefused[key] != "":
			a.errorf(place, "%s", whyRefused[key])
		default:
			a.errorf(place, "an app from a store may not have this key%s", finding.Suggest(key, keys))
		}
	}
}

// keepInEach is keep for each entry of a section. Labels and the usual driver go.
func (a *App) keepInEach(top object, section string, keys ...string) {
	entries := a.object(section, top[section])
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		fields := a.object(section+"."+name, entries[name])
		delete(fields, "labels")
		if fields["driver"] == "local" || fields["driver"] == "bridge" {
			delete(fields, "driver")
		}
		a.keep(section+"."+name, fields, keys...)
	}
}

func (a *App) confineNetworks(top object) {
	delete(a.object("networks", top["networks"]), sharedNetwork)
	a.keepInEach(top, "networks", "internal", "attachable")
}

func (a *App) confineService(name string, service object) {
	at := "services." + name
	if own := a.object(at+".x-runtipi", service["x-runtipi"]); own != nil {
		a.declared[name] = own["internal_port"]
		if strings.EqualFold(fmt.Sprint(own["is_main"]), "true") {
			a.main = name
		}
	}
	mendSlips(service)
	for _, key := range ignoredKeys {
		delete(service, key)
	}
	if service["pid"] == "host" {
		delete(service, "pid")
		a.notef("%s sees only its own processes, and not those of this machine", name)
	}
	a.keep(at, service, keptKeys...)
	if service["networks"] != nil {
		service["networks"] = a.ownNetworks(at+".networks", service["networks"])
	}
	if service["env_file"] != nil {
		service["env_file"] = a.shippedFiles(at+".env_file", service["env_file"])
	}
	if mounts, ok := service["volumes"].([]any); ok {
		service["volumes"] = slices.DeleteFunc(mounts, a.lacksFolder)
	}
}

// mendSlips reads two slips that have only one meaning: a key with a dash for an underscore, and "- NAME: VALUE" in environment.
// Stores have them, since Runtipi often runs another file than this one.
func mendSlips(service object) {
	for _, key := range keptKeys {
		slip := strings.ReplaceAll(key, "_", "-")
		if slip != key && service[slip] != nil && service[key] == nil {
			service[key] = service[slip]
			delete(service, slip)
		}
	}
	variables, _ := service["environment"].([]any)
	for i, item := range variables {
		pair, _ := item.(object)
		for name, value := range pair {
			if text, isText := value.(string); isText && len(pair) == 1 {
				variables[i] = name + "=" + text
			}
		}
	}
}

// ownNetworks puts the app's default network in place of the shared one.
func (a *App) ownNetworks(at string, value any) object {
	joined := object{}
	if names, isList := value.([]any); isList {
		for _, name := range names {
			joined[fmt.Sprint(name)] = nil
		}
	} else {
		joined = a.object(at, value)
	}
	for name, settings := range joined {
		fields := a.object(at+"."+name, settings)
		delete(fields, "gw_priority")
		a.keep(at+"."+name, fields, "aliases")
	}
	if settings, found := joined[sharedNetwork]; found {
		joined["default"] = settings
		delete(joined, sharedNetwork)
	}
	return joined
}

// shippedFiles takes only files that the app ships, also where it names their copy in its data.
func (a *App) shippedFiles(at string, value any) (paths []any) {
	names, isList := value.([]any)
	if !isList {
		names = []any{value}
	}
	for _, item := range names {
		name, _ := item.(string)
		path, err := appstore.Path(a.Dir, strings.TrimPrefix(name, "${"+appstore.DataVariable+"}/"))
		if err != nil {
			a.errorf(at, "an app from a store may read only a file that it ships: %s", err)
		}
		a.Inputs = append(a.Inputs, path)
		paths = append(paths, strings.ReplaceAll(path, "$", "$$"))
	}
	return paths
}

// neighbourDefault matches a mount whose variable defaults to the data of another app.
var neighbourDefault = regexp.MustCompile(`^\$\{(\w+):?-\$\{APP_DATA_DIR\}/\.\./`)

// lacksFolder reports whether a mount is left out, since the owner has not said which folder takes the place of that app's.
func (a *App) lacksFolder(mount any) bool {
	text, _ := mount.(string)
	match := neighbourDefault.FindStringSubmatch(text)
	if match == nil || a.Values[match[1]] != "" {
		return false
	}
	a.notef("it does not get another app's data: give it a folder with --var %s=PATH", match[1])
	return true
}
