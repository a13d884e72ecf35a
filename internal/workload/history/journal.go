// Package history is what a runtime's controller remembers of a topology beyond what runs now: its generations, the copies of its
// data, and the change that is under way. Anyone may read it. Only the holder of the topology's lock writes it.
//
// It lies beside the topology's record, which keeps the format that the last release reads and writes.
package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

const version = 1

// A Journal is the file of one topology. It outlives the topology, as the volumes do.
type Journal struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Module is the module that the topology belongs to, or "". Its generations then have the module's numbers.
	Module string `json:"module,omitempty"`
	// Runtime is the address of the Podman that the topology was applied to.
	Runtime string `json:"runtime,omitempty"`
	// Serial counts the applies that made containers. Each container bears it, which shows a journal that is out of date.
	Serial int `json:"serial"`

	Current     int          `json:"current"`
	Generations []Generation `json:"generations"` // oldest first
	Copies      []Copy       `json:"copies"`      // oldest first
	Attempt     *Attempt     `json:"attempt,omitempty"`
	// Lease is there while a backup keeps containers from running.
	Lease *Lease `json:"lease,omitempty"`
	// Doomed lists the copies that are to be deleted: those that are no longer kept, and one that is not whole yet.
	// Only these are ever deleted, so an older journal that is put back destroys no newer copy.
	Doomed []string `json:"doomed,omitempty"`
	// Store is the folder of the copies on Podman's host, and StoreBytes the room that they take.
	Store      string `json:"store,omitempty"`
	StoreBytes int64  `json:"storeBytes,omitempty"`
	// Images are those that were pulled for the topology, or that a generation protects, by id.
	Images map[string]*Image `json:"images,omitempty"`
	// Output has the last lines of the containers that failed in the latest apply that failed, by name.
	Output map[string][]string `json:"output,omitempty"`
	// Passwords has each database whose password has ever been changed, by its volume or else its name.
	// It is false while PostgreSQL may have another password than the container.
	Passwords map[string]bool `json:"passwords,omitempty"`
	// Removed is the record as it was when the topology was removed. It tells the next apply which volumes held data.
	Removed json.RawMessage `json:"removed,omitempty"`

	// On is the runtime whose journal this is.
	On   topology.Runtime `json:"-"`
	file files.StateFile
}

// A Generation is a graph that was reached, with its images by id and its secrets as digests.
type Generation struct {
	Number int          `json:"number"`
	At     time.Time    `json:"at"`
	Graph  engine.Graph `json:"graph"`
	// Carried maps each container to the volumes that its image's own data paths had.
	Carried map[string]map[string]string `json:"carried,omitempty"`
}

// An Image is one that the topology has brought in or protects.
type Image struct {
	// Pulled is the name under which we pulled it, or "" if it was there before.
	Pulled string `json:"pulled,omitempty"`
	// Digest is its name in a registry, by which the very same image can be pulled again.
	Digest string `json:"digest,omitempty"`
	Bytes  int64  `json:"bytes"`
	// Tagged says that it has a tag of ours, which keeps 'podman image prune' away.
	Tagged bool `json:"tagged,omitempty"`
}

// Folder holds the journals of a runtime.
func Folder(on topology.Runtime, root site.Root) string {
	return on.State(root, "generations", "topologies")
}

// File is the path of a topology's journal on a runtime.
func File(root site.Root, on topology.Runtime, name string) string {
	return filepath.Join(Folder(on, root), name+".json")
}

// Read returns a topology's journal at its home, which is empty if it has none.
func Read(root site.Root, name string) (*Journal, error) {
	return ReadOn(root, topology.Home(root, name), name)
}

// ReadOn is Read for one runtime.
func ReadOn(root site.Root, on topology.Runtime, name string) (*Journal, error) {
	if err := site.CheckName("topology", name); err != nil {
		return nil, err
	}
	j := &Journal{Version: version, Name: name, Images: map[string]*Image{}, On: on, file: files.StateFile{Path: File(root, on, name)}}
	if err := j.file.Load(j); err != nil {
		return nil, err
	}
	if j.Version > version {
		return nil, fmt.Errorf("%s was written by a later release", j.file.Path)
	}
	return j, nil
}

// Names lists the topologies that have a journal at their home.
func Names(root site.Root) ([]string, error) { return topology.OnAllRuntimes(root, Folder) }

// All reads every topology's journal at its home. With an error it still returns those that it could read.
func All(root site.Root) ([]*Journal, error) {
	names, err := Names(root)
	journals, problem := readEach(names, func(name string) (*Journal, error) { return Read(root, name) })
	return journals, errors.Join(err, problem)
}

// AllOn is All for the journals of one runtime, with those that a move has left there.
func AllOn(root site.Root, on topology.Runtime) ([]*Journal, error) {
	names, err := topology.NamesIn(Folder(on, root))
	journals, problem := readEach(names, func(name string) (*Journal, error) { return ReadOn(root, on, name) })
	return journals, errors.Join(err, problem)
}

func readEach(names []string, read func(string) (*Journal, error)) (journals []*Journal, err error) {
	for _, name := range names {
		j, problem := read(name)
		if problem == nil {
			journals = append(journals, j)
		}
		err = errors.Join(err, problem)
	}
	return journals, err
}

// OfModule returns the journal of a module's topology, or nil. Most bear the module's name, which spares reading all.
func OfModule(root site.Root, module string) (*Journal, error) {
	if j, err := Read(root, module); err != nil || j.Module == module {
		return j, err
	}
	journals, _ := All(root) // another topology's fault must not stop this module
	if i := slices.IndexFunc(journals, func(j *Journal) bool { return j.Module == module }); i >= 0 {
		return journals[i], nil
	}
	return nil, nil //nolint:nilnil // having none is no error
}

// Save writes the journal if it has changed.
func (j *Journal) Save() error { return j.file.Save(j) }

// Generation returns the generation with a number, or nil.
func (j *Journal) Generation(number int) *Generation {
	if i := slices.IndexFunc(j.Generations, func(g Generation) bool { return g.Number == number }); i >= 0 {
		return &j.Generations[i]
	}
	return nil
}

// Next is the number of a new generation.
func (j *Journal) Next() int { return slices.Max(append(j.Numbers(), 0)) + 1 }

// Put makes a generation the current one. One that has its number already keeps its time.
func (j *Journal) Put(g Generation) {
	j.Current = g.Number
	if old := j.Generation(g.Number); old != nil {
		old.Graph, old.Carried = g.Graph, g.Carried
		return
	}
	j.Generations = append(j.Generations, g)
	slices.SortFunc(j.Generations, func(a, b Generation) int { return a.Number - b.Number })
}

// Disown forgets the generations, whose numbers no longer mean anything. Their data is set aside.
func (j *Journal) Disown() {
	j.Generations, j.Current = nil, 0
	for i := range j.Copies {
		j.Copies[i].Generation, j.Copies[i].Aside = 0, true
	}
}

// Retain drops the generations that are not listed, and every copy that is neither set aside nor a generation's latest.
// It reports whether there are copies to delete.
func (j *Journal) Retain(numbers []int) (copiesDropped bool) {
	j.Generations = slices.DeleteFunc(j.Generations, func(g Generation) bool { return !slices.Contains(numbers, g.Number) })
	for _, c := range slices.Clone(j.Copies) {
		if !c.Aside && (j.Generation(c.Generation) == nil || j.DataOf(c.Generation).ID != c.ID) {
			j.Drop(c.ID)
		}
	}
	return len(j.Doomed) > 0
}

// Drop gives a copy up.
func (j *Journal) Drop(id string) {
	j.Copies = slices.DeleteFunc(j.Copies, func(c Copy) bool { return c.ID == id })
	j.Doomed = append(j.Doomed, id)
}

// Add records a copy that is whole.
func (j *Journal) Add(c Copy) {
	j.Doomed = slices.DeleteFunc(j.Doomed, func(id string) bool { return id == c.ID })
	j.Copies = append(j.Copies, c)
}

// Numbers lists the generations.
func (j *Journal) Numbers() (numbers []int) {
	for _, g := range j.Generations {
		numbers = append(numbers, g.Number)
	}
	return numbers
}

// Newest picks the generations to keep: the current one, the one that was just left, and the newest others up to keep in all.
func Newest(numbers []int, current, left, keep int) []int {
	kept := []int{current}
	if left != current && slices.Contains(numbers, left) {
		kept = append(kept, left)
	}
	for _, number := range slices.Backward(slices.Sorted(slices.Values(numbers))) {
		if len(kept) < keep && !slices.Contains(kept, number) {
			kept = append(kept, number)
		}
	}
	return kept
}

// Binds lists the paths of the host that the generations mount.
func (j *Journal) Binds() (sources []string) {
	for _, g := range j.Generations {
		specs, _ := topology.SpecsOf[*topology.Container](g.Graph, topology.KindContainer) // it has been applied
		for _, spec := range specs {
			for _, bind := range spec.Binds {
				sources = append(sources, bind.Source)
			}
		}
	}
	return sources
}
