package module

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/finding"
	"mothership/internal/jsondoc"
	"mothership/internal/site"
)

// An Entry is a module that a repository's catalog offers.
type Entry struct {
	Name       string
	LegacyName string
	Repository string
	Path       string // of its release file
	Doc        *jsondoc.Object
}

// CatalogFile finds the catalog of a repository, or returns "".
func CatalogFile(r site.Repository) string {
	candidates := []string{"src/module-catalog.json", "src/modules.json"}
	if r.Catalog != "" {
		candidates = slices.Insert(candidates, 0, r.Catalog)
	}
	i := slices.IndexFunc(candidates, func(name string) bool { return files.Exists(filepath.Join(r.Path, name)) })
	if i < 0 {
		return ""
	}
	return filepath.Join(r.Path, candidates[i])
}

// Catalog reads the entries of one repository. A repository without a catalog has none.
func Catalog(r site.Repository) (entries []Entry, err error) {
	path := CatalogFile(r)
	if path == "" {
		return nil, nil
	}
	doc, err := jsondoc.Read(path)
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
			entries = append(entries, Entry{name, item.String("legacyName"), r.Name, filepath.Join(r.Path, file), item})
		}
	}
	return entries, cmp.Or(err, found.Err())
}

// Catalogs reads the entries of every repository, in the site's order. With an error it still returns the good ones.
func Catalogs(s site.Site) (all []Entry, err error) {
	for _, r := range s.Repositories {
		entries, problem := Catalog(r)
		all, err = append(all, entries...), errors.Join(err, problem)
	}
	return all, err
}

// Lookup finds a module in the catalogs. The first repository that lists it wins.
func Lookup(s site.Site, name string) (Entry, error) {
	entries, err := Catalogs(s)
	var names []string
	for _, entry := range entries {
		if entry.Name == name || entry.LegacyName == name {
			return entry, nil
		}
		names = append(names, entry.Name)
	}
	return Entry{}, errors.Join(fmt.Errorf("no catalog lists a module %q%s", name, finding.Suggest(name, names)), err)
}

// ReleaseFile finds the file that a deployed module follows. Its scripts lie beside it.
func (m Module) ReleaseFile(s site.Site) (string, error) {
	plain := strings.TrimSuffix(m.Name, "-"+m.Environment())
	dir := m.Source()
	if dir == "" {
		entry, err := Lookup(s, plain)
		if err != nil {
			return "", fmt.Errorf("it has no moduleSource, and %w", err)
		}
		return entry.Path, nil
	}
	for _, file := range []string{m.Doc.String("moduleFile"), File(m.Name), File(plain), File(filepath.Base(dir))} {
		if path := filepath.Join(dir, file); filepath.IsLocal(file) && files.Exists(path) {
			return path, nil
		}
	}
	entries, _ := Catalogs(s)
	for _, entry := range entries {
		if filepath.Dir(entry.Path) == filepath.Clean(dir) {
			return entry.Path, nil
		}
	}
	return "", fmt.Errorf("its release file %s is missing: if the module has moved, correct moduleSource in %s",
		filepath.Join(dir, File(plain)), File(m.Name))
}
