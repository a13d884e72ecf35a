package identity

import "mothership/internal/engine"

// The kinds of node. Authentik keeps a role as a group.
const (
	KindGroup       = "group"
	KindUser        = "user"
	KindApplication = "application"
)

// People is the name of the graph of users and groups, and the owner of all of those. No module can have that name.
const People = "(identities)"

// A GroupSpec is a group or a role.
type GroupSpec struct {
	Kind        Kind   `json:"kind"`
	DisplayName string `json:"displayName"`
}

// A UserSpec is a user, with the groups and roles that it should have among ours.
type UserSpec struct {
	DisplayName string   `json:"displayName"`
	Email       string   `json:"email"`
	State       string   `json:"state"`
	Groups      []string `json:"groups"`
}

// Graph compiles a valid directory.
func (d Directory) Graph() engine.Graph {
	g := engine.Graph{Name: People}
	for _, kind := range []Kind{Role, Group} {
		for _, name := range d.Names(kind) {
			g.Nodes = append(g.Nodes, engine.NewNode(KindGroup, name, GroupSpec{kind, d.Entries[kind][name].String("displayName")}))
		}
	}
	for _, name := range d.Names(User) {
		user := d.Entries[User][name]
		spec := UserSpec{user.String("displayName"), user.String("primaryEmail"), StateOf(user), user.Strings("memberOf")}
		switch spec.State {
		case Planned:
			continue
		case Active:
			spec.Groups = append(spec.Groups, d.RolesOf(user)...)
		case Terminated:
			spec.Groups = nil
		}
		var needs []string
		for _, group := range spec.Groups {
			needs = append(needs, KindGroup+"/"+group)
		}
		g.Nodes = append(g.Nodes, engine.NewNode(KindUser, name, spec, needs...))
	}
	return g
}
