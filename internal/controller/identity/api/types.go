package api

import (
	"maps"
	"time"
)

// Attributes are an object's free fields. Ours are under "tappaas", as on existing sites.
type Attributes map[string]any

// Kind says what we made a group or user for, or is "" if it is foreign.
func (a Attributes) Kind() string {
	ours, _ := a["tappaas"].(map[string]any)
	kind, _ := ours["kind"].(string)
	return kind
}

// Marked returns the attributes with our mark, and all others as they are.
func (a Attributes) Marked(kind string) Attributes {
	marked, ours := Attributes{}, map[string]any{}
	maps.Copy(marked, a)
	if earlier, ok := a["tappaas"].(map[string]any); ok {
		maps.Copy(ours, earlier)
	}
	ours["kind"], marked["tappaas"] = kind, ours
	return marked
}

// A User is a person or a service account.
type User struct {
	PK                    int
	Username, Name, Email string
	Type                  string
	Active                bool     `json:"is_active"`
	Superuser             bool     `json:"is_superuser"`
	Groups                []string // their keys
	Attributes            Attributes
}

// A Group is also how a role is kept.
type Group struct {
	PK, Name   string
	Superuser  bool `json:"is_superuser"`
	Attributes Attributes
}

// An Application is what people sign in to.
type Application struct {
	PK, Slug  string
	Provider  int
	Publisher string `json:"meta_publisher"`
	LaunchURL string `json:"meta_launch_url"`
}

// A Provider is of OIDC or of a proxy.
type Provider struct {
	PK           int
	Name         string
	Application  string `json:"assigned_application_slug"`
	ClientID     string `json:"client_id"`
	ClientType   string `json:"client_type"`
	ClientSecret string `json:"client_secret"`
	ExternalHost string `json:"external_host"`
	Mode         string
	Mappings     []string               `json:"property_mappings"`
	RedirectURIs []struct{ URL string } `json:"redirect_uris"`
	// GrantTypes is nil before 2026.5. From then on, an empty list blocks every sign-in.
	GrantTypes []string `json:"grant_types"`
}

// A Binding lets a group into an application.
type Binding struct {
	PK, Group string
	Order     int
}

// An Outpost serves proxy providers.
type Outpost struct {
	PK, Managed string
	Providers   []int
	Config      map[string]any
}

// A Token is one for the API. Authentik gives one that is expiring a new key when it expires.
type Token struct {
	Identifier string
	Expiring   bool
	Expires    time.Time
}

// A Named object is a flow, a scope mapping or a signing key.
type Named struct {
	PK, Name, Slug, Managed string
	Scope                   string `json:"scope_name"`
}
