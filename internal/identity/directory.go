// Package identity reads the site's people, which are files, and compiles them and modules' sign-on into graphs for identity-controller.
package identity

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
)

// A Kind is one of the four folders.
type Kind string

// The kinds.
const (
	Role         Kind = "role"
	Organization Kind = "organization"
	Group        Kind = "group"
	User         Kind = "user"
)

// Kinds lists them all.
var Kinds = []Kind{Role, Organization, Group, User}

// The states of a user.
const (
	Active     = "active"
	Planned    = "planned"    // is not created
	Suspended  = "suspended"  // is disabled, and has no roles
	Terminated = "terminated" // is deleted
)

// AdminGroups are the roles and groups that make a user an administrator.
var AdminGroups = []string{"root", "admin", "authentik Admins"}

// references lists, for each kind, the fields that name other entries.
var references = map[Kind]map[string]Kind{
	Organization: {"owner": User, "parentOrg": Organization},
	Group:        {"ownerOrg": Organization, "roles": Role},
	User:         {"memberOf": Group, "roles": Role},
}

// A Directory is the identities folder, as it was read.
type Directory struct {
	Dir     string
	Entries map[Kind]map[string]*jsondoc.Object
}

// Locate returns the site's config root and its identities folder.
// On existing sites --config-dir names that folder itself, so a root that is one stands for its parent.
func Locate(root site.Root) (site.Root, string) {
	if base := filepath.Base(root.Dir); !files.Exists(root.Path(site.SiteFile)) && (base == "identities" || base == "people" || files.Exists(root.Path("users"))) {
		if parent := (site.Root{Dir: filepath.Dir(root.Dir)}); files.Exists(parent.Path(site.SiteFile)) {
			return parent, root.Dir
		}
		return root, root.Dir
	}
	if !files.Exists(root.Path("identities")) && files.Exists(root.Path("people")) {
		return root, root.Path("people")
	}
	return root, root.Path("identities")
}

// Read reads every entry. A folder that is missing has none, and one that cannot be read is a finding.
func Read(dir string) (d Directory, found finding.List) {
	d = Directory{Dir: dir, Entries: map[Kind]map[string]*jsondoc.Object{}}
	for _, kind := range Kinds {
		d.Entries[kind] = map[string]*jsondoc.Object{}
		paths, err := files.Matching(filepath.Join(dir, string(kind)+"s"), "*.json")
		if err != nil {
			found.Add(err)
		}
		for _, path := range paths {
			if doc, err := jsondoc.Read(path); err == nil {
				d.Entries[kind][strings.TrimSuffix(filepath.Base(path), ".json")] = doc
			} else {
				found.Add(err)
			}
		}
	}
	return d, found
}

// Path is the file of an entry.
func (d Directory) Path(kind Kind, name string) string {
	return filepath.Join(d.Dir, string(kind)+"s", name+".json")
}

// Names lists the entries of a kind.
func (d Directory) Names(kind Kind) []string { return slices.Sorted(maps.Keys(d.Entries[kind])) }

// Empty reports whether nobody and nothing is declared.
func (d Directory) Empty() bool {
	return !slices.ContainsFunc(Kinds, func(kind Kind) bool { return len(d.Entries[kind]) > 0 })
}

// StateOf is a user's state.
func StateOf(user *jsondoc.Object) string {
	return cmp.Or(strings.ToLower(user.String("state")), Active)
}

// RolesOf lists a user's own roles and those of its groups.
func (d Directory) RolesOf(user *jsondoc.Object) []string {
	roles := user.Strings("roles")
	for _, group := range user.Strings("memberOf") {
		roles = append(roles, d.Entries[Group][group].Strings("roles")...)
	}
	return slices.Compact(slices.Sorted(slices.Values(roles)))
}

// Administrators lists the users in a state who are administrators.
func (d Directory) Administrators(states ...string) []string {
	return slices.DeleteFunc(d.Names(User), func(name string) bool {
		user := d.Entries[User][name]
		return !slices.Contains(states, StateOf(user)) ||
			!slices.ContainsFunc(append(d.RolesOf(user), user.Strings("memberOf")...), func(g string) bool { return slices.Contains(AdminGroups, g) })
	})
}

// A Reference is a field of one entry that names another.
type Reference struct {
	From        Kind
	Name, Field string
	To          Kind
	Target      string
}

// References lists them all.
func (d Directory) References() (list []Reference) {
	for _, kind := range Kinds {
		for _, name := range d.Names(kind) {
			for field, to := range references[kind] {
				for _, target := range d.Entries[kind][name].Names(field) {
					list = append(list, Reference{kind, name, field, to, target})
				}
			}
		}
	}
	return list
}
