package generation

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/repo"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// A Source is a release's files where they are read from: a checkout, a commit or a working folder.
// Its Files lack Tree until the store keeps it.
type Source struct {
	Files
	all fileSet
	// Written marks the paths that its containers write.
	Written map[string]bool
	// Findings are those of the conversion of its topology. With an error among them, the release cannot run.
	Findings finding.List
	// mounted has the files of each of Mounts.
	mounted map[string]fileSet
}

// Checkout reads the release that a module has in a folder now.
func (s *Store) Checkout(m module.Module, dir string) (*Source, error) { return s.read(m, dir, "") }

// At reads the release that a commit has for the folder.
func (s *Store) At(m module.Module, dir, commit string) (*Source, error) {
	return s.read(m, dir, commit)
}

// RepositoryOf finds the repository that holds a folder.
func (s *Store) RepositoryOf(dir string) (found site.Repository) {
	for _, r := range s.site.Repositories {
		if r.Path != "" && topology.Within(dir, filepath.Clean(r.Path)) && len(r.Path) > len(found.Path) {
			found = r
		}
	}
	return found
}

func (s *Store) read(m module.Module, dir, commit string) (*Source, error) {
	dir = filepath.Clean(dir)
	r := s.RepositoryOf(dir)
	source := &Source{Files: Files{Dir: dir, Root: filepath.Clean(cmp.Or(r.Path, filepath.Dir(dir)))}, mounted: map[string]fileSet{}}
	tracked, err := s.tracked.get(r.Path+"@"+commit, func() (*repo.Tracked, error) { return repo.TrackedAt(r, commit) })
	if err == nil {
		source.all = fileSet{tracked.Paths, readDisk}
	}
	var inputs []string
	if commit == "" {
		inputs = s.convertCheckout(m, source)
	}
	binds := bindsOf(m, s.InCheckout(source.Files).TopologyDir())
	source.Written = map[string]bool{}
	for path, readOnly := range binds {
		source.Written[path] = !readOnly
	}
	switch {
	case commit != "" && err != nil:
		return nil, err
	case commit != "":
		source.all.read = tracked.Read
		fallthrough
	case source.all.has(dir):
		source.Repository, source.Commit = r.Name, tracked.Commit
		if m.FromStore() {
			source.keepToApp()
		}
	case m.IsComposeProject():
		source.all = projectFiles(dir, inputs, binds)
	default:
		source.all = readFolder(dir, s.dataIn(binds))
	}
	if source.Digest, err = source.own().digest(); err != nil {
		return nil, err
	}
	return source, source.findMounts(binds)
}

// bindsOf maps each path of the host that the module's topology mounts to whether all containers only read it.
// A topology with mistakes has none; its runtime's controller reports them.
func bindsOf(m module.Module, dir string) map[string]bool {
	readOnly := map[string]bool{}
	if !slices.Contains(m.Dependencies(), topology.Service) {
		return readOnly
	}
	g, _ := topology.OfModuleIn(dir, m)
	specs, _ := topology.SpecsOf[*topology.Container](g, topology.KindContainer)
	for _, spec := range specs {
		for _, bind := range spec.Binds {
			before, seen := readOnly[bind.Source]
			readOnly[bind.Source] = bind.ReadOnly() && (before || !seen)
		}
	}
	return readOnly
}

// dataIn marks what is no part of a working folder's release: what containers write, the folders that they read, and the site.
func (s *Store) dataIn(binds map[string]bool) map[string]bool {
	data := map[string]bool{s.root.Dir: true, s.root.State(): true}
	for path, readOnly := range binds {
		info, err := os.Stat(path)
		data[path] = !readOnly || err == nil && info.IsDir()
	}
	return data
}

// own returns the files whose change makes a new release.
func (s *Source) own() fileSet {
	own := s.all.at(s.Dir)
	if slices.ContainsFunc(own.paths, func(path string) bool { return filepath.Ext(path) == ".sh" }) {
		own.paths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.paths, s.all.at(s.Lib("")).paths))))
	}
	return own
}

func (s *Source) findMounts(binds map[string]bool) (err error) {
	s.Mounts = map[string]string{}
	written := func(path string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(binds)), func(other string) bool {
			return !binds[other] && (topology.Within(other, path) || topology.Within(path, other))
		})
	}
	for path := range binds {
		if written(path) || !s.all.covers(path) {
			continue
		}
		s.mounted[path] = s.all.at(path)
		if s.Mounts[path], err = s.mounted[path].digest(); err != nil {
			return err
		}
	}
	return nil
}

// Holds reports whether a file of the release has some content.
func (s *Source) Holds(path string, content []byte) bool {
	found, mode, err := s.all.read(path)
	if mode&fs.ModeSymlink != 0 {
		found, err = os.ReadFile(path)
	}
	return err == nil && bytes.Equal(found, content)
}

// Lib is the repository's folder of shared scripts, in the copy that stands for "/".
func (f Files) Lib(copied string) string { return filepath.Join(cmp.Or(copied, "/"), f.Root, "lib") }

// SameAs reports whether two releases have the same files. A mount that only one has comes of a change in the config.
func (f Files) SameAs(other Files) bool {
	for path, tree := range f.Mounts {
		if cmp.Or(other.Mounts[path], tree) != tree {
			return false
		}
	}
	if f.ConvertedWith == other.ConvertedWith && f.Converted != other.Converted { // a file that git does not track has changed
		return false
	}
	return f.Known() && f.Digest == other.Digest
}

// A Place is where a release's scripts run, and its topology is read.
type Place struct {
	history.Files
	// Lib goes first on PATH. It is "" in the checkout, whose lib/ is linked into bin_dir.
	Lib string
}

// InCheckout is the place of a release that is the one in its folder.
func (s *Store) InCheckout(f Files) Place {
	place := Place{Files: history.Files{Dir: f.Dir, Converted: s.ConvertedDir(f), Mounts: map[string]string{}}}
	for path, tree := range f.Mounts {
		place.Mounts[path] = filepath.Join(s.treePath(tree), path)
	}
	return place
}

// PlaceOf finds a generation's files: in the checkout while that has the same, else in their copy. now may be nil.
// The Dir of files that are unknown is "".
func (s *Store) PlaceOf(f Files, now *Source) (Place, error) {
	place, tree := s.InCheckout(f), s.treePath(f.Tree)
	switch {
	case now != nil && now.SameAs(f):
		return place, nil
	case !f.Known() || !files.Exists(tree):
		return Place{}, nil
	}
	place.Dir, place.Copy, place.Lib = filepath.Join(tree, f.Dir), tree, f.Lib(tree)
	if now == nil || now.Root != f.Root {
		return place, nil
	}
	return place, now.linkUntracked(tree, f.Root)
}

// linkUntracked lets the scripts in a copy find the files that only the checkout has, such as a secret.
func (s *Source) linkUntracked(tree, dir string) error {
	entries, _ := os.ReadDir(dir) // the checkout need not have each folder of the copy
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		copied := filepath.Join(tree, path)
		info, missing := os.Lstat(copied)
		target, _ := os.Readlink(copied)
		var err error
		switch {
		case missing == nil && info.IsDir():
			err = s.linkUntracked(tree, path)
		case target == path && s.all.has(path): // a later release has come to track it
			err = os.Remove(copied)
		case missing != nil && !s.all.has(path):
			err = os.Symlink(path, copied)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) { // another module may share the copy
			return err
		}
	}
	return nil
}
