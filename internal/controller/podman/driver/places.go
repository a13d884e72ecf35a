package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/workload/history"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// Places lists what exists and is written by the recorded graph or by this one, and decides the care of each.
// The marks of this graph come before the recorded ones, so that a new mark counts at once.
func (d *Driver) Places(ctx context.Context) (places []history.Place, err error) {
	if d.volumes, err = d.Client.Volumes(ctx); err != nil {
		return nil, err
	}
	var sources []string
	for _, specs := range []map[string]*topology.Container{d.previous, d.Specs} {
		for name, spec := range specs {
			sources = append(sources, store.WrittenBy(spec, d.Record.Containers[name].Carried)...)
		}
	}
	slices.Sort(sources)
	sources = slices.DeleteFunc(slices.Compact(sources), func(source string) bool {
		return store.IsSystemPath(source) || !path.IsAbs(source) && d.volumes[source] == nil
	})
	if len(sources) == 0 {
		return nil, nil
	}
	others, err := d.writtenByOthers()
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		place := history.Place{Source: source, Care: topology.Untouched}
		if place.Why, err = d.whyUntouched(ctx, source, others); err != nil {
			return nil, err
		}
		if place.Why == "" {
			place.Care, place.Why = d.careOf(source)
		}
		places = append(places, place)
	}
	return places, nil
}

func (d *Driver) markOf(source string) topology.Care {
	if uses(d.Specs, source) {
		return topology.CareOf(d.graph, source)
	}
	return topology.CareOf(d.Record.Graph, source)
}

// writtenByOthers maps what other topologies write to one of their names.
func (d *Driver) writtenByOthers() (map[string]string, error) {
	records, _ := store.All(d.Env.Config, topology.Podman) // the containers of a record that cannot be read count as foreign writers
	writers := map[string]string{}
	for _, r := range records {
		sources, err := store.Written(r.Generation(0))
		if err != nil {
			return nil, err
		}
		for _, source := range slices.Concat(slices.Collect(maps.Values(sources))...) {
			if r.Name != d.Record.Name && !store.IsSystemPath(source) {
				writers[source] = r.Name
			}
		}
	}
	return writers, nil
}

// whyUntouched says why a source gets no snapshot, or returns "".
func (d *Driver) whyUntouched(ctx context.Context, source string, others map[string]string) (string, error) {
	if d.markOf(source) == topology.Untouched {
		return "it is marked as needing no snapshot", nil
	}
	for _, theirs := range slices.Sorted(maps.Keys(others)) {
		if topology.Within(source, theirs) || topology.Within(theirs, source) {
			return fmt.Sprintf("topology %s writes there too", others[theirs]), nil
		}
	}
	if path.IsAbs(source) {
		return "", nil
	}
	if HostPath(d.volumes[source]) == "" {
		return "it is not a volume on a local disk", nil
	}
	foreign, err := d.foreignWriter(ctx, source)
	if foreign != "" {
		return fmt.Sprintf("container %s writes there too", foreign), nil
	}
	return "", err
}

// foreignWriter names a running container outside the topology that writes to a volume, or returns "".
func (d *Driver) foreignWriter(ctx context.Context, volume string) (string, error) {
	users, err := d.Client.RunningOn(ctx, volume)
	for _, c := range users {
		if label.ContainerOwner(d.Key, c) == d.Record.Name {
			continue
		}
		if data, err := d.Client.Inspect(ctx, c.ID); err == nil && api.WritesTo(data, volume) {
			return c.Name(), nil
		}
	}
	return "", err
}

func (d *Driver) careOf(source string) (care topology.Care, why string) {
	isFolder := path.IsAbs(source) || d.volumes[source].Options["device"] != ""
	if !isFolder || d.markOf(source) == topology.Own || d.holdsDatabase(source) {
		return topology.Own, ""
	}
	return topology.Shared, "it is a folder of the host that others may use"
}

// holdsDatabase reports whether a source is mounted at a database's data directory, or at the folder just above.
func (d *Driver) holdsDatabase(source string) bool {
	for _, specs := range []map[string]*topology.Container{d.previous, d.Specs} {
		for _, spec := range specs {
			data := cmp.Or(spec.Env["PGDATA"].Text, topology.PostgresData)
			for at, m := range declared(spec, &api.Image{}) {
				if spec.Postgres && m.source == source && (at == data || at == path.Dir(data)) {
					return true
				}
			}
		}
	}
	return false
}

// HostPath is where a volume's files are on Podman's host, or "" for a volume that is only there while it is mounted.
func HostPath(volume *api.Volume) string {
	device, options := volume.Options["device"], strings.Split(volume.Options["o"], ",")
	switch {
	case volume.Driver != "local":
		return ""
	case device == "" && volume.Options["type"] == "":
		return volume.Mountpoint
	case slices.Contains(options, "bind") || slices.Contains(options, "rbind"):
		return device
	}
	return ""
}

// unmarkedFolders lists the new folders of the host that a rollback would not restore.
func (d *Driver) unmarkedFolders() (folders []string) {
	for _, spec := range d.Specs {
		folders = append(folders, spec.WrittenFolders()...)
	}
	slices.Sort(folders)
	return slices.DeleteFunc(slices.Compact(folders), func(source string) bool {
		return store.IsSystemPath(source) || uses(d.previous, source) || d.markOf(source) != "" || d.holdsDatabase(source)
	})
}
