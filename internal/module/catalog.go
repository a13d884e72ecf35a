package module

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
)

// An Entry is a module that a repository's catalog offers.
type Entry struct {
	Name       string
	LegacyName string
	Repository string
	Path       string // of its release file
	Doc        *jsondoc.Object
	// InStore says that it is an app of a store. Path is then its config.json, and Doc is nil.
	InStore bool
}

// CatalogFile finds the catalog of a repository, or returns "". A store has no such file.
func CatalogFile(r site.Repository) string {
	if r.IsStore() {
		return ""
	}
	candidates := []string{site.ModuleCatalog, site.OlderModuleCatalog}
	if r.Catalog != "" {
		candidates = slices.Insert(candidates, 0, r.Catalog)
	}
	i := slices.IndexFunc(candidates, func(name string) bool { return files.Exists(filepath.Join(r.Path, name)) })
	if i < 0 {
		return ""
	}
	return filepath.Join(r.Path, candidates[i])
}

// A catalog holds the entries of one repository, in order and by their names.
type catalog struct {
	entries []Entry
	byName  map[string]Entry
}

// catalogs are kept, since each module without a moduleSource looks itself up several times in a run.
var catalogs files.Memo[catalog]

// Catalog reads the entries of one repository. A repository without a catalog has none.
func Catalog(r site.Repository) ([]Entry, error) {
	c, err := catalogOf(r)
	return c.entries, err
}

func catalogOf(r site.Repository) (catalog, error) {
	if r.IsStore() {
		return readStore(r)
	}
	path := CatalogFile(r)
	if path == "" {
		return catalog{}, nil
	}
	return catalogs.Get(path, func() (catalog, error) { return readCatalog(r, path) })
}

func readCatalog(r site.Repository, path string) (catalog, error) {
	doc, err := jsondoc.Read(path)
	c := catalog{byName: map[string]Entry{}}
	var found finding.List
	for _, section := range []string{"foundationModules", "applicationModules"} {
		for i, item := range doc.Objects(section) {
			name, file := item.String("moduleName"), item.String("moduleJson")
			if name == "" || !filepath.IsLocal(file) {
				found.Errorf(path, fmt.Sprintf("%s[%d]", section, i), "needs a moduleName, and a moduleJson that lies in the repository")
				continue
			}
			if err := CheckName(name); err != nil {
				found.Errorf(path, fmt.Sprintf("%s[%d].moduleName", section, i), "%s", err)
				continue
			}
			c.entries = append(c.entries, Entry{Name: name, LegacyName: olderName(item), Repository: r.Name, Path: filepath.Join(r.Path, file), Doc: item})
		}
	}
	for _, entry := range slices.Backward(c.entries) {
		c.byName[entry.Name], c.byName[cmp.Or(entry.LegacyName, entry.Name)] = entry, entry
	}
	return c, cmp.Or(err, found.Err())
}

// Catalogs reads the entries of every repository, in the site's order. With an error it still returns the good ones.
func Catalogs(s site.Site) (all []Entry, err error) {
	for _, r := range s.Repositories {
		entries, problem := Catalog(r)
		all, err = append(all, entries...), errors.Join(err, problem)
	}
	return all, err
}

// Lookup finds a module in the catalogs. The first repository that lists it wins, but a store never wins over another repository.
func Lookup(s site.Site, name string) (Entry, error) {
	entry, err := lookupIn(s.Trusted(), name)
	if err != nil {
		return lookupIn(s.Repositories, name)
	}
	return entry, nil
}

func lookupIn(repositories []site.Repository, name string) (Entry, error) {
	var problems error
	for _, r := range repositories {
		c, err := catalogOf(r)
		if entry, ok := c.byName[name]; ok {
			return entry, nil
		}
		problems = errors.Join(problems, err)
	}
	return Entry{}, errors.Join(problems, fmt.Errorf("no catalog lists a module %q", name))
}

// IsCatalog tells a catalog from a module.
func IsCatalog(doc *jsondoc.Object) bool {
	return slices.ContainsFunc(catalogSchema.Fields().Keys(), doc.Has)
}

// CheckCatalog validates a catalog that was read from path. With a checkout, it also looks for each module's file.
func CheckCatalog(path string, doc *jsondoc.Object, checkout string) finding.List {
	found, seen := catalogSchema.Check(path, doc), map[string]bool{}
	for _, section := range catalogSchema.Fields().Keys() {
		for i, entry := range doc.Objects(section) {
			field, name, file := fmt.Sprintf("%s[%d]", section, i), entry.String("moduleName"), entry.String("moduleJson")
			switch {
			case file == "":
			case !filepath.IsLocal(file):
				found.Errorf(path, field+".moduleJson", "%q leads outside the repository: give a path from its root", file)
			case checkout != "" && !files.Exists(filepath.Join(checkout, file)):
				found.Warnf(path, field+".moduleJson", "%s does not exist, so %q cannot be added", file, name)
			case seen[name]:
				found.Warnf(path, field+".moduleName", "%q is listed twice, and the first wins", name)
			}
			seen[name] = true
		}
	}
	return found
}
