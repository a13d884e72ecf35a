package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

// Purge deletes one of the site's volumes that no topology declares, or forgets one that has vanished.
// It reports whether there was anything to delete.
func Purge(ctx context.Context, env local.Env, client *api.Client, name string) (deleted bool, err error) {
	records, err := store.All(env.Config)
	if err != nil {
		return false, err
	}
	key, err := store.ReadKey(ctx, env.Config, false)
	if err != nil {
		return false, err
	}
	records = slices.DeleteFunc(records, func(r *store.Record) bool { _, known := r.Volumes[name]; return !known })
	volume, err := client.Volume(ctx, name)
	switch {
	case api.IsMissing(err) || err == nil && volume.Name != name: // Podman also takes the start of a name
		if len(records) == 0 {
			return false, fmt.Errorf("there is no volume %q", name)
		}
	case err != nil:
		return false, err
	default:
		if err := mayDelete(key, volume, records); err != nil {
			return false, err
		}
		if err := client.RemoveVolume(ctx, name); err != nil {
			return false, fmt.Errorf("volume %q is not deleted: %w", name, err)
		}
		deleted = true
	}
	for _, r := range records {
		err := store.Edit(ctx, env, r.Name, func(r *store.Record) error {
			delete(r.Volumes, name)
			for _, c := range r.Containers {
				maps.DeleteFunc(c.Carried, func(_, volume string) bool { return volume == name })
			}
			return nil
		})
		if err != nil {
			return deleted, err
		}
	}
	return deleted, nil
}

func mayDelete(key store.Key, volume *api.Volume, records []*store.Record) error {
	ours := key.Owner(volume.Labels) != ""
	for _, r := range records {
		ours = ours || r.Volumes[volume.Name].Created.Equal(volume.CreatedAt)
		if slices.ContainsFunc(r.Graph.Nodes, func(n engine.Node) bool { return n.Kind == topology.KindVolume && n.Name == volume.Name }) {
			return fmt.Errorf("volume %q is part of topology %q: take it out of that, or remove the topology, first", volume.Name, r.Name)
		}
	}
	if !ours {
		return fmt.Errorf("volume %q was not made here, so it is left to 'podman volume rm'", volume.Name)
	}
	return nil
}
