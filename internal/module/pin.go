package module

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
)

// A Pin keeps updates away from a module, or from the whole site.
type Pin struct {
	// Until is when the pin ends. It is zero for a pin that lasts until it is removed.
	Until time.Time `json:"until,omitzero"`
	// By and At are unknown for a pin that is only the field "pinned" of the module's file.
	By     string    `json:"by,omitempty"`
	At     time.Time `json:"at,omitzero"`
	Reason string    `json:"reason,omitempty"`
}

// String says "pinned", with the end, the user and the reason where they are known.
func (p *Pin) String() string {
	text := "pinned"
	if !p.Until.IsZero() {
		text += " until " + site.ShowTime(p.Until)
	}
	if p.By != "" {
		text += " by " + p.By
	}
	if p.Reason != "" && p.Reason != "by "+p.By {
		text += ": " + p.Reason
	}
	return text
}

// Pins are the pins that are in force.
type Pins struct {
	// Site is nil unless the whole site is pinned.
	Site *Pin `json:"site,omitempty"`
	// Modules holds each module's own pin, by the module's name.
	Modules map[string]*Pin `json:"modules,omitempty"`
}

// Of returns the pin that binds a module: its own, else the site's, else nil.
func (p Pins) Of(name string) *Pin { return cmp.Or(p.Modules[name], p.Site) }

// SitePin returns the pin of the whole site, or nil.
func SitePin(root site.Root, now time.Time) (*Pin, error) {
	pins, err := storedPins(root, now)
	return pins.Site, err
}

// PinsFile is where the pins are recorded.
func PinsFile(root site.Root) string { return root.State("pins.json") }

// ReadPins returns the site's pin and the pins of the given modules. A pin that has ended is left out. It reads one small file.
// With an error, it still returns the pins that the modules' own files hold.
func ReadPins(root site.Root, modules []Module, now time.Time) (Pins, error) {
	stored, err := storedPins(root, now)
	pins := Pins{Site: stored.Site, Modules: map[string]*Pin{}}
	for _, m := range modules {
		pin := stored.Modules[m.Name]
		endless := pin != nil && pin.Until.IsZero()
		// The module's file alone says whether there is a pin without an end. The stored entry adds who set it, and when.
		switch reason := m.Pin(); {
		case reason != "" && endless && pin.Reason == reason:
			pins.Modules[m.Name] = pin
		case reason != "":
			pins.Modules[m.Name] = &Pin{Reason: reason}
		case pin != nil && !endless:
			pins.Modules[m.Name] = pin
		}
	}
	return pins, err
}

func storedPins(root site.Root, now time.Time) (Pins, error) {
	var pins Pins
	if _, err := files.ReadJSON(PinsFile(root), &pins); err != nil {
		return Pins{}, fmt.Errorf("cannot read the pins: %w; delete that file, and pin again what should be pinned", err)
	}
	ended := func(_ string, pin *Pin) bool { return pin == nil || !pin.Until.IsZero() && !now.Before(pin.Until) }
	maps.DeleteFunc(pins.Modules, ended)
	if ended("", pins.Site) {
		pins.Site = nil
	}
	return pins, nil
}

// StorePin records the pin of a module, or with the name "" of the site. A nil pin removes the record.
func StorePin(ctx context.Context, root site.Root, name string, pin *Pin) error {
	lock, err := root.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	pins, err := storedPins(root, time.Now())
	if err != nil {
		return err
	}
	switch {
	case name == "":
		pins.Site = pin
	case pin == nil:
		delete(pins.Modules, name)
	case pins.Modules == nil:
		pins.Modules = map[string]*Pin{name: pin}
	default:
		pins.Modules[name] = pin
	}
	if pins.Site == nil && len(pins.Modules) == 0 {
		return files.Remove(PinsFile(root))
	}
	return files.WriteJSON(PinsFile(root), pins, files.Public)
}
