package addon

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"mothership/internal/addon/manifest"
	"mothership/internal/component/observe"
	"mothership/internal/files"
	"mothership/internal/files/finding"
)

// A Request asks to install the addon at an address, or to refresh it.
type Request struct {
	ProxyURL       string `json:"proxyUrl"`
	Space          string `json:"space"`
	PublicBase     string `json:"publicBase"`
	DryRun         bool   `json:"dryRun"`
	ReplaceAddress bool   `json:"replaceAddress"`
	// Key, if given, is the addon that must answer there.
	Key string `json:"key"`
	// Refresh refuses an addon that is not installed.
	Refresh bool `json:"refresh"`
	// Preview, if given, is that of a dry run. Nothing is registered but what that showed.
	Preview string `json:"preview"`
	// Module is the module that asks. Its config is the confirmation of a move.
	Module string `json:"-"`
}

// An Outcome is what an install did, or would do.
type Outcome struct {
	Key             string           `json:"key"`
	App             App              `json:"app"`
	Space           *Space           `json:"space"`
	Tiles           int              `json:"tiles"`
	Slots           int              `json:"slots"`
	Commands        int              `json:"commands"`
	Checks          int              `json:"checks"`
	Version         string           `json:"version"`
	Components      []ComponentState `json:"components"`
	Setup           *manifest.Setup  `json:"setup"`
	Refresh         bool             `json:"refresh"`
	Adopt           bool             `json:"adopt"`
	PreviousAddress string           `json:"previousAddress"`
	DryRun          bool             `json:"dryRun"`
	Replaces        *Replaced        `json:"replaces,omitempty"`
	Preview         string           `json:"preview"`
}

// Fetch pulls the manifest that a workload serves.
func Fetch(ctx context.Context, view observe.View, at observe.Address) (manifest.Manifest, error) {
	raw, err := view.Manifest(ctx, at)
	if err != nil {
		return manifest.Manifest{}, err
	}
	return manifest.Decode(at.String()+observe.ManifestPath, raw)
}

// Install pulls a manifest and registers it. The registry is not locked while the addon is waited for.
func (g Registry) Install(ctx context.Context, view observe.View, request Request) (out Outcome, err error) {
	r, err := g.pull(ctx, view, request)
	if err != nil {
		return out, err
	}
	if request.DryRun {
		s, err := g.Read()
		if err != nil {
			return out, err
		}
		return s.admit(&r, view, request)
	}
	err = g.change(ctx, func(s State) error {
		if out, err = s.admit(&r, view, request); err != nil {
			return err
		}
		return g.save(s, r)
	})
	return out, err
}

func (g Registry) pull(ctx context.Context, view observe.View, request Request) (r Record, err error) {
	if strings.TrimSpace(request.ProxyURL) == "" {
		return r, BadRequest.Errorf("give the addon's address, such as http://example:8080")
	}
	at, err := observe.ParseAddress(request.ProxyURL)
	if err == nil {
		r.Manifest, err = Fetch(ctx, view, at)
	}
	switch base := strings.TrimRight(request.PublicBase, "/"); {
	case errors.Is(err, observe.ErrUnseen):
		return r, Refusal{Unseen, err}
	case err != nil:
		return r, Refusal{Unreachable, err}
	case base != "" && !strings.EqualFold(base, g.Origin):
		return r, BadRequest.Errorf("publicBase %q is not the portal's origin, %s", base, g.Origin)
	}
	for _, f := range r.Manifest.Validate("the manifest of "+at.String(), at.Workload(), g.Origin) {
		if f.Severity == finding.Error {
			return r, Invalid.Errorf("%s: %s: %s", f.File, f.Field, f.Message)
		}
	}
	if request.Key != "" && request.Key != r.Key() {
		return r, Conflict.Errorf("%s now serves addon %q, not %q: remove the old one and install the new one", at, r.Key(), request.Key)
	}
	now := time.Now().UTC()
	r.Format, r.Address, r.InstalledAt, r.RefreshedAt = format, at.String(), now, now
	return r, nil
}

// replaces reports whether r takes the place of an installed addon. A module has one addon, even if its key changes.
func (r Record) replaces(old Record) bool {
	return old.Key() == r.Key() || r.Module != "" && old.Module == r.Module
}

// admit decides whether r may be registered, and completes it with what it keeps of its predecessor.
func (s State) admit(r *Record, view observe.View, request Request) (Outcome, error) {
	m := r.Manifest
	out := Outcome{
		Key: r.Key(), App: r.App(), Space: r.OwnSpace(), Tiles: len(r.Tiles()), Slots: len(r.Extensions()), DryRun: request.DryRun,
		Commands: len(m.Commands), Checks: len(m.Checks), Version: m.Version, Components: r.Observe(view), Setup: m.Checklist(),
	}
	if err := s.whole(); err != nil {
		return out, err
	}
	old, installed := s.Find(r.Key())
	if err := checkSuccession(old, installed, *r, request); err != nil {
		return out, err
	}
	out.Preview = previewOf(old, *r)
	r.Module, r.Space = cmp.Or(request.Module, old.Module), strings.TrimSpace(request.Space)
	if app, byHand := find(s.hand.Apps, r.Key()); byHand && !installed {
		if at, _ := observe.ParseAddress(app.ProxyURL); at != r.At() || strings.TrimRight(app.BaseURL, "/") != out.App.BaseURL {
			return out, Conflict.Errorf("the key %q belongs to an app that was registered by hand: delete that app, or rename the addon", r.Key())
		}
		out.Adopt = true
	}
	if out.Refresh = installed || out.Adopt; installed {
		r.InstalledAt, out.Replaces = old.InstalledAt, replaced(old, *r)
		if old.Module != "" && old.Module != r.Module {
			return out, Conflict.Errorf("addon %q belongs to module %q: give this one another key", r.Key(), old.Module)
		}
		if old.At() != r.At() {
			out.PreviousAddress = old.Address
		}
		if ownMove := request.Module != "" && old.Module != ""; old.At() != r.At() && !request.DryRun && !request.ReplaceAddress && !ownMove {
			return out, Conflict.Errorf("addon %q is installed at %s: confirm the move to %s with --replace-address (replaceAddress)", r.Key(), old.Address, r.Address)
		}
	}
	if request.Module != "" || request.Key != "" {
		r.Space = cmp.Or(r.Space, old.Space)
	}
	r.Space = cmp.Or(r.Space, s.firstSpace())
	others := s.without(r.replaces)
	if err := checkClaims(*r, claims(others.Records), view); err != nil {
		return out, err
	}
	if out.Adopt {
		others.hand = others.hand.yield(*r)
	}
	taken := others.Catalog()
	return out, cmp.Or(checkFree("tile", r.Tiles(), taken.Tiles), checkFree("slot row", r.Extensions(), taken.Extensions))
}

// save writes the record first: until the rest is done, it hides what it replaces.
func (g Registry) save(s State, r Record) error {
	if err := files.WriteJSON(g.path(r.Key()), r, files.Public); err != nil {
		return err
	}
	for _, old := range s.Records {
		if r.replaces(old) && old.Key() != r.Key() {
			if err := files.Remove(g.path(old.Key())); err != nil {
				return err
			}
		}
	}
	if _, adopted := find(s.hand.Apps, r.Key()); adopted {
		return g.saveHand(s.hand.yield(r))
	}
	return nil
}

// Restore puts a record back that a module had before a failed update, unless its place was taken since.
func (g Registry) Restore(ctx context.Context, r Record) error {
	return g.change(ctx, func(s State) error {
		request := Request{Module: r.Module, Space: r.Space}
		if _, err := s.admit(&r, observe.View{}, request); err != nil {
			return err
		}
		r.RefreshedAt = time.Now().UTC()
		return g.save(s, r)
	})
}
