package converge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/topology"
)

// fieldHashes has a keyed hash for each field of a definition that is set, and for each of its variables and files.
// It is stored in a label, so that one list of containers shows what has changed without showing any value.
func fieldHashes(key store.Key, definition topology.Definition) map[string]string {
	hashes := map[string]string{}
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
	return hashes
}

func (d *driver) diffContainer(name string, live *object) engine.Change {
	spec := d.specs[name]
	if refusal, refused := d.guardData(name, spec); refused {
		return refusal
	}
	if live == nil {
		return creation(topology.KindContainer)
	}
	if reasons := d.drift(name, spec, live); len(reasons) > 0 {
		return engine.Change{Action: engine.Replace, Reasons: reasons}
	}
	switch {
	case !live.State.Running():
		return engine.Change{Action: engine.Update, Reasons: []string{fmt.Sprintf("state: %s -> running", live.State.State)}}
	case d.restart[name] != "":
		return engine.Change{Action: engine.Update, Reasons: []string{d.restart[name]}}
	}
	return engine.Change{}
}

// drift lists why a container has to be replaced.
func (d *driver) drift(name string, spec *topology.Container, live *object) (reasons []string) {
	c := live.State
	if live.Owner != d.Record.Name {
		return []string{"it is made anew from the topology"}
	}
	if c.ImageID != spec.ImageID {
		if from := c.Image; from == spec.Image {
			reasons = append(reasons, fmt.Sprintf("image: %s has moved (%.12s -> %.12s)", from, c.ImageID, spec.ImageID))
		} else {
			reasons = append(reasons, fmt.Sprintf("image: %s -> %s", from, spec.Image))
		}
	}
	var have map[string]string
	_ = json.Unmarshal([]byte(c.Labels[store.LabelSpec]), &have) // without it every field counts as added
	want := d.hashes[name]
	var changes []string
	for field, hash := range want {
		switch {
		case have[field] == "":
			changes = append(changes, field+": added")
		case have[field] != hash && spec.Postgres && slices.Contains(firstStartOnly, field):
			changes = append(changes, field+": changed (PostgreSQL reads it on its first start only: change it in the database too)")
		case have[field] != hash:
			changes = append(changes, field+": changed")
		}
	}
	for field := range have {
		if want[field] == "" {
			changes = append(changes, field+": removed")
		}
	}
	slices.Sort(changes)
	if reasons = append(reasons, changes...); len(reasons) > 0 {
		return reasons
	}
	switch networks, recorded := slices.Sorted(slices.Values(c.Networks)), d.Record.Containers[name].ID; {
	case !slices.Equal(networks, spec.Networks):
		return []string{fmt.Sprintf("networks: [%s] -> [%s]", strings.Join(networks, " "), strings.Join(spec.Networks, " "))}
	case recorded != "" && recorded != c.ID: // its labels were copied, and say nothing of how it was made
		return []string{"it was made anew by someone else, or by an apply that was cut short"}
	case c.State == "removing" || c.State == "unknown":
		return []string{"state: " + c.State}
	}
	return nil
}

var firstStartOnly = []string{"env.POSTGRES_PASSWORD", "env.POSTGRES_USER", "env.POSTGRES_DB"}
