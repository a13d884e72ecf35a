package addon

import (
	"cmp"
	"slices"

	"mothership/internal/addon/manifest"
)

// A Catalog is what the launchpad and the slots are made of.
type Catalog struct {
	Apps       []App       `json:"apps"`
	Spaces     []Space     `json:"spaces"`
	Tiles      []Tile      `json:"tiles"`
	Extensions []Extension `json:"extensions"`
}

// An Entry is an App, a Space, a Tile or an Extension.
type Entry interface {
	identity() (key, owner string)
	check(c Catalog, origin string) error
}

func (a App) identity() (key, owner string)       { return a.Key, a.Addon }
func (s Space) identity() (key, owner string)     { return s.Key, s.Addon }
func (t Tile) identity() (key, owner string)      { return t.Key, t.Addon }
func (e Extension) identity() (key, owner string) { return e.Key, e.Addon }

func keyed[T Entry](key string) func(T) bool {
	return func(entry T) bool {
		own, _ := entry.identity()
		return own == key
	}
}

func find[T Entry](entries []T, key string) (entry T, found bool) {
	if i := slices.IndexFunc(entries, keyed[T](key)); i >= 0 {
		return entries[i], true
	}
	return entry, false
}

func ownersOf[T Entry](entries []T) map[string]string {
	owners := make(map[string]string, len(entries))
	for _, entry := range entries {
		key, owner := entry.identity()
		owners[key] = owner
	}
	return owners
}

func checkFree[T Entry](what string, wanted, taken []T) error {
	owners := ownersOf(taken)
	for _, entry := range wanted {
		key, _ := entry.identity()
		if owner, found := owners[key]; owner != "" {
			return Conflict.Errorf("the %s %q belongs to addon %q: change it in that addon's manifest", what, key, owner)
		} else if found {
			return Conflict.Errorf("the %s %q was registered by hand: delete it first", what, key)
		}
	}
	return nil
}

// yield is the hand-made catalog without what an adopted addon now declares itself.
func (c Catalog) yield(r Record) Catalog {
	return Catalog{except(c.Apps, []App{r.App()}), c.Spaces, except(c.Tiles, r.Tiles()), except(c.Extensions, r.Extensions())}
}

func except[T Entry](entries, unwanted []T) []T {
	owners := ownersOf(unwanted)
	return slices.DeleteFunc(slices.Clone(entries), func(entry T) bool {
		key, _ := entry.identity()
		_, found := owners[key]
		return found
	})
}

// Catalog joins what the addons declare with what was registered by hand.
func (s State) Catalog() Catalog {
	c := Catalog{[]App{}, append([]Space{}, s.hand.Spaces...), []Tile{}, []Extension{}}
	for _, r := range s.Records {
		c.Apps, c.Tiles, c.Extensions = append(c.Apps, r.App()), append(c.Tiles, r.Tiles()...), append(c.Extensions, r.Extensions()...)
		if space := r.OwnSpace(); space != nil {
			c.Spaces = append(c.Spaces, *space)
		}
	}
	c.Apps, c.Spaces = distinct(append(c.Apps, s.hand.Apps...)), distinct(c.Spaces)
	c.Tiles, c.Extensions = distinct(append(c.Tiles, s.hand.Tiles...)), distinct(append(c.Extensions, s.hand.Extensions...))
	slices.SortStableFunc(c.Spaces, func(a, b Space) int { return cmp.Compare(a.Ord, b.Ord) })
	slices.SortStableFunc(c.Tiles, func(a, b Tile) int { return cmp.Compare(a.Ord, b.Ord) })
	slices.SortStableFunc(c.Extensions, func(a, b Extension) int { return cmp.Compare(a.Ord, b.Ord) })
	return c
}

const defaultSpace = "apps"

// firstSpace is where tiles go by default, which is never another addon's own space.
func (s State) firstSpace() string {
	if len(s.hand.Spaces) == 0 {
		return defaultSpace
	}
	return slices.MinFunc(s.hand.Spaces, func(a, b Space) int { return cmp.Compare(a.Ord, b.Ord) }).Key
}

// A Shelf is a space with its tiles.
type Shelf struct {
	Space
	Tiles []Link `json:"tiles"`
}

// A Link is a tile with the URL that it opens.
type Link struct {
	Tile
	URL string `json:"url"`
	// Module is set for the tile of a module's address.
	Module string `json:"module,omitempty"`
}

// Launchpad lists the spaces that hold a tile of an enabled app.
func (c Catalog) Launchpad(admin bool) []Shelf {
	apps, links, spaces := map[string]App{}, map[string][]Link{}, slices.Clone(c.Spaces)
	for _, app := range c.Apps {
		apps[app.Key] = app
	}
	for _, tile := range c.Tiles {
		if app := apps[tile.App]; app.Enabled && (admin || tile.Role != "admin") {
			links[tile.Space] = append(links[tile.Space], Link{Tile: tile, URL: manifest.Link(app.BaseURL, tile.Target)})
			spaces = append(spaces, Space{Space: manifest.Space{Key: tile.Space, Title: tile.Space}})
		}
	}
	shelves := []Shelf{}
	for _, space := range distinct(spaces) {
		if links[space.Key] != nil {
			shelves = append(shelves, Shelf{space, links[space.Key]})
		}
	}
	slices.SortStableFunc(shelves, func(a, b Shelf) int { return cmp.Compare(a.Ord, b.Ord) })
	return shelves
}
