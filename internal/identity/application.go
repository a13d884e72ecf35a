package identity

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/settings"
)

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
	if fields == nil && m.Fields.Get("identity") != nil { // the default would let in more people than were meant
		return spec, fmt.Errorf(`%s: identity: must be an object, such as {"groups": ["admin"]}`, module.File(m.Name))
	}
	spec = ApplicationSpec{URL: "https://" + domain, Groups: fields.Names("groups")}
	if fields.Bool("providesAdminRole", false) {
		spec.AdminGroup = m.Name + "-admins"
	}
	if service == ServiceOIDC {
		paths := fields.Names("oidcRedirectPaths")
		if len(paths) == 0 {
			paths = []string{"/apps/user_oidc/code"}
		}
		for _, path := range paths {
			spec.RedirectURIs = append(spec.RedirectURIs, spec.URL+"/"+strings.TrimPrefix(path, "/"))
		}
		spec.Scopes = fields.Names("scopes")
	}
	return spec, err
}

// ClientFile holds an OIDC client's settings as NAME=VALUE lines, and with the ending ".secret" its secret alone.
func ClientFile(root site.Root, slug, ending string) string {
	return root.State("secrets", ".oidc", slug+ending)
}

// PortalClient is the portal's application, and its client id.
// It is a public client: PKCE protects its code, so the portal, which can read no secret of the site's, needs none.
const PortalClient = "addon-portal"

// PortalGraph is the application of the portal that the settings describe.
func PortalGraph(portal settings.Portal) engine.Graph {
	return ApplicationGraph(PortalClient, ApplicationSpec{
		URL: portal.Origin(), RedirectURIs: []string{portal.Callback()}, AdminGroup: portal.AdminRole,
		Scopes: []string{"offline_access"}, // without it, Authentik renews no sign-in
	})
}
