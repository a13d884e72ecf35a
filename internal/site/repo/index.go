package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// A stagingArea is git's index: what is staged, with the size and time that each file had then.
type stagingArea struct {
	entries map[string]*index.Entry // by path
	written time.Time
}

// readIndex reads the index of a checkout that is at the revision.
func (c *checkout) readIndex(r revision) (stagingArea, error) {
	stored, err := c.git.Storer.Index()
	if err == nil && len(stored.Entries) == 0 && len(r.entries) > 0 {
		err = errors.New("it is missing or empty")
	}
	if err != nil {
		return stagingArea{}, c.damaged(fmt.Errorf("index: %w", err))
	}
	staged := stagingArea{entries: map[string]*index.Entry{}, written: stored.ModTime}
	for _, e := range stored.Entries {
		staged.entries[e.Name] = e
	}
	return staged, nil
}

// vouchesFor reports whether a file is untouched since it was staged. A file as young as the index may have changed within one tick.
func (s stagingArea) vouchesFor(path string, info fs.FileInfo) bool {
	e := s.entries[path]
	return int64(e.Size) == info.Size() && e.ModifiedAt.Equal(info.ModTime()) && e.ModifiedAt.Before(s.written)
}

// writeIndex tells git that the files on disk are those of the move's target.
// A file that the move did not write keeps its recorded time, so that an edit made during the pull still shows.
func (m move) writeIndex() error {
	before, _ := m.readIndex(m.from) // a kill may have torn it, and then every file is read once
	written := map[string]bool{}
	for _, path := range m.paths() {
		written[path] = true
	}
	staged := &index.Index{Version: 2}
	for _, path := range m.to.paths() {
		e := &index.Entry{Name: path, Hash: m.to.entries[path].hash, Mode: m.to.entries[path].mode}
		if old := before.entries[path]; old != nil && !written[path] {
			e.Size, e.ModifiedAt = old.Size, old.ModifiedAt
		} else if info, err := os.Lstat(filepath.Join(m.Path, path)); err == nil && !info.IsDir() {
			e.Size = uint32(info.Size())
			if written[path] {
				e.ModifiedAt = info.ModTime()
			}
		}
		staged.Entries = append(staged.Entries, e)
	}
	return m.git.Storer.SetIndex(staged)
}
