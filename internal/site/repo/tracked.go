package repo

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"mothership/internal/site"
)

// Tracked lists the files of a commit, with those of its submodules. Several goroutines may use it.
type Tracked struct {
	Commit string
	// Paths are where the files belong in the checkout, sorted.
	Paths []string

	mu     sync.Mutex
	owners map[string]revision // by path
}

// TrackedAt lists a commit's files. For "" it takes the commit that is checked out.
func TrackedAt(r site.Repository, commit string) (*Tracked, error) {
	c, err := open(r)
	if err != nil {
		return nil, err
	}
	if commit == "" {
		head, err := c.head()
		if err != nil {
			return nil, err
		}
		commit = head.Hash.String()
	}
	t := &Tracked{Commit: commit, owners: map[string]revision{}}
	err = t.add(c, plumbing.NewHash(commit))
	t.Paths = slices.Sorted(maps.Keys(t.owners))
	return t, err
}

// add passes over a submodule that is not checked out.
func (t *Tracked) add(c *checkout, commit plumbing.Hash) error {
	rev, err := c.revision(commit)
	if err != nil {
		return err
	}
	for path, e := range rev.entries {
		if !e.isSubmodule() {
			t.owners[filepath.Join(c.Path, path)] = rev
		} else if sub, err := c.openSubmodule(path); err == nil && sub != nil {
			if err := t.add(sub, e.hash); err != nil {
				return err
			}
		}
	}
	return nil
}

// Read returns a file's bytes or a link's target as the commit has it.
func (t *Tracked) Read(path string) ([]byte, fs.FileMode, error) {
	rev, found := t.owners[path]
	if !found {
		return nil, 0, fs.ErrNotExist
	}
	inner, err := filepath.Rel(rev.checkout.Path, path)
	if err != nil {
		return nil, 0, err
	}
	mode, err := rev.entries[inner].mode.ToOSFileMode()
	if err != nil {
		return nil, 0, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	content, err := rev.content(inner)
	return content, mode, err
}
