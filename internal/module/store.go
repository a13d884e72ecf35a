package module

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"mothership/internal/appstore"
	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
)

// StoreField names the app that a module from a store runs. Only we write the release of such a module, so no store can take it away.
const StoreField = "storeApp"

// FromStore reports whether the module is an app from a store. It then has no scripts, and provides nothing.
func (m Module) FromStore() bool { return m.Fields.Has(StoreField) }

// StoreRelease is the release of an app. Nothing of the store's reaches it but texts for people.
func StoreRelease(name string, app appstore.App) (Module, error) {
	return FromDoc(name, jsondoc.New(
		"description", app.Description, "version", app.Version, StoreField, app.ID, "dependsOn", []any{TopologyService},
	))
}

func readStoreRelease(name, path string, read func(path string) ([]byte, error)) (Module, error) {
	app, err := appstore.ReadWith(filepath.Dir(path), read)
	if err != nil {
		return Module{}, err
	}
	return StoreRelease(name, app)
}

// ReadRelease reads the release at path that a deployed module follows. read fetches the file, and is usually files.Read.
func (m Module) ReadRelease(path string, read func(path string) ([]byte, error)) (Module, error) {
	if m.FromStore() {
		release, err := readStoreRelease(m.Name, path, read)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("its store no longer has %s: keep it as it is with 'mothership pin %s', or remove it", path, m.Name)
		}
		return release, err
	}
	return ReadRelease(m.Name, path, read)
}

// Release reads the release that a catalog offers.
func (e Entry) Release() (Module, error) {
	if e.InStore {
		return readStoreRelease(e.Name, e.Path, files.Read)
	}
	return ReadRelease(e.Name, e.Path, files.Read)
}

// readStore lists a store's apps. It passes over other folders, and over names that no module from a store can have.
func readStore(r site.Repository) (catalog, error) {
	dirs, err := appstore.Dirs(r.Path)
	c := catalog{byName: map[string]Entry{}}
	for _, dir := range dirs {
		entry := Entry{Name: filepath.Base(dir), Repository: r.Name, Path: filepath.Join(dir, appstore.ConfigFile), InStore: true}
		if CheckName(entry.Name) == nil && entry.Name != ControlPlane && files.Exists(entry.Path) {
			c.entries = append(c.entries, entry)
			c.byName[entry.Name] = entry
		}
	}
	return c, err
}
