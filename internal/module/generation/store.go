package generation

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mothership/internal/files"
	"mothership/internal/files/mirror"
	"mothership/internal/site"
	"mothership/internal/site/repo"
	"mothership/internal/workload/history"
)

// A Store holds the copies of releases' files, each under the digest of its content. Modules of one commit share a copy.
// It is opened for one command or run, during which no checkout moves. Several goroutines may use it.
type Store struct {
	root     site.Root
	site     site.Site
	tracked  once[*repo.Tracked]
	trees    once[string]
	importer Importer

	mu sync.Mutex
	// writing keeps other commands from tidying a copy away that no history names yet.
	writing *files.Lock
	untidy  bool
}

// once does each piece of work one time.
type once[T any] struct{ byKey sync.Map }

func (o *once[T]) get(key string, work func() (T, error)) (T, error) {
	entry, _ := o.byKey.LoadOrStore(key, sync.OnceValues(work))
	return entry.(func() (T, error))()
}

// Open returns the site's store.
func Open(root site.Root, s site.Site) *Store { return &Store{root: root, site: s} }

func (s *Store) treePath(name string) string { return s.root.State("generations", "files", name) }

func (s *Store) lockFile() string { return s.root.LockFile("generations") }

// Keep copies a source, unless its copy is there, and returns the files with it.
func (s *Store) Keep(ctx context.Context, source *Source) (kept Files, err error) {
	if err := s.beginWriting(ctx); err != nil {
		return kept, err
	}
	kept = source.Files
	key := source.Digest
	if source.Commit != "" {
		key = source.Root + "@" + source.Commit
	}
	kept.Tree, err = s.trees.get(key, func() (string, error) { return s.write(source.all) })
	for _, set := range source.mounted {
		_, problem := s.write(set)
		err = cmp.Or(err, problem)
	}
	if err != nil {
		return kept, fmt.Errorf("its files cannot be copied: %w", err)
	}
	return kept, nil
}

// Has reports whether every copy of some files is there.
func (s *Store) Has(f Files) bool {
	return f.Tree != "" && !slices.ContainsFunc(f.trees(), func(name string) bool { return !files.Exists(s.treePath(name)) })
}

func (f Files) trees() []string {
	names := append(slices.Collect(maps.Values(f.Mounts)), f.Tree)
	if f.Converted != "" {
		names = append(names, f.Converted)
	}
	return names
}

func (s *Store) beginWriting(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writing != nil {
		return nil
	}
	lock, err := files.WaitLock(ctx, s.lockFile(), files.Shared)
	if err == nil {
		s.writing, s.untidy = &lock, true
	}
	return err
}

// write copies files, under their digest.
func (s *Store) write(set fileSet) (name string, err error) {
	if name, err = set.digest(); err != nil {
		return name, err
	}
	return name, s.publish(name, set.writeTo)
}

// publish makes a copy appear whole or not at all.
func (s *Store) publish(name string, fill func(draft string) error) error {
	if files.Exists(s.treePath(name)) {
		return nil
	}
	draft := s.treePath("draft-" + rand.Text())
	if err := cmp.Or(files.MakeDir(s.treePath(""), 0o700), files.MakeDir(draft, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := cmp.Or(fill(draft), mirror.Sync(draft)); err != nil {
		return err
	}
	if err := os.Rename(draft, s.treePath(name)); err != nil && !files.Exists(s.treePath(name)) {
		return err
	}
	return mirror.Sync(s.treePath(""))
}

// Forget deletes a module's history.
func (s *Store) Forget(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.untidy = true
	return errors.Join(files.Remove(File(s.root, name)), s.ForgetConversion(name))
}

// Close deletes the copies that nothing names any more. If another command is writing, that is left to it.
func (s *Store) Close() error {
	if s.writing != nil {
		s.writing.Release()
	}
	if !s.untidy {
		return nil
	}
	lock, err := files.TryLock(s.lockFile(), files.Exclusive)
	if errors.Is(err, files.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Release()
	used, err := s.used()
	if err != nil {
		return err
	}
	trees, err := files.Matching(s.treePath(""), "*")
	for _, tree := range trees {
		if name := filepath.Base(tree); !used[name] {
			doomed := s.treePath("old-" + rand.Text()) // half a copy must not keep its name
			err = errors.Join(err, os.Rename(tree, doomed), os.RemoveAll(doomed))
		}
	}
	return err
}

// used marks the copies that a generation names, or that a container mounts.
func (s *Store) used() (map[string]bool, error) {
	used := map[string]bool{}
	paths, err := files.Matching(folder(s.root), "*.json")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		h, err := Read(s.root, strings.TrimSuffix(filepath.Base(path), ".json"))
		if err != nil {
			return nil, err
		}
		for _, g := range append(h.Generations, *cmp.Or(h.Pending, new(Generation))) {
			for _, name := range g.Files.trees() {
				used[name] = true
			}
		}
	}
	conversions, _ := os.ReadDir(conversionDir(s.root, "")) // most sites have none
	for _, entry := range conversions {
		used[lastConversion(s.root, entry.Name()).Tree] = true
	}
	journals, err := history.All(s.root)
	for _, j := range journals {
		for _, source := range j.Binds() {
			name, _, _ := strings.Cut(strings.TrimPrefix(source, s.treePath("")+"/"), "/")
			used[name] = true
		}
	}
	return used, err
}
