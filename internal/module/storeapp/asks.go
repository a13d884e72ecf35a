package storeapp

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/appstore"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/settings"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// An Ask is something of the host that an app gets only with its owner's consent.
type Ask struct {
	// Word is what --allow takes.
	Word string `json:"allow"`
	// What says what the app can then do.
	What string `json:"what"`
}

const readOnlySuffix = ":ro"

// A survey finds what one module's containers ask for. It goes by the compiled graph, which is what Podman will be given.
type survey struct {
	root site.Root
	m    module.Module
	// ours lists the folders that no app may have, even with consent.
	ours    []string
	asks    map[string]string
	refused error
}

// Asks lists what a graph asks of the host, sorted. The error names what no app from a store may have.
func Asks(root site.Root, s site.Site, m module.Module, g engine.Graph) ([]Ask, error) {
	specs, err := topology.SpecsOf[*topology.Container](g, topology.KindContainer)
	if err != nil {
		return nil, err
	}
	v := survey{root: root, m: m, asks: map[string]string{}}
	v.ours = []string{resolve(root.Dir), resolve(root.State()), resolve(settings.Path()), resolve(dataRoot(root))}
	for _, r := range s.Repositories {
		v.ours = append(v.ours, resolve(r.Path))
	}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		v.rights(specs[name])
		if m.FromStore() {
			v.secrets(name, specs[name])
		}
		for _, bind := range specs[name].Binds {
			v.bind(name, bind)
		}
	}
	if m.FromStore() {
		v.ports(specs)
	}
	asks := []Ask{}
	for _, word := range slices.Sorted(maps.Keys(v.asks)) {
		asks = append(asks, Ask{word, v.asks[word]})
	}
	return asks, v.refused
}

func (v *survey) refuse(container, format string, args ...any) {
	v.refused = errors.Join(v.refused, fmt.Errorf("container %s: %s", container, fmt.Sprintf(format, args...)))
}

// ask notes a word. Its text comes from the store, and the owner must be able to read and type all of it.
func (v *survey) ask(word, what string) {
	if strings.Contains(word, ",") || word != appstore.Printable(word) {
		v.refused = errors.Join(v.refused, fmt.Errorf("it asks for %q, whose name has a comma or an invisible character", word))
		return
	}
	v.asks[word] = what
}

func (v *survey) rights(spec *topology.Container) {
	if spec.Privileged {
		v.ask(privileged, "do all that root can on this machine")
	}
	if spec.NetworkMode == topology.HostNetwork {
		v.ask(hostNetwork, "use this machine's network, and reach what listens only on it")
	}
	if spec.Seccomp != "" || spec.AppArmor != "" || len(spec.SELinux) > 0 || spec.Unmasked {
		v.ask(unconfined, "run without some of the kernel's protections")
	}
	for _, name := range spec.CapAdd {
		v.ask(capability+name, "use the kernel's capability "+name)
	}
	for _, mapping := range spec.Devices {
		source, _, _ := strings.Cut(mapping, ":")
		v.ask(device+source, "use the device "+source)
	}
}

// secrets guards the conversion, which must never give an app a file but for its own secrets.
func (v *survey) secrets(container string, spec *topology.Container) {
	for use := range secret.Uses(spec) {
		if owner, _, isGiven := topology.GivenSecret(use.File); use.File != "" && (!isGiven || owner != v.m.Name) {
			v.refuse(container, "%s would be read from %q, which is not the app's", use.Key, use.File)
		}
	}
}

func (v *survey) bind(container string, bind topology.Bind) {
	if isOwnData(v.m, bind.Source) {
		return
	}
	if slices.Contains([]string{"docker.sock", "podman.sock"}, filepath.Base(bind.Source)) {
		v.askForSocket()
		return
	}
	// The consent is for where the path leads, since an app may have left a link in a folder that it shares.
	path := resolve(bind.Source)
	if err := checkVisible(v.m, bind.Source); err != nil {
		v.refuse(container, "%s", err)
	}
	if v.m.FromStore() && slices.ContainsFunc(v.ours, func(ours string) bool { return topology.Within(path, ours) }) {
		v.refuse(container, "it mounts %q, which belongs to Mothership or to another app", path)
		return
	}
	if holdsSocket(path) {
		v.askForSocket()
	}
	ask := askForPath(path, bind)
	if path == "/" || slices.ContainsFunc(v.ours, func(ours string) bool { return topology.Within(ours, path) }) {
		ask.What += ", WITH THE SITE'S CONFIG, SECRETS OR DATA IN IT"
	}
	v.ask(ask.Word, ask.What)
}

func askForPath(path string, bind topology.Bind) Ask {
	if bind.ReadOnly() {
		return Ask{hostPath + path + readOnlySuffix, "read " + path}
	}
	return Ask{hostPath + path, "read and change " + path}
}

func (v *survey) askForSocket() {
	v.ask(conversion.AllowSocket, "control Podman, and so do all that root can on this machine")
}

// holdsSocket reports whether a rootful or a rootless Podman has its socket in a folder. A socket works in a read-only mount too.
func holdsSocket(folder string) bool {
	rootless := fmt.Sprintf("/run/user/%d/podman/podman.sock", os.Getuid())
	return folder == "/" || topology.Within(conversion.PodmanSocket, folder) || topology.Within(rootless, folder)
}

func isOwnData(m module.Module, path string) bool {
	return filepath.Dir(path) == DataDir(m)
}
