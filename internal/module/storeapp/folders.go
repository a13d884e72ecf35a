package storeapp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"mothership/internal/appstore"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/files/mirror"
	"mothership/internal/module"
	"mothership/internal/workload/topology"
)

// anyUser is the mode of an app's data, since an image may run as any user. The folder above keeps the host's users out.
const anyUser fs.FileMode = 0o777

// DataDir is the folder that holds the data of an app from a store.
func DataDir(m module.Module) string { return filepath.Clean(variable(m, appstore.DataVariable)) }

// The data's folder explains itself. The site's backup has this file, so a recovery makes the folder as the site's user.
const (
	readmeFile = "README.txt"
	readme     = "Each folder here is a path that the app mounts from its data: data+config stands for data/config.\n"
)

// Unwritten lists the paths in an app's data that a backup of what its containers write would lack. Any other module has none.
func Unwritten(m module.Module, g engine.Graph) []string {
	if !m.FromStore() {
		return nil
	}
	var written []string
	specs, _ := topology.SpecsOf[*topology.Container](g, topology.KindContainer) // it has been applied
	for _, spec := range specs {
		written = append(written, spec.WrittenFolders()...)
	}
	paths := slices.DeleteFunc(mounted(g), func(path string) bool { return !isOwnData(m, path) || slices.Contains(written, path) })
	return append(paths, filepath.Join(DataDir(m), readmeFile))
}

// mounted lists the paths of the host that a graph mounts.
func mounted(g engine.Graph) (paths []string) {
	specs, _ := topology.SpecsOf[*topology.Container](g, topology.KindContainer) // it has just been compiled
	for _, spec := range specs {
		for _, bind := range spec.Binds {
			paths = append(paths, bind.Source)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// A folderMaker makes the folders that one release of an app mounts.
type folderMaker struct {
	m       module.Module
	dataDir string
	seeds   []appstore.Seed
	values  map[string]string
	// next and running list what the release mounts, and what the app mounts now.
	next, running []string
}

// MakeFolders makes the folders that the graph next mounts, and fills them with the files that the release in dir ships.
// running is empty for a new app. A folder that it mounts is never made again, so lost data does not pass for a new start.
func MakeFolders(m module.Module, dir string, next, running engine.Graph) (err error) {
	f := folderMaker{m: m, dataDir: DataDir(m), next: mounted(next), running: mounted(running)}
	missing := slices.DeleteFunc(slices.Clone(f.next), func(path string) bool { return files.Exists(path) || slices.Contains(f.running, path) })
	if err := f.checkDataDir(); err != nil {
		return err
	}
	if len(running.Nodes) == 0 {
		err = cmp.Or(files.MakeDir(f.dataDir, 0o700), files.Write(filepath.Join(f.dataDir, readmeFile), []byte(readme), files.Public))
	}
	KeepPrivate(m)
	if err != nil || len(missing) == 0 {
		return err
	}
	if err := f.load(dir, missing); err != nil {
		return err
	}
	shared := variable(m, appstore.SharedVariable)
	for _, path := range missing {
		if isOwnData(m, path) {
			err = errors.Join(err, f.makeOwn(path))
		} else if topology.Within(path, shared) {
			err = errors.Join(err, makeShared(filepath.Clean(shared), path))
		}
	}
	return err
}

// KeepPrivate keeps the host's users out of the data of an app from a store. A restore makes the folder anew, and open.
func KeepPrivate(m module.Module) {
	if m.FromStore() {
		_ = os.Chmod(DataDir(m), 0o700) // it may be gone, or the owner may have given it to another user
	}
}

// checkDataDir refuses a new place for the data that holds other files, since the app may mount whatever lies there.
func (f *folderMaker) checkDataDir() error {
	isInUse := slices.ContainsFunc(f.running, func(path string) bool { return isOwnData(f.m, path) })
	entries, _ := os.ReadDir(f.dataDir) // it is made if it is missing
	text, _ := files.Read(filepath.Join(f.dataDir, readmeFile))
	if isInUse || len(entries) == 0 || string(text) == readme {
		return nil
	}
	return fmt.Errorf("%s holds other files, which the app could read: give %s a folder of its own", f.dataDir, appstore.DataVariable)
}

// load reads what the folders start with, and checks that none takes the place of data that the app has.
func (f *folderMaker) load(dir string, missing []string) error {
	app, err := appstore.Read(dir)
	if err != nil {
		return err
	}
	f.values = app.Values(f.m.Name, Values(f.m))
	if f.seeds, err = appstore.Seeds(dir); err != nil {
		return err
	}
	for _, path := range missing {
		if isOwnData(f.m, path) {
			err = cmp.Or(err, f.checkNew(path))
		}
	}
	return err
}

func dataPath(folder string) string { return appstore.DataPath(filepath.Base(folder)) }

func (f *folderMaker) checkNew(folder string) error {
	if !files.Exists(f.dataDir) {
		return fmt.Errorf("%s is missing: move the app's data there, restore it, or set %s back", f.dataDir, appstore.DataVariable)
	}
	refusal := func(from, to string) error {
		return fmt.Errorf("the release lays its data out anew, and would not find what it has: "+
			"stop the module, copy %s to %s as root with 'cp -a', and start it again. Then run 'mothership update %s --start-empty', "+
			"which deletes nothing", from, to, f.m.Name)
	}
	for _, old := range f.running {
		if !isOwnData(f.m, old) {
			continue
		}
		if below, ok := appstore.Below(dataPath(folder), dataPath(old)); ok && !slices.Contains(f.next, old) {
			return refusal(old, filepath.Join(folder, below))
		}
		if below, ok := appstore.Below(dataPath(old), dataPath(folder)); ok {
			if _, err := os.Lstat(filepath.Join(old, below)); !errors.Is(err, fs.ErrNotExist) {
				return refusal(filepath.Join(old, below), folder)
			}
		}
	}
	return nil
}

// makeOwn makes a folder, or a single file, appear whole or not at all.
func (f *folderMaker) makeOwn(folder string) error {
	draft, err := os.MkdirTemp(f.dataDir, ".draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	top, tree := dataPath(folder), filepath.Join(draft, "tree")
	for _, seed := range f.contentOf(top) {
		if err := f.write(filepath.Join(tree, seed.Path), seed); err != nil {
			return err
		}
	}
	if err := cmp.Or(mirror.Sync(draft), os.Rename(filepath.Join(tree, top), folder)); err != nil {
		return err
	}
	return mirror.Sync(f.dataDir)
}

// contentOf lists what a path of the data starts with: the release's files, and a place for each folder that is mounted inside it.
func (f *folderMaker) contentOf(top string) (content []appstore.Seed) {
	all := slices.Clone(f.seeds)
	for _, folder := range f.next {
		isSeeded := slices.ContainsFunc(f.seeds, func(seed appstore.Seed) bool { return seed.Path == dataPath(folder) })
		if isOwnData(f.m, folder) && !isSeeded {
			all = append(all, appstore.Seed{Path: dataPath(folder), IsDir: true})
		}
	}
	return slices.DeleteFunc(all, func(seed appstore.Seed) bool {
		_, isBelow := appstore.Below(top, seed.Path)
		return !isBelow && seed.Path != top
	})
}

func (f *folderMaker) write(path string, seed appstore.Seed) error {
	if seed.IsDir {
		return makeOpen(path)
	}
	content, err := seed.Content(f.values)
	if err != nil {
		return err
	}
	return cmp.Or(makeOpen(filepath.Dir(path)), os.WriteFile(path, content, anyUser), os.Chmod(path, anyUser))
}

// makeOpen makes a folder, and those above it that are missing, for any user.
func makeOpen(path string) error {
	if files.Exists(path) {
		return nil
	}
	return cmp.Or(makeOpen(filepath.Dir(path)), os.Mkdir(path, anyUser), os.Chmod(path, anyUser))
}

// makeShared makes a folder for media. The site's own top folder keeps the host's users out, as that of an app's data does.
func makeShared(top, path string) error {
	if !files.Exists(top) {
		if err := files.MakeDir(top, 0o700); err != nil {
			return err
		}
	}
	return makeOpen(path)
}
