package backup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/module/generation"
	"mothership/internal/site"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// The paths within the snapshot of a module or a topology. docs/backups-by-hand.md relies on them.
const (
	// DataPath has a folder for each place, by history.Place.Folder.
	DataPath = "/data"
	// KitPath has KitFile, and under KitTrees the files of the release.
	KitPath  = "/kit"
	KitFile  = "backup.json"
	KitTrees = "files"
	// ImageFile is the one file in the snapshot of an image.
	ImageFile = "/image.tar"
)

// KitVersion is the version of the Kit's format.
const KitVersion = 1

// A Kit is all that a module or a topology needs to run on its backed-up data. It holds secrets.
type Kit struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	// Root is the config root that it was made in.
	Root     string `json:"root"`
	Topology string `json:"topology"`
	// Runtime is where the topology ran. "" is Podman.
	Runtime topology.Runtime `json:"runtime,omitempty"`
	// Module is "" for a topology from a file. Release is then nil.
	Module  string                 `json:"module,omitempty"`
	Release *generation.Generation `json:"release,omitempty"`
	// Generation has the graph, with its images by id and its secrets as digests.
	Generation history.Generation `json:"generation"`
	Stopped    *site.Stop         `json:"stopped,omitempty"`
	// Secrets has the value of each digest.
	Secrets map[string][]byte `json:"secrets,omitempty"`
	// Images and Passwords are as in the topology's journal.
	Images    map[string]*history.Image `json:"images,omitempty"`
	Passwords map[string]bool           `json:"passwords,omitempty"`
	// Places are in the backup. LeftOut are those that the containers mount, and the backup lacks.
	Places  []Place         `json:"places"`
	LeftOut []history.Place `json:"leftOut,omitempty"`
}

// A Place is a volume, or a file or folder of the host, in a backup.
type Place struct {
	history.Place
	// Files counts all but folders. It is exact unless the place was read Live, while the app could write.
	Files  int64 `json:"files"`
	Bytes  int64 `json:"bytes"`
	Live   bool  `json:"live,omitempty"`
	IsFile bool  `json:"isFile,omitempty"`
}

// Bytes is the room that some places take.
func Bytes(places []Place) (sum int64) {
	for _, place := range places {
		sum += place.Bytes
	}
	return sum
}

// ReadKit reads the Kit in a folder that KitPath was restored to.
func ReadKit(dir string) (kit Kit, err error) {
	found, err := files.ReadJSON(filepath.Join(dir, KitFile), &kit)
	switch {
	case err != nil:
	case !found:
		err = fmt.Errorf("the backup lacks its %s", KitFile)
	case kit.Version > KitVersion:
		err = fmt.Errorf("the backup of %s was made by a later release of Mothership: install that one", kit.Topology)
	}
	return kit, err
}

// OwnImages lists the images that no registry has, and that are backed up.
func (k Kit) OwnImages() (ids []string) {
	for id, image := range k.Images {
		if image.Digest == "" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Subject is the name under which the backup is listed.
func (k Kit) Subject() string { return cmp.Or(k.Module, k.Topology) }

// EntryOf describes the backup of a kit, which has no id yet.
func EntryOf(k Kit, machine string) Entry {
	e := Entry{At: k.At, Subject: k.Subject(), Generation: k.Generation.Number, Machine: machine, Images: k.OwnImages()}
	if k.Release != nil {
		e.Version = k.Release.Version
	}
	return e
}

// On is the runtime that the kit is for.
func (k Kit) On() topology.Runtime { return cmp.Or(k.Runtime, topology.Podman) }

// Port makes the kit one for a runtime. An image keeps its version there if it came from a registry, and else only its name.
func (k *Kit) Port(to topology.Runtime) (err error) {
	if k.On() == to {
		return nil
	}
	k.Generation.Graph, err = topology.EditContainers(k.Generation.Graph, func(_ string, spec *topology.Container) {
		if to == topology.Podman {
			spec.Image, spec.ImageID = cmp.Or(spec.ImageID, spec.Image), ""
		} else {
			spec.ImageID = cmp.Or(k.Images[spec.ImageID], new(history.Image)).Digest
		}
	})
	for _, container := range slices.Sorted(maps.Keys(k.Generation.Carried)) {
		for at, volume := range k.Generation.Carried[container] {
			err = errors.Join(err, fmt.Errorf("%s keeps data in %s, which only its image declares: "+
				"declare the volume %s in its topology, mount it there, and update the module", container, at, volume))
		}
	}
	k.Runtime, k.Images = to, nil
	return err
}

// Relocate makes the graph mount what lay in one folder from another.
func (k *Kit) Relocate(from, to string) (err error) {
	k.Generation.Graph, err = topology.EditContainers(k.Generation.Graph, func(_ string, spec *topology.Container) {
		for target, bind := range spec.Binds {
			if topology.Within(bind.Source, from) && bind.ReadOnly() {
				bind.Source = to + strings.TrimPrefix(bind.Source, from)
				spec.Binds[target] = bind
			}
		}
	})
	return err
}
