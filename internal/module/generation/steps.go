package generation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"mothership/internal/workload/history"
)

// A Step is a generation with what it changed. It names the fields of a config and never their values, which may be secret.
type Step struct {
	Generation int       `json:"generation"`
	Version    string    `json:"version"`
	Commit     string    `json:"commit"`
	At         time.Time `json:"at"`
	Current    bool      `json:"current"`
	// Snapshot is the time of the data that a rollback to it restores.
	Snapshot time.Time `json:"snapshot,omitzero"`
	// Changes are against the kept generation before it. The oldest has none.
	Changes []string `json:"changes"`
}

// Steps lists the generations, newest first. journal may be nil.
func (h *History) Steps(journal *history.Journal) []Step {
	steps := []Step{}
	for i, g := range slices.Backward(h.Generations) {
		step := Step{Generation: g.Number, Version: g.Version, Commit: g.Files.Commit, At: g.At, Current: g.Number == h.Current, Changes: []string{}}
		if i > 0 {
			before := h.Generations[i-1]
			step.Changes = append(changes(before, g), imageChanges(imagesOf(journal, before.Number), imagesOf(journal, g.Number))...)
		}
		if journal != nil && journal.DataOf(g.Number) != nil {
			step.Snapshot = journal.DataOf(g.Number).At
		}
		steps = append(steps, step)
	}
	return steps
}

func changes(from, to Generation) []string {
	found := []string{}
	if from.Version != to.Version {
		found = append(found, fmt.Sprintf("Version %s → %s", cmp.Or(from.Version, "?"), cmp.Or(to.Version, "?")))
	}
	if from.Files.Known() && to.Files.Known() && from.Files.Digest != to.Files.Digest {
		found = append(found, "The release's files")
	}
	var before, after map[string]any
	if json.Unmarshal(from.Config, &before) != nil || json.Unmarshal(to.Config, &after) != nil {
		return found
	}
	fields := slices.DeleteFunc(differing(before, after), func(field string) bool { return field == "version" || field == "updateTime" })
	if len(fields) > 0 {
		found = append(found, "Config: "+strings.Join(fields, ", "))
	}
	return found
}

// differing lists the keys whose values differ.
func differing[V any](a, b map[string]V) []string {
	keys := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
	return slices.DeleteFunc(keys, func(key string) bool { return reflect.DeepEqual(a[key], b[key]) })
}

// imagesOf maps each container of a generation to its image. It is nil if the generation's containers are unknown.
func imagesOf(journal *history.Journal, number int) map[string]string {
	if journal == nil {
		return nil
	}
	i := slices.IndexFunc(journal.Generations, func(g history.Generation) bool { return g.Number == number })
	if i < 0 {
		return nil
	}
	images := map[string]string{}
	for _, node := range journal.Generations[i].Graph.Nodes {
		var spec struct{ Image string }
		if json.Unmarshal(node.Spec, &spec) == nil && spec.Image != "" {
			images[node.Name] = spec.Image
		}
	}
	return images
}

func imageChanges(before, after map[string]string) (found []string) {
	if before == nil || after == nil {
		return nil
	}
	for _, name := range differing(before, after) {
		found = append(found, fmt.Sprintf("Container %s: %s → %s", name, cmp.Or(before[name], "none"), cmp.Or(after[name], "none")))
	}
	return found
}
