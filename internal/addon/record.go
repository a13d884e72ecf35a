// Package addon is the registry of addons, and the rules by which it changes. addon-manager and the portal share it.
//
// The registry holds declarations only. An addon's app, tiles, space and slots are derived from its one file,
// so an install, a refresh and a removal each take effect whole or not at all.
package addon

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mothership/internal/addon/manifest"
	"mothership/internal/component/observe"
)

// A Record is addons/KEY.json.
type Record struct {
	Format  int    `json:"format"`
	Address string `json:"address"`
	// Module is the module that registered it, or "".
	Module string `json:"module,omitempty"`
	// Space holds its tiles, unless the manifest declares one.
	Space       string            `json:"space"`
	InstalledAt time.Time         `json:"installedAt"`
	RefreshedAt time.Time         `json:"refreshedAt"`
	Manifest    manifest.Manifest `json:"manifest"`
}

// An App is something that tiles link to, and that the proxy serves if it has a ProxyURL.
type App struct {
	Key string `json:"key"`
	manifest.Face
	Kind     string `json:"kind"`
	BaseURL  string `json:"baseUrl"`
	ProxyURL string `json:"proxyUrl"`
	Enabled  bool   `json:"enabled"`
	// Addon, here and in the types below, is the key of the addon that owns the entry. It is "" for one made by hand.
	Addon string `json:"addon,omitempty"`
}

// A Space is a section of the launchpad.
type Space struct {
	manifest.Space
	Addon string `json:"addon,omitempty"`
}

// A Tile is a link to an app, in a space.
type Tile struct {
	manifest.Tile
	App   string `json:"app"`
	Space string `json:"space"`
	Addon string `json:"addon,omitempty"`
}

// An Extension is a row of a slot.
type Extension struct {
	manifest.Slot
	Addon string `json:"addon,omitempty"`
}

// Key is the addon's name.
func (r Record) Key() string { return r.Manifest.Service }

// At is the address, which was checked when the record was read.
func (r Record) At() observe.Address {
	address, _ := observe.ParseAddress(r.Address)
	return address
}

// Components lists the addon's workloads.
func (r Record) Components() []manifest.Component { return r.Manifest.Group(r.At().Workload()) }

// App is the addon's app.
func (r Record) App() App {
	face := r.Manifest.UI.App
	return App{
		Key: r.Key(), Kind: "tool", BaseURL: manifest.PagePrefix + r.Key(), ProxyURL: r.Address, Enabled: true, Addon: r.Key(),
		Face: manifest.Face{Title: cmp.Or(face.Title, r.Key()), Description: cmp.Or(face.Description, "addon"), Icon: cmp.Or(face.Icon, "puzzle")},
	}
}

// OwnSpace is the space that the addon declares, or nil.
func (r Record) OwnSpace() *Space {
	declared := r.Manifest.UI.Space
	if declared == nil || strings.TrimSpace(declared.Key) == "" {
		return nil
	}
	key := strings.TrimSpace(declared.Key)
	return &Space{manifest.Space{Key: key, Title: cmp.Or(declared.Title, key), Ord: declared.Ord}, r.Key()}
}

// consoleOrd puts the tile of a console after those that are placed on purpose.
const consoleOrd = 900

// Tiles lists the addon's tiles.
func (r Record) Tiles() (tiles []Tile) {
	app, space, ui := r.App(), r.Space, r.Manifest.UI
	if own := r.OwnSpace(); own != nil {
		space = own.Key
	}
	if ui.Console && len(ui.Tiles) == 0 {
		return []Tile{{manifest.Tile{Key: "addon." + app.Key, Face: app.Face, Ord: consoleOrd}, app.Key, space, app.Key}}
	}
	for _, tile := range ui.Tiles {
		if tile.Usable() {
			tile.Key, tile.Icon = "addon."+app.Key+"."+strings.TrimSpace(tile.Key), cmp.Or(tile.Icon, app.Icon)
			tiles = append(tiles, Tile{tile, app.Key, space, app.Key})
		}
	}
	return distinct(tiles)
}

// Extensions lists the addon's slot rows.
func (r Record) Extensions() (rows []Extension) {
	for _, slot := range r.Manifest.UI.Slots {
		if slot.Usable() {
			slot.Key, slot.Kind = r.Key()+"."+cmp.Or(strings.TrimSpace(slot.Key), slot.Slot), cmp.Or(slot.Kind, "link")
			rows = append(rows, Extension{slot, r.Key()})
		}
	}
	return distinct(rows)
}

// distinct keeps the first entry of each key.
func distinct[T Entry](entries []T) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(entries, func(entry T) bool {
		key, _ := entry.identity()
		again := seen[key]
		seen[key] = true
		return again
	})
}
