// Package hostflake reads the flake that the host is rebuilt from. It runs no Nix, and changes nothing.
package hostflake

import (
	"net/url"
	"path/filepath"
	"strings"

	"mothership/internal/files"
)

// Dir is the real folder of a flake reference, or "" if the flake is not on this machine.
func Dir(reference string) string {
	location, _, _ := strings.Cut(reference, "#")
	dir, query, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(location, "path:"), "git+file://"), "?")
	if !filepath.IsAbs(dir) {
		return ""
	}
	parameters, _ := url.ParseQuery(query) // Nix reports a bad one
	dir = filepath.Join(dir, parameters.Get("dir"))
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

// LockedInputs maps each input in the lock file of a flake's folder to its commit, or to "" if it has none of its own.
// Without a lock file, the map is nil.
func LockedInputs(dir string) (map[string]string, error) {
	var lock struct {
		Root  string
		Nodes map[string]struct {
			Inputs map[string]any
			Locked struct{ Rev string }
		}
	}
	if found, err := files.ReadJSON(filepath.Join("/", dir, "flake.lock"), &lock); !found || err != nil {
		return nil, err
	}
	commits := map[string]string{}
	for name, target := range lock.Nodes[lock.Root].Inputs {
		node, _ := target.(string) // an input that follows another has a list here
		commits[name] = lock.Nodes[node].Locked.Rev
	}
	return commits, nil
}
