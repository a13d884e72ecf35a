package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// VolumeMissing is the fault of a volume that has existed and is gone. It is never made again unasked.
const VolumeMissing = "volume-missing"

// Vanished is the message of that fault.
func Vanished(r *store.Record, volume string) string {
	return fmt.Sprintf("volume %s has vanished with its data: restore it and run %s, look for a snapshot with 'mothership container history %s', "+
		"or start empty with %s", volume, Remedy(r, "--adopt", false), r.Name, Remedy(r, "--start-empty", false))
}

// forgetVanished lets the volumes that have vanished be made anew, where the owner has consented or a copy will fill them.
func (d *Driver) forgetVanished() {
	for name := range d.Record.Volumes {
		if d.vanished(name) && (d.StartEmpty || slices.Contains(d.Refill, name)) {
			delete(d.Record.Volumes, name)
		}
	}
}

func (d *Driver) vanished(name string) bool {
	_, known := d.Record.Volumes[name]
	return known && d.volumes[name] == nil
}

func (d *Driver) alarm(volume string) engine.Diff {
	return engine.Alarm(VolumeMissing, "%s", Vanished(d.Record, volume))
}

func (d *Driver) diffVolume(name string) engine.Diff {
	spec, live := d.volumeSpecs[name], d.volumes[name]
	switch {
	case d.vanished(name):
		return d.alarm(name)
	case live == nil:
		return engine.Missing(topology.KindVolume)
	}
	options := maps.Clone(live.Options)
	maps.DeleteFunc(options, func(key, _ string) bool { return key == strings.ToUpper(key) }) // Podman derives these from the others
	if live.Driver != spec.Driver || !maps.Equal(options, spec.Options) {
		return engine.Alarm("volume-changed", "its driver or options differ from the existing volume's, and only deleting its data could change them: "+
			"put them back, or declare a volume of another name and copy the data")
	}
	return engine.Diff{}
}

// guardData refuses a container that would start without its data, or on data that it cannot read.
func (d *Driver) guardData(name string, spec *topology.Container) (refusal engine.Diff, refused bool) {
	carried := d.Record.Containers[name].Carried
	for _, volume := range append(spec.Volumes(), slices.Sorted(maps.Values(carried))...) {
		if d.vanished(volume) {
			return d.alarm(volume), true
		}
	}
	if err := d.checkData(name, spec, d.images.byID(spec.ImageID)); err != nil {
		fault := engine.FaultOf(err)
		refusal = engine.Alarm(fault.Reason, "%s", err)
		refusal.Consent = fault.Consent
		return refusal, true
	}
	return refusal, false
}

// checkData is the part of guardData that depends on the image, which may be nil.
func (d *Driver) checkData(name string, spec *topology.Container, image *api.Image) error {
	if image == nil {
		return nil
	}
	carried := d.Record.Containers[name].Carried
	mounts := declaredMounts(spec, image)
	for _, mount := range mounts {
		if volume := carried[mount.Path]; volume != "" && volume != mount.Volume {
			return engine.PermanentFault("data-hidden", fmt.Errorf("its data at %s is in volume %s, which mounting %s there would hide: "+
				"give the topology's volume that name, or copy the data and remove the topology first", mount.Path, volume, mount.Volume))
		}
	}
	for at, volume := range carried {
		if spec.Covers(at) {
			return engine.PermanentFault("data-hidden", fmt.Errorf("its data at %s is in volume %s, which another mount there would hide: "+
				"copy the data and remove the topology first", at, volume))
		}
		mounts = append(mounts, topology.Mount{Volume: volume, Path: at})
	}
	if err := d.checkMoves(name, image); err != nil || !spec.Postgres {
		return err
	}
	return refuseMajorChange(d.Record.Volumes[volumeAt(mounts, dataDirectory(spec, image))].Postgres, imageMajor(spec.Image, image), spec.Image)
}

// declaredMounts are those that the topology asks for, with dataVolume at its place.
func declaredMounts(spec *topology.Container, image *api.Image) []topology.Mount {
	mounts := slices.Clone(spec.Mounts)
	if spec.DataVolume != "" {
		at := dataDirectory(spec, image)
		if i := slices.IndexFunc(image.Volumes, func(volume string) bool { return topology.Within(at, volume) }); i >= 0 {
			at = image.Volumes[i]
		}
		if mount := (topology.Mount{Volume: spec.DataVolume, Path: at}); !slices.Contains(mounts, mount) {
			mounts = append(mounts, mount)
		}
	}
	return mounts
}

// onHost reports whether a path lies in a folder of the host.
func onHost(spec *topology.Container, at string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(spec.Binds)), func(target string) bool { return topology.Within(at, target) })
}

// volumeAt names the volume that a path lies on, or "".
func volumeAt(mounts []topology.Mount, at string) (volume string) {
	depth := 0
	for _, mount := range mounts {
		if topology.Within(at, mount.Path) && len(mount.Path) > depth {
			volume, depth = mount.Volume, len(mount.Path)
		}
	}
	return volume
}

// dataPaths lists the paths at which a container keeps data, whether or not its topology mounts anything there.
func dataPaths(spec *topology.Container, image *api.Image, carried map[string]string) []string {
	paths := slices.Concat(image.Volumes, slices.Collect(maps.Keys(carried)))
	data := dataDirectory(spec, image)
	covered := volumeAt(declaredMounts(spec, image), data) != "" || onHost(spec, data) ||
		slices.ContainsFunc(paths, func(p string) bool { return topology.Within(data, p) })
	if spec.Postgres && !covered {
		paths = append(paths, data)
	}
	return paths
}

// carriedName names the volume for a data path at which the topology mounts nothing.
func carriedName(container, path string) string {
	return container + "-" + strings.Trim(unsafeInName.ReplaceAllString(path, "-"), "-")
}

// mounts adds, to the declared ones, a named volume for every other place where the image keeps data.
// Podman would make those anonymous, and a new container would then start without what the old one stored.
func (d *Driver) mounts(ctx context.Context, w Work, spec *topology.Container, image *api.Image) ([]topology.Mount, error) {
	mounts := declaredMounts(spec, image)
	carried := map[string]string{}
	d.locked(func() { maps.Copy(carried, d.Record.Containers[w.Name].Carried) })
	places := dataPaths(spec, image, carried)
	var inherited map[string]string
	if w.Live != nil && (len(places) > 0 || w.Adopt) {
		var err error
		if inherited, err = d.volumesOf(ctx, w.Live.State.ID); err != nil {
			return nil, err
		}
	}
	if w.Adopt { // every volume that it has stays with it, whether or not the image asks for one there
		places = slices.AppendSeq(places, maps.Keys(inherited))
	}
	for _, place := range slices.Compact(slices.Sorted(slices.Values(places))) {
		if i := slices.IndexFunc(mounts, func(m topology.Mount) bool { return m.Path == place }); i >= 0 || spec.Covers(place) {
			if old := inherited[place]; w.Adopt && old != "" && (i < 0 || old != mounts[i].Volume) {
				return nil, engine.PermanentFault("data-hidden", fmt.Errorf("its data at %s is in volume %s: give the topology's volume that name", place, old))
			}
			delete(carried, place)
			continue
		}
		carried[place] = cmp.Or(carried[place], inherited[place], carriedName(w.Name, place))
		if volume := d.volumes[carried[place]]; volume != nil && inherited[place] == "" && !d.ownsVolume(volume) && !w.Adopt {
			return nil, engine.PermanentFault(engine.FaultForeign, fmt.Errorf("volume %s, which would hold its %s, exists and is not ours: declare and mount it", volume.Name, place))
		}
		if err := d.ensureVolume(ctx, carried[place], topology.Volume{}); err != nil {
			return nil, err
		}
		mounts = append(mounts, topology.Mount{Volume: carried[place], Path: place})
	}
	d.locked(func() { d.swaps[w.Name].carried = carried })
	return mounts, nil
}

func (d *Driver) ownsVolume(volume *api.Volume) (owns bool) {
	d.locked(func() { owns = d.Record.Volumes[volume.Name].Created.Equal(volume.CreatedAt) })
	return owns || label.Owner(d.Key, volume.Labels) == d.Record.Name
}

// volumesOf maps each path at which a container has a volume to that volume.
func (d *Driver) volumesOf(ctx context.Context, id string) (map[string]string, error) {
	data, err := d.Client.Inspect(ctx, id)
	if api.IsMissing(err) {
		return map[string]string{}, nil
	}
	if err != nil {
		return nil, err
	}
	volumes := map[string]string{}
	for _, mount := range data.Mounts {
		if mount.Name != "" {
			volumes[path.Clean(mount.Destination)] = mount.Name
		}
	}
	return volumes, nil
}

// ensureVolume makes a volume that was not there, and records that it exists.
func (d *Driver) ensureVolume(ctx context.Context, name string, spec topology.Volume) (err error) {
	volume := d.volumes[name]
	if volume == nil {
		if volume, err = d.Client.CreateVolume(ctx, name, spec.Driver, spec.Options, label.Of(d.Key, d.Record.Name)); err != nil {
			return err
		}
	}
	d.locked(func() { d.recordVolume(volume) })
	return nil
}

func (d *Driver) recordVolume(volume *api.Volume) {
	if !d.Record.Volumes[volume.Name].Created.Equal(volume.CreatedAt) {
		d.Record.Volumes[volume.Name] = store.Volume{Created: volume.CreatedAt}
	}
}

// confirmVolumes checks a container that has just been created. Podman quietly makes an empty volume for one that
// was deleted since it was observed; that one is taken away again, with the container.
func (d *Driver) confirmVolumes(ctx context.Context, id string, mounts []topology.Mount) error {
	for _, mount := range mounts {
		seen := d.volumes[mount.Volume]
		if seen == nil {
			continue
		}
		now, err := d.Client.Volume(ctx, mount.Volume)
		if err != nil {
			return err
		}
		if !now.CreatedAt.Equal(seen.CreatedAt) {
			return errors.Join(engine.FinalFault(VolumeMissing, errors.New(Vanished(d.Record, mount.Volume))),
				d.Client.Remove(ctx, id), d.Client.RemoveVolume(ctx, mount.Volume))
		}
	}
	return nil
}

// EnsureVolumes makes volumes of the graph before their containers are made.
func (d *Driver) EnsureVolumes(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := d.ensureVolume(ctx, name, d.volumeSpecs[name]); err != nil {
			return err
		}
	}
	return nil
}
