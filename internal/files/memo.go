package files

import (
	"io/fs"
	"os"
	"sync"
)

// A Memo keeps what was read from files for as long as each stays unchanged. It is safe for use by several goroutines.
type Memo[T any] struct{ byPath sync.Map }

type memoEntry[T any] struct {
	file  fs.FileInfo
	value T
	err   error
}

// Get returns what read makes of the file at path. Callers share the value, and so must not change it.
func (m *Memo[T]) Get(path string, read func() (T, error)) (T, error) {
	now, err := os.Stat(path)
	if err != nil {
		return read()
	}
	stored, _ := m.byPath.Load(path)
	entry, known := stored.(memoEntry[T])
	if !known || !os.SameFile(entry.file, now) || !entry.file.ModTime().Equal(now.ModTime()) || entry.file.Size() != now.Size() {
		entry.file = now
		entry.value, entry.err = read()
		m.byPath.Store(path, entry)
	}
	return entry.value, entry.err
}
