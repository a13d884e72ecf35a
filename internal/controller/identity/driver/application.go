package driver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mothership/internal/controller/identity/api"
	"mothership/internal/device/https"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/identity"
	"mothership/internal/site/local"
)

const (
	publisherPrefix = "Mothership for " // an application's publisher records whose it is
	oidcProviders   = "/providers/oauth2/"
	proxyProviders  = "/providers/proxy/"
)

// application keeps one module's application, with its bindings and its provider.
type application struct {
	client api.Client
	env    local.Env
	owner  string
	slug   string
	spec   identity.ApplicationSpec
	// deliver may be nil.
	deliver func(context.Context) error

	// What read saw. An app or provider without a key is absent.
	app       api.Application
	providers map[string]api.Provider // ours, by collection
	groups    map[string]api.Group
	bindings  []api.Binding
	scopes    []api.Named
	outpost   api.Outpost
}

func (a *application) Kinds() []string { return []string{identity.KindApplication} }

// Locks includes the outpost for a proxy provider, since the outpost's list of providers is written whole.
func (a *application) Locks(g engine.Graph) []string {
	names := []string{"application-" + identity.Slug(a.owner)}
	for _, node := range g.Nodes {
		var spec identity.ApplicationSpec
		if node.Decode(&spec) == nil && spec.RedirectURIs == nil {
			names = append(names, "outpost")
		}
	}
	return names
}

// FinalSteps hands the client over.
func (a *application) FinalSteps(reached bool) []engine.FinalStep {
	if a.deliver == nil || !reached {
		return nil
	}
	return []engine.FinalStep{{
		Key: engine.Key{Kind: "delivery", Name: a.slug}, Change: harmless("its guest gets the OIDC client"), Routine: true, Do: a.deliver,
	}}
}

func (a *application) path() string { return "/core/applications/" + a.slug + "/" }

func (a *application) providerName() string { return a.slug + " (Mothership)" }

func (a *application) collection() string {
	if a.spec.RedirectURIs != nil {
		return oidcProviders
	}
	return proxyProviders
}

func (a *application) Observe(ctx context.Context, g engine.Graph) ([]object, error) {
	a.slug = identity.Slug(a.owner)
	for _, node := range g.Nodes {
		if err := node.Decode(&a.spec); err != nil || node.Name != a.slug {
			return nil, errors.Join(err, fmt.Errorf("the graph of %q holds the application %q alone", a.owner, a.slug))
		}
	}
	if err := a.read(ctx); err != nil || a.app.PK == "" {
		return nil, err
	}
	o := object{Key: engine.Key{Kind: identity.KindApplication, Name: a.slug}}
	o.Removal = engine.Undeclared(engine.RevokesAccess, o.Kind)
	if owner, ours := strings.CutPrefix(a.app.Publisher, publisherPrefix); ours {
		o.Owner = owner
	}
	return []object{o}, nil
}

// read asks for the application by its slug, since the list of them is filtered and cached.
func (a *application) read(ctx context.Context) error {
	a.app, a.bindings, a.providers = api.Application{}, nil, map[string]api.Provider{}
	var reads errgroup.Group
	var oidc, proxies []api.Provider
	reads.Go(func() (err error) {
		if err = a.client.Call(ctx, http.MethodGet, a.path(), nil, &a.app); err == nil {
			a.bindings, err = api.List[api.Binding](ctx, a.client, "/policies/bindings/", url.Values{"target": {a.app.PK}})
		} else if https.Status(err) == http.StatusNotFound {
			return nil
		}
		return err
	})
	reads.Go(func() (err error) { a.groups, err = listGroups(ctx, a.client); return err })
	reads.Go(func() (err error) {
		oidc, err = api.List[api.Provider](ctx, a.client, oidcProviders, nil)
		return err
	})
	reads.Go(func() (err error) {
		proxies, err = api.List[api.Provider](ctx, a.client, proxyProviders, nil)
		return err
	})
	reads.Go(func() (err error) {
		a.scopes, err = api.List[api.Named](ctx, a.client, "/propertymappings/provider/scope/", nil)
		return err
	})
	reads.Go(func() error { return a.readOutpost(ctx) })
	if err := reads.Wait(); err != nil {
		return err
	}
	for _, provider := range slices.Concat(oidc, proxies) { // a proxy provider may be listed among the others too
		a.client.Conceal(provider.ClientSecret)
		if provider.PK == a.app.Provider || provider.Application == "" && provider.Name == a.providerName() && a.app.Provider == 0 {
			collection := oidcProviders
			if provider.ExternalHost != "" {
				collection = proxyProviders
			}
			a.providers = map[string]api.Provider{collection: provider}
		}
	}
	return nil
}

func (a *application) readOutpost(ctx context.Context) error {
	outposts, err := api.List[api.Outpost](ctx, a.client, "/outposts/instances/", url.Values{"managed__iexact": {"goauthentik.io/outposts/embedded"}})
	if len(outposts) > 0 {
		a.outpost = outposts[0]
	}
	return err
}

// A part is one thing that is not as it should be.
type part struct {
	change engine.Change
	mend   func(context.Context) error
}

func harmless(format string, args ...any) engine.Change {
	return engine.Describe(engine.Harmless, format, args...)
}

// parts returns all that differs, or why a person is needed. Bindings come before the provider, so the app is never open to all.
func (a *application) parts() (parts []part, err error) {
	if a.app.PK == "" || a.app.Publisher != publisherPrefix+a.owner || a.app.LaunchURL != a.spec.URL {
		parts = append(parts, part{harmless("the application is at %s", a.spec.URL), a.writeApplication})
	}
	access, err := a.accessParts()
	provider, problem := a.providerParts()
	return slices.Concat(parts, access, provider), errors.Join(err, problem)
}

func (a *application) Diff(_ engine.Node, live *object) engine.Diff {
	parts, err := a.parts()
	if err != nil {
		return engine.ByHand("%s", err)
	}
	var changes []engine.Change
	for _, p := range parts {
		changes = append(changes, p.change)
	}
	diff := engine.UpdateFor(changes...)
	diff.Warnings = a.foreignBindings()
	if live == nil {
		diff.Action = engine.Create
	}
	return diff
}

// Do mends part after part. Each keeps what it learns, for the next; a second try starts from a new look.
func (a *application) Do(ctx context.Context, w work) error {
	if err := a.read(ctx); err != nil {
		return err
	}
	if w.Action == engine.Delete {
		return a.remove(ctx)
	}
	parts, err := a.parts()
	for _, p := range parts {
		if err == nil {
			err = p.mend(ctx)
		}
	}
	return err
}

func (a *application) writeApplication(ctx context.Context) error {
	body := api.Body{"meta_publisher": publisherPrefix + a.owner, "meta_launch_url": a.spec.URL}
	if a.app.PK != "" {
		return a.client.Call(ctx, http.MethodPatch, a.path(), body, &a.app)
	}
	body["name"], body["slug"] = a.owner, a.slug
	return a.client.Call(ctx, http.MethodPost, "/core/applications/", body, &a.app)
}

// remove takes the provider first: the application is what records both as ours.
func (a *application) remove(ctx context.Context) error {
	if err := a.setClientAside(); err != nil {
		return err
	}
	for collection, provider := range a.providers {
		if err := a.client.Call(ctx, http.MethodDelete, fmt.Sprint(collection, provider.PK, "/"), nil, nil); err != nil {
			return err
		}
	}
	return errors.Join(a.client.Call(ctx, http.MethodDelete, a.path(), nil, nil), files.Remove(a.clientFile(".env")), files.Remove(a.clientFile(".secret")))
}
