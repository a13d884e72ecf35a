// Package generation keeps the generations of modules: each with its config, and a copy of its release's files.
//
// The data and the containers of a generation are kept by its runtime's controller, under the same number.
package generation

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/workload/history"
)

const version = 1

// A History is the file of one module. Whoever changes it holds module.Lock.
type History struct {
	Version int `json:"version"`
	// Current is the number of the generation that runs, or 0. Saving a new one is what commits an update.
	Current     int          `json:"current"`
	Generations []Generation `json:"generations"`
	// Pending is the generation that an update is trying to reach.
	Pending *Generation `json:"pending,omitempty"`
	// Tolerated lists the tests that have never been seen to pass. It is nil until the tests have run once.
	Tolerated []string `json:"tolerated"`
	// Installed says that this history goes back to the module's installation.
	Installed bool `json:"installed,omitempty"`
	// Snapshot is the name of the providers' latest snapshot.
	Snapshot string `json:"snapshot,omitempty"`

	file files.StateFile
}

// A Generation is a release with the config that it ran with.
type Generation struct {
	Number  int       `json:"number"`
	At      time.Time `json:"at"`
	Version string    `json:"version,omitempty"`
	Files   Files     `json:"files"`
	// Config is the merged config, and Orig the release's own file.
	Config []byte `json:"config"`
	Orig   []byte `json:"orig"`
}

// Files describes the files of a release.
type Files struct {
	// Dir is the module's folder in its checkout. Root is the checkout, or the folder above a working folder.
	Dir  string `json:"dir"`
	Root string `json:"root"`
	// Repository and Commit are "" for a working folder.
	Repository string `json:"repository,omitempty"`
	Commit     string `json:"commit,omitempty"`
	// Digest covers the module's own files, and the lib/ that its scripts use. It is "" if the files are unknown.
	Digest string `json:"digest,omitempty"`
	// Tree names the copy of all files, and Mounts that of each path that a container only reads.
	Tree   string            `json:"tree,omitempty"`
	Mounts map[string]string `json:"mounts,omitempty"`
	// Converted names the folder of a topology that was converted from these files. ConvertedWith identifies the config that went into it.
	Converted     string `json:"converted,omitempty"`
	ConvertedWith string `json:"convertedWith,omitempty"`
}

// Known reports whether there is a copy.
func (f Files) Known() bool { return f.Digest != "" }

func folder(root site.Root) string { return root.State("generations", "modules") }

// File is the path of a module's history.
func File(root site.Root, name string) string { return filepath.Join(folder(root), name+".json") }

// Read returns a module's history, which is empty if it has none.
func Read(root site.Root, name string) (*History, error) {
	h := &History{Version: version, file: files.StateFile{Path: File(root, name)}}
	if err := h.file.Load(h); err != nil {
		return nil, err
	}
	if h.Version > version {
		return nil, fmt.Errorf("%s was written by a later release", h.file.Path)
	}
	return h, nil
}

// Save writes the history if it has changed.
func (h *History) Save() error { return h.file.Save(h) }

// Get returns the generation with a number, or nil.
func (h *History) Get(number int) *Generation {
	if i := slices.IndexFunc(h.Generations, func(g Generation) bool { return g.Number == number }); i >= 0 {
		return &h.Generations[i]
	}
	return nil
}

// Numbers lists the generations.
func (h *History) Numbers() (numbers []int) {
	for _, g := range h.Generations {
		numbers = append(numbers, g.Number)
	}
	return numbers
}

// Commit makes a generation the current one. It keeps the one that is left, and up to keep in all.
// If that cannot be saved, the history is as it was.
func (h *History) Commit(g Generation, keep int) error {
	next := *h
	next.Generations = slices.Clone(h.Generations)
	if old := next.Get(g.Number); old != nil {
		*old = g
	} else {
		kept := history.Newest(append(h.Numbers(), g.Number), g.Number, h.Current, keep)
		next.Generations = slices.DeleteFunc(append(next.Generations, g), func(g Generation) bool { return !slices.Contains(kept, g.Number) })
	}
	next.Current, next.Pending = g.Number, nil
	if err := next.Save(); err != nil {
		return err
	}
	*h = next
	return nil
}

// Listing lists the generations, with the data that a topology's journal has for them. journal may be nil.
func (h *History) Listing(journal *history.Journal) history.Listing {
	l := history.Listing{Journal: journal}
	for _, g := range slices.Backward(h.Generations) {
		entry := history.Entry{Generation: g.Number, Version: g.Version, Commit: g.Files.Commit, At: g.At, Current: g.Number == h.Current}
		if journal != nil {
			entry.Data = journal.DataOf(g.Number)
		}
		if !g.Files.Known() {
			entry.Note = "the files of its release are unknown"
		}
		l.Entries = append(l.Entries, entry)
	}
	return l
}
