package identity

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site"
)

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

// An ApplicationSpec is one app's single sign-on: by OIDC if it has RedirectURIs, else by a proxy in front of URL.
type ApplicationSpec struct {
	URL          string   `json:"url"`
	RedirectURIs []string `json:"redirectUris,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
	// Groups may sign in. Without any, those of DefaultGroups that exist may.
	Groups []string `json:"groups,omitempty"`
	// AdminGroup is a further such group, which is made if it is missing.
	AdminGroup string `json:"adminGroup,omitempty"`
}

// DefaultGroups may sign in to an app that names none.
var DefaultGroups = []string{"users", "user", "admin", "root"}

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

// The services that give a module single sign-on.
const (
	ServiceOIDC  = "identity:identity"
	ServiceProxy = "identity:accessControl"
)

var notInSlug = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// Slug is a module's name in Authentik.
func Slug(name string) string { return notInSlug.ReplaceAllString(name, "-") }

// ApplicationGraph is the graph of one application, which belongs to owner.
func ApplicationGraph(owner string, spec ApplicationSpec) engine.Graph {
	return engine.Graph{Name: owner, Nodes: []engine.Node{engine.NewNode(KindApplication, Slug(owner), spec)}}
}

// ApplicationOf reads a module's field "identity" for one of the two services.
func ApplicationOf(root site.Root, s site.Site, m module.Module, service string) (spec ApplicationSpec, err error) {
	if slices.Contains(m.Dependencies(), ServiceOIDC) && slices.Contains(m.Dependencies(), ServiceProxy) {
		return spec, fmt.Errorf("%s: names both %s and %s, and an application has one provider: keep one", module.File(m.Name), ServiceOIDC, ServiceProxy)
	}
	domain, err := m.Domain(root, s)
	fields := m.Fields.Object("identity")
	spec = ApplicationSpec{URL: "https://" + domain, Groups: fields.Strings("groups")}
	if fields.Bool("providesAdminRole", false) {
		spec.AdminGroup = m.Name + "-admins"
	}
	if service == ServiceOIDC {
		paths := fields.Strings("oidcRedirectPaths")
		if len(paths) == 0 {
			paths = []string{"/apps/user_oidc/code"}
		}
		for _, path := range paths {
			spec.RedirectURIs = append(spec.RedirectURIs, spec.URL+"/"+strings.TrimPrefix(path, "/"))
		}
		spec.Scopes = fields.Strings("scopes")
	}
	return spec, err
}

// ClientFile holds an OIDC client's settings as NAME=VALUE lines, and with the ending ".secret" its secret alone.
func ClientFile(root site.Root, slug, ending string) string {
	return root.State("secrets", ".oidc", slug+ending)
}
