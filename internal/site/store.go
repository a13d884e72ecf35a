package site

import (
	"path/filepath"
	"slices"

	"mothership/internal/appstore"
	"mothership/internal/files"
)

// ModuleCatalog is where a repository usually lists its modules, and OlderModuleCatalog where TAPPaaS once did.
const (
	ModuleCatalog      = "src/module-catalog.json"
	OlderModuleCatalog = "src/modules.json"
)

// IsStore reports whether a repository is an app store, whose files are never run and never configure the site.
// A repository whose catalog is appstore.Folder stays a store, whatever its later commits hold.
func (r Repository) IsStore() bool {
	if r.Catalog != "" {
		return filepath.Clean(r.Catalog) == appstore.Folder
	}
	if files.Exists(filepath.Join(r.Path, ModuleCatalog)) || files.Exists(filepath.Join(r.Path, OlderModuleCatalog)) {
		return false
	}
	dirs, _ := appstore.Dirs(r.Path) // most repositories have no such folder
	return slices.ContainsFunc(dirs, appstore.IsApp)
}

// Trusted lists the repositories that are no stores.
func (s Site) Trusted() []Repository {
	return slices.DeleteFunc(slices.Clone(s.Repositories), Repository.IsStore)
}
