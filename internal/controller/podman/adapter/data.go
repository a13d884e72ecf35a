package adapter

import (
	"context"
	"errors"
	"strings"
	"time"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/helper"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

func (a adapter) Places(ctx context.Context, g engine.Graph) ([]history.Place, error) {
	d, err := a.NewDriver(g)
	if err != nil {
		return nil, err
	}
	return d.Places(ctx)
}

func (a adapter) Volumes(ctx context.Context) (map[string]time.Time, error) {
	return VolumeTimes(ctx, a.Client)
}

// VolumeTimes says when each volume of a Podman was made.
func VolumeTimes(ctx context.Context, client *api.Client) (map[string]time.Time, error) {
	volumes, err := client.Volumes(ctx)
	created := map[string]time.Time{}
	for name, volume := range volumes {
		created[name] = volume.CreatedAt
	}
	return created, err
}

func (a adapter) EnsureVolumes(ctx context.Context, g engine.Graph, names []string) error {
	d, err := a.NewDriver(g)
	if err != nil {
		return err
	}
	return d.EnsureVolumes(ctx, names)
}

func (a adapter) RemoveVolume(ctx context.Context, name string) error {
	return a.Client.RemoveVolume(ctx, name)
}

func (a adapter) MakeStore(ctx context.Context) (string, error) {
	volume, err := a.Client.CreateVolume(ctx, a.StoreName(), "", nil, map[string]string{label.Snapshots: a.Record.Name})
	if err != nil {
		return "", err
	}
	return volume.Mountpoint, nil
}

func (a adapter) Mounts(ctx context.Context, storeFolder string, places, all []history.Place) (map[string]copier.Mount, error) {
	volumes, err := a.Client.Volumes(ctx)
	mounts := map[string]copier.Mount{}
	for _, place := range places {
		mount := copier.Mount{Place: place, Path: place.Source}
		if place.IsVolume() && volumes[place.Source] == nil {
			continue
		} else if place.IsVolume() {
			mount.Path = driver.HostPath(volumes[place.Source])
		}
		if mount.Path != "" {
			mount.Skip = within(mount.Path, append(history.Sources(all), storeFolder, a.Env.Config.Dir))
		}
		mounts[place.Source] = mount
	}
	return mounts, err
}

func (a adapter) StartCopier(ctx context.Context, mounts []copier.Mount) (*copier.Session, error) {
	return helper.Start(ctx, a.Env, a.StoreName(), a.StoreName(), mounts)
}

func (a adapter) HoldsDatabase(source string) bool {
	d, err := a.NewDriver(a.Record.Graph)
	return err != nil || d.HoldsDatabase(source) // a database is the safer guess
}

func (a adapter) Obstacles(ctx context.Context, g engine.Graph, sources []string) (map[string]string, error) {
	d, err := a.NewDriver(g)
	if err != nil {
		return nil, err
	}
	volumes, err := a.Client.Volumes(ctx)
	if _, problem := d.Places(ctx); err != nil || problem != nil {
		return nil, errors.Join(err, problem)
	}
	obstacles := map[string]string{}
	for _, source := range sources {
		other, err := d.OtherWriter(ctx, source)
		switch live := volumes[source]; {
		case err != nil:
			return nil, err
		case other != "":
			obstacles[source] = other + " writes there too"
		case live != nil && driver.HostPath(live) == "":
			obstacles[source] = "it is no volume on a local disk"
		}
	}
	return obstacles, nil
}

// within lists those of some paths that lie below a folder, from that folder.
func within(folder string, paths []string) (inside []string) {
	for _, path := range paths {
		if path != folder && topology.Within(path, folder) {
			inside = append(inside, strings.TrimPrefix(path, folder))
		}
	}
	return inside
}
