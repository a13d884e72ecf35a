// Package api is the portal's own API, below /api/portal. docs/portal.md lists its routes.
package api

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/wire"
	"mothership/internal/files"
	"mothership/internal/site/local"
	"mothership/internal/tool/portal/auth"
	"mothership/internal/tool/portal/live"
)

// patience is how long a listing waits to learn whether a refresh is available. A later answer shows in the next one.
const patience = 100 * time.Millisecond

type server struct {
	*live.Source
	env    local.Env
	guard  *auth.Guard
	routes *http.ServeMux
	runs   *files.Memo[[]briefRun]
}

// Route adds the API's routes.
func Route(routes *http.ServeMux, env local.Env, source *live.Source, guard *auth.Guard) {
	s := server{source, env, guard, routes, new(files.Memo[[]briefRun])}
	s.handle("GET /cli/discovery", s.reading(s.discovery))
	s.handle("GET /launchpad", guard.SignedIn(s.reading(func(r *http.Request, state *live.State) (any, error) {
		return s.launchpad(state, auth.UserOf(r), s.Overview(routesAge)), nil
	})))
	s.handle("GET /slots/{slot}", guard.SignedIn(s.reading(s.slot)))
	s.handle("GET /events", guard.SignedIn(http.HandlerFunc(s.events)))
	for pattern, answer := range map[string]wire.Func{
		"GET /addons": s.reading(func(_ *http.Request, state *live.State) (any, error) {
			return s.Served.Rows(state.Records, s.View(0), patience), nil
		}),
		"GET /addons/{key}": s.reading(s.row),
		"POST /addons":      s.install,
		"DELETE /addons/{key}": func(r *http.Request) (any, error) {
			return s.Registry.Remove(r.Context(), s.View(0), r.PathValue("key"))
		},
		"GET /operator": s.reading(func(_ *http.Request, state *live.State) (any, error) { return state.Operator(s.View(0)), nil }),
		"GET /site":     s.site,
		"GET /overview": func(r *http.Request) (any, error) { return s.watched(r, "/overview") },

		"GET /modules/{name}/generations": s.generations,
	} {
		s.handle(pattern, guard.Admin(answer))
	}
	s.handle("POST /actions/plan", guard.Acting(wire.Func(s.plan)))
	s.handle("POST /actions", guard.Acting(wire.Func(s.confirm)))
	s.handle("GET /actions", guard.Acting(wire.Func(s.actions)))
	s.handle("GET /modules/{name}/backups", guard.Acting(wire.Func(s.backups)))
	s.handle("GET /modules/{name}/logs", guard.Acting(http.HandlerFunc(s.logs)))
	collection(s, "/apps", addon.Apps)
	collection(s, "/spaces", addon.Spaces)
	collection(s, "/tiles", addon.Tiles)
	collection(s, "/extensions", addon.Extensions, auth.SlotWriter)
}

func (s server) handle(pattern string, handler http.Handler) {
	s.routes.Handle(strings.Replace(pattern, " ", " /api/portal", 1), handler)
}

func (s server) reading(answer func(*http.Request, *live.State) (any, error)) wire.Func {
	return func(r *http.Request) (any, error) {
		state, err := s.State()
		if err != nil {
			return nil, err
		}
		return answer(r, state)
	}
}

func (s server) discovery(_ *http.Request, state *live.State) (any, error) {
	document := map[string]any{"capabilityVersion": 1, "services": s.Served.Discover(state.State, s.View(live.Interval))}
	if portal := s.env.Settings.Portal; portal.Issuer != "" {
		document["auth"] = map[string]string{"issuer": portal.Issuer, "clientId": portal.ClientID}
	}
	return document, nil
}

func (s server) slot(r *http.Request, state *live.State) (any, error) {
	rows := slices.DeleteFunc(slices.Clone(state.Extensions), func(e addon.Extension) bool { return e.Slot.Slot != r.PathValue("slot") })
	for i, row := range rows {
		if strings.HasPrefix(row.URL, "/") {
			rows[i].URL = s.Registry.Origin + row.URL
		}
	}
	return rows, nil
}

func (s server) row(r *http.Request, state *live.State) (any, error) {
	record, err := state.Get(r.PathValue("key"))
	if err != nil {
		return nil, err
	}
	return s.Served.Rows([]addon.Record{record}, s.View(0), patience)[0], nil
}

func (s server) install(r *http.Request) (any, error) {
	var request addon.Request
	if err := wire.Read(r, &request); err != nil {
		return nil, err
	}
	out, err := s.Registry.Install(r.Context(), s.View(0), request)
	if err == nil && !out.DryRun {
		s.env.Log.Infof("%q registered addon %s at %s", auth.UserOf(r).Name, out.Key, out.App.ProxyURL)
	}
	return out, err
}

// collection adds the routes of one kind of entry. Users with one of roles may use them as admins do.
func collection[T addon.Entry](s server, path string, kind addon.Collection[T], roles ...string) {
	put := func(r *http.Request) (any, error) {
		var fields json.RawMessage
		if err := wire.Read(r, &fields); err != nil {
			return nil, err
		}
		return kind.Put(r.Context(), s.Registry, r.PathValue("key"), fields)
	}
	for pattern, answer := range map[string]wire.Func{
		"GET " + path:              s.reading(func(_ *http.Request, state *live.State) (any, error) { return kind.In(state.Catalog), nil }),
		"POST " + path:             put,
		"PATCH " + path + "/{key}": put,
		"DELETE " + path + "/{key}": func(r *http.Request) (any, error) {
			return nil, kind.Delete(r.Context(), s.Registry, r.PathValue("key"))
		},
	} {
		s.handle(pattern, s.guard.Admin(answer, roles...))
	}
}
