package rollout

import (
	"cmp"
	"context"
	"fmt"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/site/local"
	"mothership/internal/workload/store"
)

// DeleteVolume is the part of store.Purge that Podman does.
func DeleteVolume(ctx context.Context, env local.Env, client *api.Client, name string, users []*store.Record) (deleted bool, err error) {
	volume, err := client.Volume(ctx, name)
	if api.IsMissing(err) || err == nil && volume.Name != name { // Podman also takes the start of a name
		if len(users) == 0 {
			return false, fmt.Errorf("there is no volume %q", name)
		}
		return false, nil
	}
	key, problem := store.ReadKey(ctx, env.Config, false)
	if err = cmp.Or(err, problem); err != nil {
		return false, err
	}
	if err := mayDelete(key, volume, users); err != nil {
		return false, err
	}
	if err := client.RemoveVolume(ctx, name); err != nil {
		return false, fmt.Errorf("volume %q is not deleted: %w", name, err)
	}
	return true, nil
}

func mayDelete(key store.Key, volume *api.Volume, records []*store.Record) error {
	ours := label.Owner(key, volume.Labels) != ""
	for _, r := range records {
		ours = ours || r.Volumes[volume.Name].Created.Equal(volume.CreatedAt)
	}
	if err := store.RequireUndeclared(volume.Name, records); err != nil {
		return err
	}
	if !ours {
		return fmt.Errorf("volume %q was not made here, so it is left to 'podman volume rm'", volume.Name)
	}
	return nil
}
