package addon

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"mothership/internal/addon/manifest"
)

// Replaced is the installed addon whose place an install takes.
type Replaced struct {
	Title   string `json:"title"`
	Version string `json:"version"`
	// Losses names what it has and its successor lacks.
	Losses []string `json:"losses"`
}

func replaced(old, r Record) *Replaced {
	losses := []string{}
	for _, tile := range except(old.Tiles(), r.Tiles()) {
		losses = append(losses, "tile "+tile.Title)
	}
	for _, row := range except(old.Extensions(), r.Extensions()) {
		losses = append(losses, "slot row "+row.Label)
	}
	for _, c := range old.Components() {
		if !slices.ContainsFunc(r.Components(), func(kept manifest.Component) bool { return kept.Workload == c.Workload }) {
			losses = append(losses, "workload "+c.Workload)
		}
	}
	if old.Manifest.Checklist() != nil && r.Manifest.Checklist() == nil {
		losses = append(losses, "the setup checklist")
	}
	return &Replaced{old.App().Title, old.Manifest.Version, losses}
}

// previewOf identifies what an install registers, and what it replaces. old is the zero value for a first install.
func previewOf(old, r Record) string {
	text, _ := json.Marshal([]any{old.Address, old.Manifest, r.Address, r.Manifest})
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// checkSuccession refuses an install that the asker has not seen, or that would take a module's addon away.
func checkSuccession(old Record, installed bool, r Record, request Request) error {
	switch {
	case request.Refresh && !installed:
		return NotFound.Errorf("addon %q is no longer installed, so there is nothing to refresh", r.Key())
	case request.Preview != "" && request.Preview != previewOf(old, r):
		return Conflict.Errorf("the addon has changed since the preview, so nothing was done: look at it again")
	case old.Module != "" && request.Module == "" && old.At() != r.At():
		return Conflict.Errorf("addon %q belongs to module %q, which runs it at %s: give the one at %s another key, or change that module's config",
			r.Key(), old.Module, old.Address, r.Address)
	}
	return nil
}
