package driver

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// fieldHashes has a keyed hash for each field of a definition that is set, and for each of its variables and files.
// It is stored in a label, so that one list of containers shows what has changed without showing any value.
func fieldHashes(key store.Key, spec *topology.Container) map[string]string {
	hashes, definition := map[string]string{}, spec.Definition
	add := func(field string, parts ...string) { hashes[field] = key.Digest(append(parts, field)...)[:12] }
	for name, value := range definition.Env {
		add("env."+name, value.Text, value.Digest)
	}
	for path, value := range definition.Files {
		add("files."+path, value.Digest)
	}
	definition.Env, definition.Files = nil, nil
	for field, value := range definition.Fields() {
		add(field, string(value))
	}
	if spec.Job != nil {
		add(jobField, strconv.FormatBool(spec.IsScheduled()))
	}
	return hashes
}

// labelledHashes returns the fieldHashes that a container was made with. Without the label, every field counts as added.
func labelledHashes(c api.Container) (hashes map[string]string) {
	_ = json.Unmarshal([]byte(c.Labels[label.Spec]), &hashes)
	return hashes
}

// hasChanged reports whether a container of the graph is new, or another than in the recorded graph.
func (d *Driver) hasChanged(name string) bool {
	now, before := d.Specs[name], d.previous[name]
	return before == nil || now.ImageID != before.ImageID || !maps.Equal(fieldHashes(d.Key, now), fieldHashes(d.Key, before))
}

// isMadeAnew reports whether the plan creates or replaces a container that is no job.
func (d *Driver) isMadeAnew(name string) bool {
	return d.live[name] == nil || len(d.drift(name, d.Specs[name], d.live[name])) > 0
}

func (d *Driver) diffContainer(name string, live *object) engine.Diff {
	spec := d.Specs[name]
	if refusal, refused := d.guardData(name, spec); refused {
		return refusal
	}
	if spec.Job != nil {
		return d.diffJob(name, live)
	}
	if live == nil {
		return engine.Missing(topology.KindContainer)
	}
	if changes := d.drift(name, spec, live); len(changes) > 0 {
		return engine.Diff{Action: engine.Replace, Changes: changes}
	}
	switch {
	case !live.State.Running():
		return engine.UpdateFor(engine.Set(engine.Harmless, "state", live.State.State, "running"))
	case d.Restart[name] != "":
		return engine.UpdateFor(engine.Describe(engine.Interrupts, "%s", d.Restart[name]))
	}
	return d.diffFollower(name)
}

// drift lists why a container has to be replaced.
func (d *Driver) drift(name string, spec *topology.Container, live *object) []engine.Change {
	c := live.State
	because := func(text string) []engine.Change {
		return []engine.Change{engine.Describe(engine.Interrupts, "%s", text)}
	}
	if live.Owner != d.Record.Name {
		return because("it is recreated from the topology")
	}
	if changes := append(imageChanges(c, spec), fieldChanges(labelledHashes(c), d.hashes[name], spec)...); len(changes) > 0 {
		return changes
	}
	networks, recorded := slices.Sorted(slices.Values(c.Networks)), d.Record.Containers[name].ID
	switch {
	case !slices.Equal(networks, spec.Networks):
		return []engine.Change{engine.Set(engine.Interrupts, "networks", networks, spec.Networks)}
	case recorded != "" && recorded != c.ID: // its labels were copied, and say nothing of how it was made
		return because("it was recreated by someone else, or by an apply that was cut short")
	case c.State == "removing" || c.State == "unknown":
		return because("state: " + c.State)
	case d.losesNetworkOwner(spec, c):
		return because("it shares the network stack of " + spec.NetworkOwner() + ", which is made anew")
	}
	return nil
}

func imageChanges(c api.Container, spec *topology.Container) []engine.Change {
	switch {
	case c.ImageID == spec.ImageID:
		return nil
	case c.Image == spec.Image:
		change := engine.Describe(engine.Interrupts, "image: %s has moved (%.12s -> %.12s)", spec.Image, c.ImageID, spec.ImageID)
		change.Field, change.From, change.To = "image", c.ImageID, spec.ImageID
		return []engine.Change{change}
	}
	return []engine.Change{engine.Set(engine.Interrupts, "image", c.Image, spec.Image)}
}

// fieldChanges compares the hashes of a container's fields with those of its spec.
func fieldChanges(have, want map[string]string, spec *topology.Container) (changes []engine.Change) {
	for field, hash := range want {
		change := engine.Change{Op: engine.OpChanged, Effect: engine.Interrupts, Field: field}
		switch {
		case have[field] == hash:
			continue
		case have[field] == "":
			change.Op = engine.OpAdded
		case spec.Postgres && field == "env."+topology.PasswordVariable:
			change.Text = "the password is changed in PostgreSQL too"
		case spec.Postgres && slices.Contains(firstStartOnly, field):
			change.Text = "PostgreSQL reads it on its first start only: change it in the database too"
		}
		changes = append(changes, change)
	}
	for field := range have {
		if want[field] == "" {
			changes = append(changes, engine.Change{Op: engine.OpRemoved, Effect: engine.Interrupts, Field: field})
		}
	}
	slices.SortFunc(changes, func(a, b engine.Change) int { return cmp.Compare(a.Field, b.Field) })
	return changes
}

var firstStartOnly = []string{"env.POSTGRES_USER", "env.POSTGRES_DB"}
