package repo

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/site"
)

// A Commit is one line of a log.
type Commit struct {
	Hash    string `json:"hash"`
	Subject string `json:"subject"`
}

// Incoming is what Sync would bring.
type Incoming struct {
	Commits []Commit // newest first
	// files has the revision of each file, by its path in the checkout. Those of submodules are included.
	files map[string]incomingFile
	// changed lists the paths that are added, changed or removed.
	changed []string
}

type incomingFile struct {
	revision *revision
	path     string
}

// Preview fetches into memory, so the checkout and its git folder stay exactly as they are.
// It fails where Sync would refuse.
func Preview(ctx context.Context, r site.Repository) (Incoming, error) {
	p := pull{plan: plan{inMemory: true}}
	if err := p.prepare(ctx, r); err != nil {
		return Incoming{}, err
	}
	in := Incoming{Commits: between(p.own.from.commit, p.own.to.commit), files: map[string]incomingFile{}}
	for _, m := range p.moves {
		folder, err := filepath.Rel(m.top, m.Path)
		if err != nil {
			return Incoming{}, err
		}
		for path := range m.to.entries {
			in.files[filepath.Join(folder, path)] = incomingFile{&m.to, path}
		}
		for _, path := range differing(m.from, m.to) {
			in.changed = append(in.changed, filepath.Join(folder, path))
		}
	}
	return in, nil
}

// File returns the content that a file would have after Sync.
func (in Incoming) File(path string) (content []byte, found bool) {
	if file, listed := in.files[filepath.Clean(path)]; listed {
		content, _ = file.revision.content(file.path)
	}
	return content, len(content) > 0
}

// Folder returns the files that a folder would hold after Sync, by name, or nil if there would be no such folder.
func (in Incoming) Folder(path string) (folder map[string][]byte) {
	for file := range in.files {
		below, inside := strings.CutPrefix(file, path+"/")
		if !inside {
			continue
		}
		if folder == nil {
			folder = map[string][]byte{}
		}
		name, _, _ := strings.Cut(below, "/")
		folder[name], _ = in.File(path + "/" + name)
	}
	return folder
}

// Changes reports whether Sync would add, change or remove a file whose path starts with prefix.
func (in Incoming) Changes(prefix string) bool {
	return slices.ContainsFunc(in.changed, func(path string) bool { return strings.HasPrefix(path, prefix) })
}
