package topology

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/site"
)

// A Runtime is what runs topologies. Each keeps its own records, so a topology that has moved has a record on both.
type Runtime string

// The runtimes.
const (
	Podman     Runtime = "podman"
	Kubernetes Runtime = "kubernetes"
)

// Runtimes lists them all.
var Runtimes = []Runtime{Podman, Kubernetes}

// ParseRuntime reads a runtime's name as a person writes it.
func ParseRuntime(text string) (Runtime, error) {
	if r := Runtime(strings.ToLower(text)); slices.Contains(Runtimes, r) {
		return r, nil
	}
	return "", fmt.Errorf("%q is neither podman nor kubernetes", text)
}

// Controller names the component that works on the runtime.
func (r Runtime) Controller() string { return string(r) + "-controller" }

// Service names the service that its controller provides.
func (r Runtime) Service() string { return string(r) + ":topology" }

// Title is its name in a sentence.
func (r Runtime) Title() string { return strings.ToUpper(string(r[:1])) + string(r[1:]) }

// State is a path among the runtime's records. Podman's lie at the top of .state, where version 1 has them.
func (r Runtime) State(root site.Root, parts ...string) string {
	if r == Podman {
		return root.State(parts...)
	}
	return root.State(append([]string{string(r)}, parts...)...)
}

// RecordDir is the folder of the runtime's records.
func (r Runtime) RecordDir(root site.Root) string { return r.State(root, "topologies") }

// RecordFile is where the runtime's controller keeps what it knows of an applied topology.
func (r Runtime) RecordFile(root site.Root, name string) string {
	return filepath.Join(r.RecordDir(root), name+".json")
}

// Applied lists the topologies that have a record on the runtime.
func (r Runtime) Applied(root site.Root) ([]string, error) { return NamesIn(r.RecordDir(root)) }

// NamesIn lists the topologies that have a file in a folder.
func NamesIn(folder string) (names []string, err error) {
	paths, err := files.Matching(folder, "*.json")
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".json"))
	}
	return names, err
}

// AtHome keeps those of some topologies whose home is the runtime.
func (r Runtime) AtHome(root site.Root, names []string) []string {
	if r == Podman && !HasUsedCluster(root) {
		return names
	}
	return slices.DeleteFunc(names, func(name string) bool { return Home(root, name) != r })
}

// IsInUse reports whether the runtime is the home of a topology that is applied, or its records cannot be listed.
func (r Runtime) IsInUse(root site.Root) bool {
	names, err := r.Applied(root)
	return err != nil || len(r.AtHome(root, names)) > 0
}

// HasUsedCluster reports whether a topology has ever been applied to Kubernetes.
func HasUsedCluster(root site.Root) bool { return files.Exists(Kubernetes.State(root)) }

func homeFile(root site.Root, name string) string { return Kubernetes.State(root, "homes", name) }

// Home is the runtime that has a topology's live data. A copy on the other runtime is one that a move has left, and never runs.
func Home(root site.Root, name string) Runtime {
	if name != "" && files.Exists(homeFile(root, name)) {
		return Kubernetes
	}
	return Podman
}

// MakeHome makes the runtime a topology's home, in one step.
func (r Runtime) MakeHome(root site.Root, name string) error {
	if r == Podman {
		return files.Remove(homeFile(root, name))
	}
	return files.WriteJSON(homeFile(root, name), r, files.Private)
}

// RecordFile is the record of a topology at its home.
func RecordFile(root site.Root, name string) string { return Home(root, name).RecordFile(root, name) }

// Applied lists the topologies that have a record at their home.
func Applied(root site.Root) ([]string, error) { return OnAllRuntimes(root, Runtime.RecordDir) }

// OnAllRuntimes lists the topologies that have a file in a folder of their home.
func OnAllRuntimes(root site.Root, folder func(Runtime, site.Root) string) (all []string, err error) {
	for _, r := range Runtimes {
		names, problem := NamesIn(folder(r, root))
		all, err = append(all, r.AtHome(root, names)...), errors.Join(err, problem)
	}
	slices.Sort(all)
	return all, err
}

// LockName names the lock that keeps applies and healing of one topology apart.
func LockName(name string) string { return "topology-" + name }
