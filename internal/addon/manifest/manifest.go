// Package manifest reads and checks what an addon declares about itself. Fields that it does not know are dropped.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/files"
)

// A Manifest is an addon's declaration. docs/addons.md explains the fields.
type Manifest struct {
	Service    string      `json:"service"`
	Kind       string      `json:"kind,omitempty"`
	Version    string      `json:"version,omitempty"`
	ProxyKey   string      `json:"proxyKey,omitempty"`
	Commands   []Command   `json:"commands,omitempty"`
	Checks     []Check     `json:"checks,omitempty"`
	Topics     []string    `json:"topics,omitempty"`
	Components []Component `json:"components,omitempty"`
	Setup      *Setup      `json:"setup,omitempty"`
	UI         UI          `json:"ui,omitzero"`
}

// A Command is a request that a command line client can offer.
type Command struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Method  string `json:"method"`
	Path    string `json:"path"`
	Role    string `json:"role,omitempty"`
}

// A Check is a probe that a client can run.
type Check struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// The roles of a component.
const (
	Primary  = "primary"
	Required = "required"
	Optional = "optional"
)

// A Component is one workload of the addon.
type Component struct {
	Name     string   `json:"name"`
	Workload string   `json:"workload"`
	Role     string   `json:"role"`
	Summary  string   `json:"summary"`
	Topics   []string `json:"topics,omitempty"`
}

// Setup says where the addon tells how far it is configured.
type Setup struct {
	Path     string    `json:"path"`
	Sections []Section `json:"sections"`
}

// A Section is one line of the setup checklist.
type Section struct {
	Key         string `json:"key"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
	Target      string `json:"target"`
	Ord         int    `json:"ord"`
}

// UI is how the addon appears.
type UI struct {
	App     Face   `json:"app,omitzero"`
	Console bool   `json:"console,omitempty"`
	Space   *Space `json:"space,omitempty"`
	Tiles   []Tile `json:"tiles,omitempty"`
	Slots   []Slot `json:"slots,omitempty"`
}

// A Face is what an app or a tile shows.
type Face struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Icon        string `json:"icon"`
}

// A Space is a section of the launchpad.
type Space struct {
	Key   string `json:"key"`
	Title string `json:"title"`
	Ord   int    `json:"ord"`
}

// A Tile is a link on the launchpad.
type Tile struct {
	Key string `json:"key"`
	Face
	Target string `json:"target"`
	Ord    int    `json:"ord"`
	// Role "admin" hides it from other users. The addon still checks each bearer itself.
	Role string `json:"role,omitempty"`
}

// A Slot is a link or an action that other apps show at a named place.
type Slot struct {
	Key    string `json:"key"`
	Slot   string `json:"slot"`
	Kind   string `json:"kind"`
	Label  string `json:"label"`
	Icon   string `json:"icon"`
	URL    string `json:"url"`
	Method string `json:"method"`
	Ord    int    `json:"ord"`
}

// Decode reads a manifest that came from source, and trims its names.
func Decode(source string, raw []byte) (m Manifest, err error) {
	text, err := files.Text(source, raw)
	if err != nil {
		return m, err
	}
	var mistyped *json.UnmarshalTypeError
	var syntax *json.SyntaxError
	switch err := json.Unmarshal(text, &m); {
	case errors.As(err, &mistyped):
		kind := mistyped.Type.Kind().String()
		words := map[string]string{"int": "a whole number", "bool": "true or false", "string": "text", "slice": "a list"}
		return m, fmt.Errorf("%s: %s: must be %s, not a JSON %s", source, cmp.Or(mistyped.Field, "the manifest"), cmp.Or(words[kind], "an object"), mistyped.Value)
	case errors.As(err, &syntax):
		return m, fmt.Errorf("%s:%d: not JSON: %w", source, 1+bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n")), err)
	case err != nil:
		return m, fmt.Errorf("%s: %w", source, err)
	}
	m.Service = strings.TrimSpace(m.Service)
	for i := range m.Components {
		c := &m.Components[i]
		c.Name, c.Workload, c.Role = strings.TrimSpace(c.Name), strings.TrimSpace(c.Workload), strings.TrimSpace(c.Role)
		c.Topics = slices.DeleteFunc(c.Topics, func(topic string) bool { return strings.TrimSpace(topic) == "" })
	}
	return m, nil
}

// Same reports whether two manifests declare the same. Layout and unknown fields do not count; the order of lists does.
func (m Manifest) Same(other Manifest) bool {
	a, _ := json.Marshal(m)
	b, _ := json.Marshal(other)
	return bytes.Equal(a, b)
}

// Group returns the components. Without any, the workload that serves the manifest is the primary.
func (m Manifest) Group(workload string) []Component {
	if len(m.Components) == 0 {
		return []Component{{Name: m.Service, Workload: workload, Role: Primary}}
	}
	return m.Components
}

// Checklist returns the setup with its sections titled and in order, or nil if there is none.
func (m Manifest) Checklist() *Setup {
	if m.Setup == nil {
		return nil
	}
	sections := append([]Section{}, m.Setup.Sections...)
	slices.SortStableFunc(sections, func(a, b Section) int { return cmp.Compare(a.Ord, b.Ord) })
	for i, s := range sections {
		sections[i].Title = cmp.Or(strings.TrimSpace(s.Title), s.Key)
	}
	return &Setup{m.Setup.Path, sections}
}

// Usable reports whether the tile says enough to be shown. Others are skipped.
func (t Tile) Usable() bool {
	return strings.TrimSpace(t.Key) != "" && strings.TrimSpace(t.Title) != ""
}

// Usable reports whether the slot says enough to be shown. Others are skipped.
func (s Slot) Usable() bool {
	return strings.TrimSpace(s.Slot) != "" && strings.TrimSpace(s.Label) != "" && strings.TrimSpace(s.URL) != ""
}
