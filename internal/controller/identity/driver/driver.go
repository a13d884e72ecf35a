// Package driver holds the two Authentik drivers of the engine: one for people, and one for an application.
package driver

import (
	"context"
	"net/http"
	"net/url"
	"slices"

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

// Converge plans a graph of people or of one application, and with apply also does its steps.
func Converge(ctx context.Context, env local.Env, client api.Client, g engine.Graph, adopt, apply bool) (engine.Result, error) {
	p, app := &people{client: client, remaining: map[realm]bool{}}, &application{client: client, env: env, owner: g.Name}
	var d engine.Driver[struct{}] = p
	if g.Name != identity.People {
		d = app
	}
	result, err := engine.Converge(ctx, d, engine.Request{Graph: g, Adopt: adopt}, apply, engine.Options{Log: env.Log, Tries: 3})
	result.Notes = slices.Concat(p.notes, app.accessNotes(), app.notes(err == nil && result.OK()))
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
