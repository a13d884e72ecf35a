package api

import (
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/access"
	"mothership/internal/addon/manifest"
	"mothership/internal/tool/portal/live"
)

// routesAge is how old the modules' addresses may be for a user who sees nothing else of the site.
const routesAge = 5 * time.Second

type shelves struct {
	Spaces []addon.Shelf `json:"spaces"`
	// Consoles maps the key of each app that can be framed to its title.
	Consoles map[string]string `json:"consoles"`
}

// launchpad starts with a tile for each module that has an address.
func (s server) launchpad(state *live.State, user access.User, overview live.Overview) shelves {
	out := shelves{state.Launchpad(user.Admin), map[string]string{}}
	for _, app := range state.Apps {
		if _, proxied := state.Proxied[app.Key]; proxied {
			out.Consoles[app.Key] = app.Title
		}
	}
	routed := addon.Shelf{Space: addon.Space{Space: manifest.Space{Key: "_modules", Title: "On this site"}}}
	for _, m := range overview.Routed {
		tile := manifest.Tile{Key: "_module." + m.Name, Face: manifest.Face{Title: m.Name, Description: m.URL}}
		routed.Tiles = append(routed.Tiles, addon.Link{Tile: addon.Tile{Tile: tile, Space: routed.Key}, URL: m.URL, Module: m.Name})
	}
	if routed.Tiles != nil {
		out.Spaces = append([]addon.Shelf{routed}, out.Spaces...)
	}
	return out
}
