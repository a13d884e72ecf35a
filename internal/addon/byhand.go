package addon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"mothership/internal/addon/manifest"
	"mothership/internal/component/observe"
	"mothership/internal/site"
)

// A Collection is one kind of entry that can be registered by hand.
type Collection[T Entry] struct {
	noun  string
	blank T
	of    func(*Catalog) *[]T
}

// The collections.
var (
	Apps       = Collection[App]{"app", App{Kind: "tool", Enabled: true}, func(c *Catalog) *[]App { return &c.Apps }}
	Spaces     = Collection[Space]{"space", Space{}, func(c *Catalog) *[]Space { return &c.Spaces }}
	Tiles      = Collection[Tile]{"tile", Tile{Space: defaultSpace}, func(c *Catalog) *[]Tile { return &c.Tiles }}
	Extensions = Collection[Extension]{"slot row", Extension{Slot: manifest.Slot{Kind: "link"}}, func(c *Catalog) *[]Extension { return &c.Extensions }}
)

// In lists the collection's entries.
func (k Collection[T]) In(c Catalog) []T { return *k.of(&c) }

// Put makes an entry from JSON or, given a key, changes the fields of that entry which the JSON has.
func (k Collection[T]) Put(ctx context.Context, g Registry, key string, fields json.RawMessage) (entry T, err error) {
	err = k.edit(ctx, g, key, func(all Catalog, own *[]T) error {
		at := slices.IndexFunc(*own, keyed[T](key))
		if entry = k.blank; at >= 0 {
			entry = (*own)[at]
		}
		if err := json.Unmarshal(fields, &entry); err != nil {
			return BadRequest.Errorf("the request is no %s: %w", k.noun, err)
		}
		given, owner := entry.identity()
		if owner != "" || at >= 0 && given != key {
			return Invalid.Errorf("the key and the addon of a %s cannot be changed", k.noun)
		}
		if err := cmp.Or(site.CheckName(k.noun, given), entry.check(all, g.Origin)); err != nil {
			return Refusal{Invalid, err}
		}
		if at >= 0 {
			(*own)[at] = entry
			return nil
		}
		*own = append(*own, entry)
		return checkFree(k.noun, []T{entry}, k.In(all))
	})
	return entry, err
}

// Delete removes an entry that was made by hand.
func (k Collection[T]) Delete(ctx context.Context, g Registry, key string) error {
	return k.edit(ctx, g, key, func(_ Catalog, own *[]T) error {
		*own = slices.DeleteFunc(*own, keyed[T](key))
		return nil
	})
}

// edit changes the hand-made entries, among which key must be unless it is "".
func (k Collection[T]) edit(ctx context.Context, g Registry, key string, do func(all Catalog, own *[]T) error) error {
	return g.change(ctx, func(s State) error {
		if err := s.whole(); err != nil {
			return err
		}
		all := s.Catalog()
		entry, found := find(k.In(all), key)
		if _, owner := entry.identity(); owner != "" {
			return checkFree(k.noun, []T{entry}, k.In(all))
		} else if key != "" && !found {
			return NotFound.Errorf("there is no %s %q", k.noun, key)
		}
		if err := do(all, k.of(&s.hand)); err != nil {
			return err
		}
		return g.saveHand(s.hand)
	})
}

var webLink = regexp.MustCompile(`^(https?://[^\s\\]+|/([^/\s\\][^\s\\]*)?)$`)

func (a App) check(Catalog, string) error {
	if !webLink.MatchString(a.BaseURL) {
		return fmt.Errorf("baseUrl: %q is neither a path nor an http(s) URL", a.BaseURL)
	}
	if _, err := observe.ParseAddress(a.ProxyURL); a.ProxyURL != "" && err != nil {
		return fmt.Errorf("proxyUrl: %w", err)
	}
	return nil
}

func (s Space) check(Catalog, string) error {
	if s.Title == "" {
		return errors.New("title: is missing")
	}
	return nil
}

func (t Tile) check(c Catalog, _ string) error {
	if _, found := find(c.Apps, t.App); !found {
		return fmt.Errorf("app: there is no app %q", t.App)
	}
	if !t.Usable() {
		return errors.New("title: is missing")
	}
	if err := manifest.CheckTarget(t.Target); err != nil {
		return fmt.Errorf("target: %w", err)
	}
	return nil
}

func (e Extension) check(_ Catalog, origin string) error {
	if !e.Usable() {
		return errors.New("it needs a slot, a label and a url")
	}
	if field, err := e.Check(origin, manifest.ProxyPrefix); err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}
