package identity

import (
	"fmt"

	"mothership/internal/files/finding"
	"mothership/internal/site"
	"mothership/internal/site/schema"
)

var schemas = map[Kind]schema.Schema{
	Role: schema.Named("role"), Organization: schema.Named("organization"), Group: schema.Named("group"), User: schema.Named("user"),
}

// Validate checks every entry, and what they say of each other.
func (d Directory) Validate() (found finding.List) {
	names := map[Kind][]string{}
	for _, kind := range Kinds {
		names[kind] = d.Names(kind)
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
			found.Errorf(d.Path(r.From, r.Name), r.Field, "no %s %q%s", r.To, r.Target, finding.Suggest(r.Target, names[r.To]))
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
