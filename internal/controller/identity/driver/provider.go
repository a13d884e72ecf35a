package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"

	"mothership/internal/controller/identity/api"
	"mothership/internal/engine"
	"mothership/internal/identity"
)

func sorted(list []string) []string { return slices.Sorted(slices.Values(list)) }

func (a *application) providerParts() (parts []part, err error) {
	have, exists := a.providers[a.collection()]
	if !exists && a.app.Provider != 0 {
		return nil, fmt.Errorf("application %s has a provider of another kind: delete that in Authentik", a.slug)
	}
	// A proxy provider's mode is sent every time: without it, Authentik validates the request as one of another mode.
	fields, differs := api.Body{"external_host": a.spec.URL, "mode": "forward_single"}, have.ExternalHost != a.spec.URL || have.Mode != "forward_single"
	if a.collection() == oidcProviders {
		if fields, differs, err = a.oidcFields(have); err != nil {
			return nil, err
		}
	}
	if differs {
		parts = append(parts, part{harmless("its provider is set up"), func(ctx context.Context) error { return a.writeProvider(ctx, fields) }})
	}
	if !exists || a.app.Provider != have.PK {
		parts = append(parts, part{harmless("its provider is attached"), func(ctx context.Context) error {
			return a.client.Call(ctx, http.MethodPatch, a.path(), api.Body{"provider": a.providers[a.collection()].PK}, nil)
		}})
	}
	switch stored, _ := os.ReadFile(a.clientFile(".env")); {
	case a.owner == identity.PortalClient: // it has no secret
	case a.collection() == oidcProviders && string(stored) != a.clientSettings(have):
		parts = append(parts, part{harmless("its client's secret is stored"), a.storeClient})
	case a.collection() == proxyProviders && a.outpost.PK == "":
		return nil, errors.New("there is no embedded outpost in Authentik to serve its provider")
	case a.collection() == proxyProviders && !slices.Contains(a.outpost.Providers, have.PK):
		parts = append(parts, part{harmless("the outpost serves it"), a.joinOutpost})
	}
	if a.collection() == proxyProviders && lacksHost(a.outpost) {
		parts = append(parts, part{harmless("the outpost sends browsers to %s to sign in", a.client.URL()), a.setOutpostHost})
	}
	return parts, nil
}

func (a *application) oidcFields(have api.Provider) (fields api.Body, differs bool, err error) {
	var mappings, uris []string
	for _, scope := range slices.Concat([]string{"openid", "email", "profile"}, a.spec.Scopes) {
		i := slices.IndexFunc(a.scopes, func(m api.Named) bool { return m.Scope == scope && m.Managed != "" })
		if i < 0 {
			i = slices.IndexFunc(a.scopes, func(m api.Named) bool { return m.Scope == scope || m.Name == scope })
		}
		if i < 0 {
			return nil, false, fmt.Errorf("there is no scope mapping %q in Authentik", scope)
		}
		mappings = append(mappings, a.scopes[i].PK)
	}
	for _, uri := range have.RedirectURIs {
		uris = append(uris, uri.URL)
	}
	var redirects []api.Body
	for _, uri := range a.spec.RedirectURIs {
		redirects = append(redirects, api.Body{"matching_mode": "strict", "url": uri})
	}
	mappings = slices.Compact(sorted(mappings))
	differs = !slices.Equal(sorted(uris), sorted(a.spec.RedirectURIs)) || !slices.Equal(sorted(have.Mappings), mappings) || lacksGrants(have)
	fields = api.Body{"redirect_uris": redirects, "property_mappings": mappings}
	if a.owner == identity.PortalClient {
		fields["client_type"], fields["client_id"] = "public", a.owner
		differs = differs || have.ClientType != "public" || have.ClientID != a.owner
	}
	return fields, differs, nil
}

func lacksGrants(p api.Provider) bool { return p.GrantTypes != nil && len(p.GrantTypes) == 0 }

func (a *application) writeProvider(ctx context.Context, fields api.Body) (err error) {
	provider, exists := a.providers[a.collection()]
	if !exists {
		if provider, err = a.createProvider(ctx, fields); err != nil {
			return err
		}
	}
	if a.collection() == oidcProviders && lacksGrants(provider) {
		fields["grant_types"], exists = []string{"authorization_code", "refresh_token"}, true
	}
	if exists {
		err = a.client.Call(ctx, http.MethodPatch, fmt.Sprint(a.collection(), provider.PK, "/"), fields, &provider)
	}
	a.client.Conceal(provider.ClientSecret)
	a.providers[a.collection()] = provider
	return err
}

func (a *application) createProvider(ctx context.Context, fields api.Body) (provider api.Provider, err error) {
	body := api.Body{"name": a.providerName()}
	maps.Copy(body, fields)
	first := func(field, path, key, value string) {
		found, problem := api.List[api.Named](ctx, a.client, path, url.Values{key: {value}})
		if problem == nil && len(found) == 0 {
			problem = engine.PermanentFault("refused", fmt.Errorf("there is nothing in Authentik's %s with %s=%s", path, key, value))
		}
		if err = errors.Join(err, problem); problem == nil {
			body[field] = found[max(0, slices.IndexFunc(found, func(n api.Named) bool { return n.Name == "authentik Self-signed Certificate" }))].PK
		}
	}
	first("authorization_flow", "/flows/instances/", "slug", "default-provider-authorization-implicit-consent")
	first("invalidation_flow", "/flows/instances/", "slug", "default-provider-invalidation-flow")
	if a.collection() == oidcProviders {
		body["client_type"] = cmp.Or(body["client_type"], "confidential")
		first("signing_key", "/crypto/certificatekeypairs/", "has_key", "true")
		err = errors.Join(err, a.takeClientUp(body))
	}
	if err == nil {
		err = a.client.Call(ctx, http.MethodPost, a.collection(), body, &provider)
	}
	return provider, err
}

func (a *application) issuer() string {
	return fmt.Sprintf("%s/application/o/%s/", a.client.URL(), a.slug)
}

// notes says how to hand over a foreign application, or once all is done what the portal's settings still lack.
func (a *application) notes(done bool) []string {
	if a.spec.URL != "" && a.app.PK != "" && a.app.Publisher != publisherPrefix+a.owner {
		return []string{fmt.Sprintf("To hand application %s over, set its publisher in Authentik to %q.", a.slug, publisherPrefix+a.owner)}
	}
	portal := a.env.Settings.Portal
	if !done || a.owner != identity.PortalClient || portal.Origin() == a.spec.URL && portal.Issuer == a.issuer() && portal.ClientID == a.owner {
		return nil
	}
	return []string{fmt.Sprintf("Put this in the settings, and restart addon-portal and portal-executor:\n[portal]\nurl = %q\nissuer = %q\nclient_id = %q",
		a.spec.URL, a.issuer(), a.owner)}
}

// joinOutpost writes the outpost's whole list, so it reads that afresh.
func (a *application) joinOutpost(ctx context.Context) error {
	if err := a.readOutpost(ctx); err != nil {
		return err
	}
	providers := append(a.outpost.Providers, a.providers[proxyProviders].PK)
	return a.client.Call(ctx, http.MethodPatch, "/outposts/instances/"+a.outpost.PK+"/", api.Body{"providers": providers}, nil)
}

// lacksHost reports whether an outpost has no address of Authentik, as a new one has not. It then sends browsers to localhost.
func lacksHost(outpost api.Outpost) bool {
	host, _ := outpost.Config["authentik_host"].(string)
	return host == ""
}

// setOutpostHost writes the outpost's whole config, with all else as it is.
func (a *application) setOutpostHost(ctx context.Context) error {
	config := api.Body{}
	maps.Copy(config, a.outpost.Config)
	config["authentik_host"] = a.client.URL()
	return a.client.Call(ctx, http.MethodPatch, "/outposts/instances/"+a.outpost.PK+"/", api.Body{"config": config}, nil)
}
