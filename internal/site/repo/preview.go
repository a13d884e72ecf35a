package repo

import (
	"context"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
	"github.com/go-git/go-git/v5/storage/transactional"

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
	// tip is kept, since a commit would decode its whole top folder again for each file.
	tip *object.Tree
}

// Preview fetches into memory, so the checkout and its git folder stay exactly as they are.
// It fails where Sync would refuse.
func Preview(ctx context.Context, r site.Repository) (Incoming, error) {
	c, err := open(r)
	if err != nil {
		return Incoming{}, err
	}
	if err := c.refuseEdits(); err != nil {
		return Incoming{}, err
	}
	if c.git, err = git.Open(transactional.NewStorage(c.git.Storer, memory.NewStorage()), nil); err != nil {
		return Incoming{}, err
	}
	p, err := c.fetchPull(ctx, SyncOptions{})
	if err != nil {
		return Incoming{}, err
	}
	if _, err := c.pathsToReplace(p.from, p.to); err != nil {
		return Incoming{}, err
	}
	tip, err := p.to.Tree()
	return Incoming{Commits: between(p.from, p.to), tip: tip}, err
}

// File returns the content that a file would have after Sync.
func (in Incoming) File(path string) (content []byte, found bool) {
	text := contentAt(in.tip, path)
	return []byte(text), text != ""
}

// Folder returns the files that a folder would hold after Sync, by name, or nil if there would be no such folder.
func (in Incoming) Folder(path string) map[string][]byte {
	tree, err := in.tip.Tree(path)
	if err != nil {
		return nil
	}
	folder := map[string][]byte{}
	for _, entry := range tree.Entries {
		folder[entry.Name], _ = in.File(path + "/" + entry.Name)
	}
	return folder
}
