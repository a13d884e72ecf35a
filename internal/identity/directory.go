// Package identity reads the site's people, which are files, and compiles them and modules' sign-on into graphs for identity-controller.
package identity

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/finding"
	"mothership/internal/jsondoc"
	"mothership/internal/site"
	"mothership/internal/site/schema"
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

var schemas = map[Kind]schema.Schema{
	Role: schema.Named("role"), Organization: schema.Named("organization"), Group: schema.Named("group"), User: schema.Named("user"),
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

// Named lists the names in a field that holds one or several.
func Named(doc *jsondoc.Object, field string) []string {
	if name := doc.String(field); name != "" {
		return []string{name}
	}
	return doc.Strings(field)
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
				for _, target := range Named(d.Entries[kind][name], field) {
					list = append(list, Reference{kind, name, field, to, target})
				}
			}
		}
	}
	return list
}

// Validate checks every entry, and what they say of each other.
func (d Directory) Validate() (found finding.List) {
	for _, kind := range Kinds {
		for name, doc := range d.Entries[kind] {
			path := d.Path(kind, name)
			if found = append(found, schemas[kind].Check(path, doc)...); doc.String("name") != name && doc.String("name") != "" {
				found.Errorf(path, "name", "is %q, and must be the file's name", doc.String("name"))
			}
			if err := site.CheckEmail(doc.String("primaryEmail")); doc.Has("primaryEmail") && err != nil {
				found.Errorf(path, "primaryEmail", "%s", err)
			}
			if kind == Group && d.Entries[Role][name] != nil {
				found.Errorf(path, "name", "a role has this name too, and Authentik keeps both as groups")
			}
			if kind == Organization && d.isOwnAncestor(name) {
				found.Errorf(path, "parentOrg", "leads back to this organization")
			}
		}
	}
	for _, r := range d.References() {
		if d.Entries[r.To][r.Target] == nil {
			found.Errorf(d.Path(r.From, r.Name), r.Field, "no %s %q%s", r.To, r.Target, finding.Suggest(r.Target, d.Names(r.To)))
		}
	}
	if gone := d.Administrators(Suspended, Terminated); len(gone) > 0 && len(d.Administrators(Active)) == 0 {
		found.Errorf(d.Path(User, gone[0]), "state", "%s", ErrLastAdministrator)
	}
	return found
}

// ErrLastAdministrator refuses what would lock everyone out.
var ErrLastAdministrator = fmt.Errorf("the last administrator cannot be removed or suspended: first give another active user the role %s", AdminGroups[1])

func (d Directory) isOwnAncestor(name string) bool {
	at := name
	for range d.Entries[Organization] {
		if at = d.Entries[Organization][at].String("parentOrg"); at == name || at == "" {
			break
		}
	}
	return at == name
}
