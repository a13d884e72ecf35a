package driver

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A mounted is what a container has at one path: a volume by its name, or a path of the host.
type mounted struct {
	source   string
	writable bool
}

func declared(spec *topology.Container, image *api.Image) map[string]mounted {
	at := map[string]mounted{}
	for _, mount := range declaredMounts(spec, image) {
		at[mount.Path] = mounted{mount.Volume, !mount.ReadOnly}
	}
	for target, bind := range spec.Binds {
		at[target] = mounted{bind.Source, !bind.ReadOnly() && !store.IsSystemPath(bind.Source)}
	}
	return at
}

// mountedBefore is what a container of the former graph had. The new image stands in for its own.
func (d *Driver) mountedBefore(name string, image *api.Image) map[string]mounted {
	at := declared(d.former[name], image)
	for path, volume := range d.Record.Containers[name].Carried {
		at[path] = mounted{volume, true}
	}
	return at
}

// mountedAfter is what a container of this graph will have.
func (d *Driver) mountedAfter(name string, image *api.Image) map[string]mounted {
	spec, carried := d.Specs[name], d.Record.Containers[name].Carried
	at := declared(spec, image)
	for _, path := range dataPaths(spec, image, carried) {
		if at[path].source == "" && !spec.Covers(path) {
			at[path] = mounted{cmp.Or(carried[path], carriedName(name, path)), true}
		}
	}
	return at
}

// uses reports whether any of some containers declares a volume or a path of the host, or a folder above that path.
func uses(specs map[string]*topology.Container, source string) bool {
	for _, spec := range specs {
		above := func(folder string) bool { return topology.Within(source, folder) }
		if slices.Contains(spec.Volumes(), source) || slices.ContainsFunc(spec.WrittenFolders(), above) {
			return true
		}
	}
	return false
}

// checkMoves refuses a container in which a path that held data would start with something else.
// A container with a new name is compared with those that go.
func (d *Driver) checkMoves(name string, image *api.Image) error {
	if !d.GuardMoves || d.StartEmpty {
		return nil
	}
	after, renamed := d.mountedAfter(name, image), d.former[name] == nil
	for _, earlier := range slices.Sorted(maps.Keys(d.former)) {
		if earlier != name && (!renamed || d.Specs[earlier] != nil) {
			continue
		}
		before := d.mountedBefore(earlier, image)
		for _, path := range slices.Sorted(maps.Keys(before)) {
			if !d.leavesBehind(before[path], after[path], renamed) {
				continue
			}
			if err := d.settleMove(path, before[path].source, after[path].source); err != nil {
				return err
			}
		}
	}

	return nil
}

func (d *Driver) leavesBehind(before, after mounted, renamed bool) bool {
	exists := path.IsAbs(before.source) || d.volumes[before.source] != nil
	switch {
	case !before.writable || !exists || before.source == after.source:
		return false
	case renamed:
		return after.source != "" && !uses(d.Specs, before.source) && !uses(d.former, after.source)
	case after.source == "":
		return !uses(d.Specs, before.source)
	}
	return true
}

// DataMoved is the reason of the fault of a container that would leave its data behind.
const DataMoved = "data-moved"

// settleMove accepts a move that the owner has consented to, and refuses any other with the ways out.
func (d *Driver) settleMove(at, from, to string) error {
	isVolume := to != "" && !path.IsAbs(to)
	fresh := isVolume && d.volumes[to] == nil
	// A rollback leaves such a volume behind. The data in it is older than that in the volume which has served since.
	stale := isVolume && !fresh && label.Owner(d.Key, d.volumes[to].Labels) == d.Record.Name && !uses(d.former, to)
	switch {
	case (fresh || stale) && d.CarryData:
		d.Moves[to] = from
		return nil
	case !fresh && to != "" && d.Adopt:
		return nil
	}
	now, way := "nothing would be mounted there", "keep that mount"
	switch {
	case fresh:
		now, way = fmt.Sprintf("the new volume %s would start empty", to), "carry the data over with "+d.Remedy("--carry-data", true)
	case stale:
		now = to + " would take its place"
		way = fmt.Sprintf("carry the data over with %s, which sets aside what %s holds; if that has the data, run %s",
			d.Remedy("--carry-data", true), to, d.Remedy("--adopt", true))
	case to != "":
		now, way = to+" would take its place", "if that has the data, run "+d.Remedy("--adopt", true)
	}
	fault := &engine.Fault{Class: engine.Permanent, Reason: DataMoved}
	fault.Err = fmt.Errorf("its data at %s is in %s, and %s: %s, or do without it with %s",
		at, history.Place{Source: from}, now, way, d.Remedy("--start-empty", true))
	if fresh || stale {
		fault.Consent = "--carry-data"
	} else if to != "" {
		fault.Consent = "--adopt"
	}
	return fault
}

// FreshVolumes lists the volumes that the containers of this graph will use, and that do not exist yet. It follows Pin.
func (d *Driver) FreshVolumes() (names []string) {
	names = slices.Collect(maps.Keys(d.volumeSpecs))
	for name, spec := range d.Specs {
		if image := d.images.byID(spec.ImageID); image != nil {
			for _, m := range d.mountedAfter(name, image) {
				names = append(names, m.source)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return path.IsAbs(name) || d.volumes[name] != nil })
}
