package driver

import (
	"fmt"
	"maps"
	"slices"

	"mothership/internal/controller/podman/probe"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/topology"
)

// Notes tell of a pause, of probes that cannot be made, and of volumes that stay behind.
func (d *Driver) Notes() (notes []string) {
	if err := d.Record.RequireStarted(); err != nil && len(d.Specs) > 0 {
		notes = append(notes, err.Error())
	} else if d.Record.Paused && len(d.Specs) > 0 {
		notes = append(notes, runner.PausedNote(d.Record.Name))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Specs)) {
		if spec := d.Specs[name]; probe.Unreachable(d.Client, spec) {
			const unprobed = "%s counts as ready once it runs: with a rootless or remote Podman, its probe needs port %d to be published"
			notes = append(notes, fmt.Sprintf(unprobed, name, spec.Health.Port))
		}
	}
	for _, folder := range d.unmarkedFolders() {
		notes = append(notes, fmt.Sprintf("a rollback does not restore %s by itself: if only this app writes there, mount it as %[1]s:snapshot", folder))
	}
	for _, name := range d.volumesLeft() {
		notes = append(notes, fmt.Sprintf("volume %s is kept, with its data; 'mothership container purge %[1]s' deletes it", name))
	}
	return notes
}

// volumesLeft lists the volumes of the recorded graph that this graph no longer uses.
func (d *Driver) volumesLeft() (names []string) {
	for _, node := range d.Record.Graph.Nodes {
		if _, declared := d.volumeSpecs[node.Name]; node.Kind == topology.KindVolume && !declared {
			names = append(names, node.Name)
		}
	}
	for name := range d.previous {
		if d.Specs[name] == nil {
			names = slices.AppendSeq(names, maps.Values(d.Record.Containers[name].Carried))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return d.volumes[name] == nil })
}
