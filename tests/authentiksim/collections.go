package authentiksim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// The collections.
const (
	Users        = "core/users"
	Groups       = "core/groups"
	Applications = "core/applications"
	OIDC         = "providers/oauth2"
	Proxies      = "providers/proxy"
	Bindings     = "policies/bindings"
	Outposts     = "outposts/instances"
	Tokens       = "core/tokens"
	flows        = "flows/instances"
	scopes       = "propertymappings/provider/scope"
	keys         = "crypto/certificatekeypairs"
)

type collection struct {
	key, unique, required string
	numbered              bool   // its pk is a number, and no UUID
	defaults              string // the JSON of the fields that a new row gets
}

const (
	someUUID = `"00000000-0000-4000-8000-000000000000"`
	someTime = `"2026-01-01T00:00:00Z"`
	names    = `"component": "", "verbose_name": "", "verbose_name_plural": "", "meta_model_name": ""`
	provider = names + `, "property_mappings": [], "redirect_uris": [], "assigned_application_slug": "", "assigned_application_name": "",
		"assigned_backchannel_application_slug": "", "assigned_backchannel_application_name": ""`
)

// A row has the fields of every version from 2025.2 on, so that each one's schema takes it.
var collections = map[string]collection{
	Users: {"pk", "username", "username name", true, `"is_active": true, "groups": [], "groups_obj": null, "roles_obj": null, "email": "", "avatar": "", "uid": "",
		"attributes": {}, "type": "internal", "uuid": ` + someUUID + `, "date_joined": ` + someTime + `, "password_change_date": ` + someTime + `, "last_updated": ` + someTime},
	Groups: {"pk", "name", "name", false, `"num_pk": 1, "is_superuser": false, "attributes": {}, "parents_obj": null, "users_obj": null, "roles_obj": [],
		"inherited_roles_obj": null, "parent_name": null, "children": [], "children_obj": null`},
	Applications: {"slug", "slug", "name slug", false, `"provider": null, "provider_obj": null, "backchannel_providers_obj": [], "launch_url": null,
		"meta_icon": "", "meta_icon_url": null, "meta_icon_themed_urls": null, "meta_publisher": ""`},
	OIDC:     {"pk", "name", "name authorization_flow invalidation_flow redirect_uris", true, provider},
	Proxies:  {"pk", "name", "name authorization_flow invalidation_flow external_host", true, provider + `, "outpost_set": []`},
	Bindings: {"pk", "", "target order", false, `"policy_obj": null, "group_obj": null, "user_obj": null`},
	Outposts: {"pk", "name", "name type providers config", false, `"providers_obj": [], "service_connection_obj": null, "refresh_interval_s": 1, "token_identifier": ""`},
	Tokens:   {"identifier", "identifier", "", false, `"intent": "api", "expiring": true, "expires": null`},
	flows: {"slug", "slug", "", false, `"policybindingmodel_ptr_id": ` + someUUID + `, "name": "f", "title": "f", "background_url": "", "background_themed_urls": null,
		"background": "", "stages": [], "policies": [], "cache_count": 0, "export_url": ""`},
	scopes: {"pk", "name", "", false, names + `, "expression": "return {}"`},
	keys: {"pk", "name", "", false, `"fingerprint_sha256": null, "fingerprint_sha1": null, "cert_expiry": null, "cert_subject": null, "private_key_available": true,
		"key_type": "rsa", "private_key_type": "rsa", "certificate_download_url": "", "private_key_download_url": "", "managed": null`},
}

// Add puts a row into a collection, as someone might by hand, and returns it.
func (a *Authentik) Add(name string, fields Object) (row Object) {
	if err := json.Unmarshal([]byte("{"+collections[name].defaults+"}"), &row); err != nil {
		panic(err)
	}
	a.serial++
	if row["pk"] = fmt.Sprintf("00000000-0000-4000-8000-%012d", a.serial); collections[name].numbered {
		row["pk"] = a.serial
	}
	if name == OIDC || name == Proxies {
		row["client_id"] = fmt.Sprint("client-", a.serial)
	}
	if name == OIDC {
		if row["client_secret"] = fmt.Sprint("hush-client-", a.serial); a.GrantTypes {
			row["grant_types"] = []any{}
		}
	}
	maps.Copy(row, fields)
	a.Rows[name] = append(a.Rows[name], row)
	return row
}

func (a *Authentik) seed() {
	admins := a.Add(Groups, Object{"name": "authentik Admins", "is_superuser": true})
	a.Add(Users, Object{"username": "akadmin", "name": "Default admin", "groups": []any{admins["pk"]}})
	a.Add(flows, Object{"slug": "default-provider-authorization-implicit-consent", "designation": "authorization"})
	a.Add(flows, Object{"slug": "default-provider-invalidation-flow", "designation": "invalidation"})
	for _, scope := range []string{"openid", "email", "profile", "offline_access"} {
		a.Add(scopes, Object{"name": "default " + scope, "scope_name": scope, "managed": "goauthentik.io/providers/oauth2/scope-" + scope})
	}
	a.Add(keys, Object{"name": "authentik Self-signed Certificate"})
	a.Add(Outposts, Object{
		"name": "authentik Embedded Outpost", "type": "proxy", "providers": []any{}, "managed": "goauthentik.io/outposts/embedded",
		"config": Object{"authentik_host": "", "log_level": "info"},
	})
	a.Add(Tokens, Object{"identifier": "authentik-bootstrap-token", "expiring": false})
}

// render adds the fields that Authentik derives.
func (a *Authentik) render(name string, row Object) Object {
	row = maps.Clone(row)
	switch name {
	case Users:
		row["is_superuser"] = slices.Contains(row["groups"].([]any), a.Rows[Groups][0]["pk"])
	case Tokens:
		row["user_obj"] = a.render(Users, a.Rows[Users][0])
	case OIDC, Proxies:
		if app := a.Find(Applications, "provider", row["pk"]); app != nil {
			row["assigned_application_slug"] = app["slug"]
		}
	}
	return row
}

func (a *Authentik) self() Object {
	me := a.render(Users, a.Rows[Users][0])
	me["groups"], me["roles"], me["settings"], me["system_permissions"] = []any{}, []any{}, Object{}, []any{}
	return me
}

// GroupsOf names a user's groups and roles, or is nil if there is no such user.
func (a *Authentik) GroupsOf(username string) (list []string) {
	a.Edit(func() {
		if user := a.Find(Users, "username", username); user != nil {
			list = []string{}
			for _, key := range user["groups"].([]any) {
				list = append(list, a.Find(Groups, "pk", key)["name"].(string))
			}
		}
	})
	slices.Sort(list)
	return list
}
