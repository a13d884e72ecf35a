package addon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/site/local"
)

const (
	format = 1
	// handFile holds what was registered by hand. No key starts with an underscore.
	handFile = "_by-hand.json"
)

// A Registry is the folder addons/, for the portal at Origin.
type Registry struct{ Dir, Origin string }

// Open names the site's registry.
func Open(env local.Env) Registry {
	return Registry{env.Config.Path("addons"), env.Settings.Portal.Origin()}
}

// State is the registry at one moment.
type State struct {
	// Records is sorted by key.
	Records []Record
	// Unreadable holds, by key, why a file could not be read. It hides no other addon.
	Unreadable map[string]error
	hand       Catalog
}

// Read reads the whole registry.
func (g Registry) Read() (State, error) {
	s := State{Unreadable: map[string]error{}}
	paths, err := files.Matching(g.Dir, "*.json")
	for _, path := range paths {
		var problem error
		key := strings.TrimSuffix(filepath.Base(path), ".json")
		if filepath.Base(path) == handFile {
			problem = readFile(path, &s.hand)
		} else if r, err := g.readRecord(path, key); err == nil {
			s.Records = append(s.Records, r)
		} else {
			problem = err
		}
		if problem != nil && !errors.Is(problem, fs.ErrNotExist) {
			s.Unreadable[key] = problem
		}
	}
	slices.SortFunc(s.Records, func(a, b Record) int { return cmp.Compare(a.Key(), b.Key()) })
	return s, err
}

// readFile refuses a link: two users write this folder, and a write through it would land elsewhere.
func readFile(path string, value any) error {
	if _, err := os.Readlink(path); err == nil {
		return fmt.Errorf("%s: is a symbolic link", path)
	}
	text, err := files.ReadText(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (g Registry) readRecord(path, key string) (r Record, err error) {
	if err := readFile(path, &r); err != nil {
		return r, err
	}
	switch _, err := observe.ParseAddress(r.Address); {
	case r.Format > format:
		return r, fmt.Errorf("%s: format %d was written by a newer release", path, r.Format)
	case r.Key() != key:
		return r, fmt.Errorf("%s: manifest.service: %q is not the file's name", path, r.Key())
	case err != nil:
		return r, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Problems says why files could not be read.
func (s State) Problems() (problems []error) {
	for _, key := range slices.Sorted(maps.Keys(s.Unreadable)) {
		problems = append(problems, s.Unreadable[key])
	}
	return problems
}

// whole refuses a change while it is not known who owns what.
func (s State) whole() error {
	if problems := s.Problems(); problems != nil {
		return Conflict.Errorf("the registry cannot be read: %w; mend or delete that file", errors.Join(problems...))
	}
	return nil
}

// Find returns an installed addon.
func (s State) Find(key string) (Record, bool) {
	i, found := slices.BinarySearchFunc(s.Records, key, func(r Record, key string) int { return cmp.Compare(r.Key(), key) })
	if !found {
		return Record{}, false
	}
	return s.Records[i], true
}

// Get is Find for an addon that must be there.
func (s State) Get(key string) (Record, error) {
	r, found := s.Find(key)
	if !found {
		return r, cmp.Or(s.Unreadable[key], NotFound.Errorf("no addon %q is installed%s", key, finding.Suggest(key, s.Keys())))
	}
	return r, nil
}

// Keys names the installed addons.
func (s State) Keys() (keys []string) {
	for _, r := range s.Records {
		keys = append(keys, r.Key())
	}
	return keys
}

// OfModule returns the addon that a module registered.
func (s State) OfModule(name string) (Record, bool) {
	if i := slices.IndexFunc(s.Records, func(r Record) bool { return r.Module == name }); i >= 0 && name != "" {
		return s.Records[i], true
	}
	return Record{}, false
}

// without is the state once the matching addons are gone.
func (s State) without(gone func(Record) bool) State {
	s.Records = slices.DeleteFunc(slices.Clone(s.Records), gone)
	return s
}

// change runs do on the current state, with every other writer kept out.
func (g Registry) change(ctx context.Context, do func(State) error) error {
	path := filepath.Join(g.Dir, ".lock")
	if !files.Exists(path) {
		// Whichever user comes first must leave it readable for the other, whatever its umask.
		f, err := files.Open(path, os.O_RDONLY, files.Public)
		if err != nil {
			return err
		}
		_, _ = f.Chmod(files.Public), f.Close()
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	lock, err := files.WaitLock(ctx, path, files.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Release()
	s, err := g.Read()
	if err != nil {
		return err
	}
	return do(s)
}

func (g Registry) path(key string) string { return filepath.Join(g.Dir, key+".json") }

func (g Registry) saveHand(hand Catalog) error {
	return files.WriteJSON(filepath.Join(g.Dir, handFile), hand, files.Public)
}

// Validate checks every file, and that no two addons claim the same thing.
func (g Registry) Validate() (found finding.List) {
	s, err := g.Read()
	for _, problem := range append(s.Problems(), err) {
		if problem != nil {
			found.Add(problem)
		}
	}
	owners := map[string]claim{}
	for _, r := range s.Records {
		found = append(found, r.Manifest.Validate(g.path(r.Key()), r.At().Workload(), g.Origin)...)
		if err := checkClaims(r, owners, observe.View{}); err != nil {
			found.Errorf(g.path(r.Key()), "", "%s", err)
		}
		maps.Copy(owners, claims([]Record{r}))
	}
	return found
}
