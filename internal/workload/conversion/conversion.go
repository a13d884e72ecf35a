// Package conversion is the contract with compose-importer, which makes a topology of a release that has none.
//
// The importer only reads. generation.Store asks it, and keeps the answer with the module's generation.
package conversion

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mothership/internal/files"
	"mothership/internal/files/finding"
)

// Importer is the component that converts. Verb is its command that reads a Request and writes an Answer.
const (
	Importer = "compose-importer"
	Verb     = "convert"
)

// Protocol changes when a Request or an Answer gets another meaning.
const Protocol = 1

// A Kind is a form of release that can be converted.
type Kind string

// Compose is a Compose project.
const Compose Kind = "compose"

// App is an app of a store.
const App Kind = "app"

// A Request names a release, and all else that its topology depends on. The importer's own environment does not count.
type Request struct {
	Protocol int  `json:"protocol"`
	Kind     Kind `json:"kind"`
	// File is the release's main file. Copy is the folder that stands for "/" if File lies in a generation's copy.
	File string `json:"file"`
	Copy string `json:"copy,omitempty"`
	// Name is the module's name on this site. Without one, the answer has the name that the release gives itself.
	Name string `json:"name,omitempty"`
	// Variables are those of the module's config. Secrets names the variables whose values lie in the module's secrets.
	Variables map[string]string `json:"variables,omitempty"`
	Secrets   []string          `json:"secrets,omitempty"`
	// Allow lists what the owner has let the module have of the host.
	Allow []string `json:"allow,omitempty"`
	// Kept is the folder with the copies of the files that earlier answers listed under Keep.
	Kept string `json:"kept,omitempty"`
}

// KeptCopy is the path of the copy of a file that the release reads.
func (r Request) KeptCopy(path string) string {
	relative, _ := filepath.Rel(filepath.Dir(r.File), path) // both are whole paths
	return filepath.Join(r.Kept, url.PathEscape(relative))
}

// An Answer is a topology. It is of use only if Findings hold no error.
type Answer struct {
	Name string `json:"name"`
	// Topology is YAML without the key "variables". It has ${var.NAME} in place of each secret.
	Topology string `json:"topology"`
	// Secrets are the values that the release's files give those variables. Files lie beside the topology, by relative path.
	Secrets map[string]string `json:"secrets,omitempty"`
	Files   map[string][]byte `json:"files,omitempty"`
	Needs   Needs             `json:"needs"`
	// Findings are the refusals, and warnings about what the owner must act on.
	Findings finding.List `json:"findings,omitempty"`
	// Inputs are the files that were read or looked for. While they stay the same, so does the answer.
	Inputs []string `json:"inputs"`
	// Keep lists the inputs that may hold settings of this site. A copy stands in for one that git does not track, if it is lost.
	Keep []string `json:"keep,omitempty"`
}

// Needs are what a converted topology expects of the host, and cannot say itself.
type Needs struct {
	// Project is the name by which Compose has labelled the objects that may be taken over.
	Project string `json:"project,omitempty"`
	// Folders are made when a release first mounts them.
	Folders []string `json:"folders,omitempty"`
	// Images maps each image that is never pulled to the arguments with which podman makes it, if they are known.
	Images map[string][]string `json:"images,omitempty"`
	// Volumes must exist: they are external.
	Volumes []string `json:"volumes,omitempty"`
	// Copied are the volumes whose data can be copied from Docker by their names. Nameless are those that have no name there.
	Copied   []string `json:"copied,omitempty"`
	Nameless []string `json:"nameless,omitempty"`
	// MayEnd maps the containers that Compose would not restart to their services.
	MayEnd map[string]string `json:"mayEnd,omitempty"`
	// OneOffs are those of them that serve nothing, and so may be meant to end.
	OneOffs []string `json:"oneOffs,omitempty"`
}

// CommandLine writes words for a shell.
func CommandLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash) // fails only for a NUL, which no file or variable holds
	}
	return strings.Join(quoted, " ")
}

// CopyFromDocker is the shell command that copies a volume into a rootful Podman.
func CopyFromDocker(volume string) string {
	return fmt.Sprintf("from=$(docker volume inspect -f '{{.Mountpoint}}' %s) && podman volume create %[1]s && "+
		"cp -a \"$from/.\" \"$(podman volume inspect -f '{{.Mountpoint}}' %[1]s)\"", volume)
}

// NeedsFile holds the Needs, beside a converted topology.
const NeedsFile = "needs.json"

// ReadNeeds reads the needs in the folder of a converted topology. For "" there are none.
func ReadNeeds(dir string) (needs Needs, err error) {
	if dir != "" {
		_, err = files.ReadJSON(filepath.Join(dir, NeedsFile), &needs)
	}
	return needs, err
}

// PodmanSocket is mounted in place of Docker's socket. For a module, podman-controller puts its own socket there.
const PodmanSocket = "/run/podman/podman.sock"

// AllowSocket is the word by which the owner gives a module the runtime's socket.
const AllowSocket = "socket"
