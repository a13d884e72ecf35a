package site

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
)

// ErrNoSite means that the config root has no site.json.
var ErrNoSite = errors.New("no site yet")

// Site is what the tools use of site.json, with defaults filled in.
// It is read leniently, so that a flaw elsewhere in the file never stops an update; Validate is strict.
type Site struct {
	Doc                *jsondoc.Object
	Name               string
	Email              string
	DefaultEnvironment string
	AutomaticReboot    bool
	SnapshotRetention  int
	Nodes              []string
	Repositories       []Repository
}

// A Repository is a git repository that the site follows.
type Repository struct {
	Name    string
	URL     string
	Branch  string // "" follows the branch that is checked out
	Path    string // absolute
	Catalog string // "" looks in the usual places
}

// Site reads site.json.
func (r Root) Site() (Site, error) {
	path := r.Path(SiteFile)
	doc, err := jsondoc.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Site{}, fmt.Errorf("%w: %s does not exist; create it with 'mothership init', or point --config-dir or TAPPAAS_CONFIG at your site", ErrNoSite, path)
	}
	if err != nil {
		return Site{}, err
	}
	s := Site{
		Doc:                doc,
		Name:               doc.String("name"),
		Email:              doc.String("email"),
		DefaultEnvironment: cmp.Or(doc.String("defaultEnvironment"), impliedEnvironment(doc)),
		AutomaticReboot:    doc.Bool("automaticReboot", doc.Get("automaticReboot") == nil),
		SnapshotRetention:  doc.Int("snapshotRetention", 0),
	}
	if s.SnapshotRetention < 1 {
		s.SnapshotRetention = 5
	}
	for _, node := range doc.Object("hardware").Objects("nodes") {
		s.Nodes = append(s.Nodes, node.String("name"))
	}
	var found finding.List
	s.Repositories, found = r.repositories(path, doc)
	return s, found.Err()
}

// SiteIfAny is Site for commands that also work where there is no site.json.
func (r Root) SiteIfAny() (Site, error) {
	s, err := r.Site()
	if errors.Is(err, ErrNoSite) {
		return Site{SnapshotRetention: 5}, nil
	}
	return s, err
}

func (r Root) repositories(path string, doc *jsondoc.Object) (list []Repository, found finding.List) {
	if value := doc.Get("repositories"); value != nil && doc.Array("repositories") == nil {
		found.Errorf(path, "repositories", "must be a list")
	}
	for i, item := range doc.Array("repositories") {
		field := fmt.Sprintf("repositories[%d]", i)
		entry, _ := item.(*jsondoc.Object)
		repository := r.Repository(entry)
		switch err := CheckName("repository", repository.Name); {
		case err != nil:
			found.Errorf(path, field+".name", "%s", err)
		case repository.URL == "":
			found.Errorf(path, field+".url", "is missing")
		case slices.ContainsFunc(list, func(other Repository) bool { return other.Name == repository.Name }):
			found.Errorf(path, field+".name", "%q is listed twice", repository.Name)
		case slices.ContainsFunc(list, func(other Repository) bool { return other.Path == repository.Path }):
			found.Errorf(path, field+".path", "%s is the checkout of another repository", repository.Path)
		default:
			list = append(list, repository)
		}
	}
	return list, found
}

// Repository reads one entry of the repositories in site.json. Checkouts lie beside the config root by default.
func (r Root) Repository(entry *jsondoc.Object) Repository {
	path := filepath.Clean(cmp.Or(entry.String("path"), entry.String("name")))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(r.Dir), path)
	}
	return Repository{
		Name: entry.String("name"), URL: entry.String("url"), Branch: entry.String("branch"),
		Path: path, Catalog: entry.String("catalog"),
	}
}

// Repository finds a repository by its name.
func (s Site) Repository(name string) (Repository, bool) {
	i := slices.IndexFunc(s.Repositories, func(r Repository) bool { return r.Name == name })
	if i < 0 {
		return Repository{}, false
	}
	return s.Repositories[i], true
}

// SharedScripts maps the names that are linked into bin_dir, for modules to source or call, to the repositories' scripts.
// The first repository with a name wins.
func (s Site) SharedScripts() map[string]string {
	shared := map[string]string{}
	for _, r := range s.Trusted() {
		for _, folder := range []string{"scripts", "lib", InOlderLayout("scripts"), InOlderLayout("lib")} {
			scripts, _ := files.Matching(filepath.Join(r.Path, folder), "*.sh") // such a name may well be a plain file
			for _, script := range scripts {
				shared[filepath.Base(script)] = cmp.Or(shared[filepath.Base(script)], script)
			}
		}
	}
	return shared
}
