// Package driver holds the two Authentik drivers of the engine: one for people, and one for an application.
package driver

import (
	"context"
	"net/http"
	"net/url"

	"mothership/internal/controller/identity/api"
	"mothership/internal/engine"
	"mothership/internal/identity"
	"mothership/internal/site/local"
)

// The drivers keep what they observed themselves, so an object has no state.
type (
	object = engine.Object[struct{}]
	work   = engine.Work[struct{}]
)

// A Pass is one plan or apply, of people or of one application.
type Pass struct {
	Request engine.Request
	Apply   bool
	// Deliver, if set, hands the application's OIDC client over, once all else is done.
	Deliver func(context.Context) error
}

// Converge plans a pass, and with Apply also does its steps.
func Converge(ctx context.Context, env local.Env, client api.Client, pass Pass) (engine.Result, error) {
	options := engine.Options{Log: env.Log, Locks: env.Config, Tries: 3}
	if pass.Request.Graph.Name == identity.People {
		return engine.Converge[struct{}](ctx, &people{client: client, remaining: map[realm]bool{}}, pass.Request, pass.Apply, options)
	}
	app := &application{client: client, env: env, owner: pass.Request.Graph.Name, deliver: pass.Deliver}
	result, err := engine.Converge[struct{}](ctx, app, pass.Request, pass.Apply, options)
	result.Notes = app.notes(err == nil && result.OK())
	return result, err
}

func listGroups(ctx context.Context, client api.Client) (map[string]api.Group, error) {
	list, err := api.List[api.Group](ctx, client, "/core/groups/", url.Values{"include_users": {"false"}})
	groups := map[string]api.Group{}
	for _, group := range list {
		if groups[group.Name].Attributes.Kind() == "" { // older versions allow a name twice, and ours is then the one meant
			groups[group.Name] = group
		}
	}
	return groups, err
}

// ensureGroup marks a group as ours, or makes it if it has no key.
func ensureGroup(ctx context.Context, client api.Client, name, kind string, group api.Group) (api.Group, error) {
	body := api.Body{"name": name, "attributes": group.Attributes.Marked(kind)}
	if group.PK != "" {
		return group, client.Call(ctx, http.MethodPatch, "/core/groups/"+group.PK+"/", body, nil)
	}
	err := client.Call(ctx, http.MethodPost, "/core/groups/", body, &group)
	if err != nil { // it may have been made, and older versions would make it twice
		err = engine.FinalFault(engine.FaultOf(err).Reason, err)
	}
	return group, err
}
