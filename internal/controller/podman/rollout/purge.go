package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// Purge deletes one of the site's volumes that no topology declares, or forgets one that has vanished.
// It reports whether there was anything to delete.
func Purge(ctx context.Context, env local.Env, client *api.Client, name string) (deleted bool, err error) {
	users, err := usersOf(env, name)
	if err != nil {
		return false, err
	}
	var locks []string
	for _, r := range users {
		locks = append(locks, topology.LockName(r.Name))
	}
	lock, err := engine.TakeLock(ctx, env.Config, env.Log, locks...)
	if err != nil {
		return false, err
	}
	defer lock.Release()
	if users, err = usersOf(env, name); err != nil { // an apply may have ended meanwhile
		return false, err
	}
	if deleted, err = deleteVolume(ctx, env, client, name, users); err != nil {
		return false, err
	}
	for _, r := range users {
		r.ForgetVolume(name)
		err = errors.Join(err, save(env, r))
	}
	return deleted, err
}

// usersOf lists the records that know a volume, with those of removed topologies.
func usersOf(env local.Env, volume string) ([]*store.Record, error) {
	records, err := store.All(env.Config)
	journals, problem := history.All(env.Config)
	for _, j := range journals {
		removed := new(store.Record)
		if j.Removed != nil && json.Unmarshal(j.Removed, removed) == nil {
			records = append(records, removed)
		}
	}
	return slices.DeleteFunc(records, func(r *store.Record) bool { _, known := r.Volumes[volume]; return !known }), errors.Join(err, problem)
}

// save writes a record of usersOf back to where it came from.
func save(env local.Env, r *store.Record) error {
	if r.Exists() {
		return r.Save()
	}
	j, err := history.Read(env.Config, r.Name)
	if err != nil {
		return err
	}
	if j.Removed, err = json.Marshal(r); err != nil {
		return err
	}
	return j.Save()
}

func deleteVolume(ctx context.Context, env local.Env, client *api.Client, name string, users []*store.Record) (deleted bool, err error) {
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
	ours := key.Owner(volume.Labels) != ""
	for _, r := range records {
		ours = ours || r.Volumes[volume.Name].Created.Equal(volume.CreatedAt)
		declared := slices.ContainsFunc(r.Graph.Nodes, func(n engine.Node) bool { return n.Kind == topology.KindVolume && n.Name == volume.Name })
		if declared && r.Exists() {
			return fmt.Errorf("volume %q is part of topology %q: take it out of that, or remove the topology, first", volume.Name, r.Name)
		}
	}
	if !ours {
		return fmt.Errorf("volume %q was not made here, so it is left to 'podman volume rm'", volume.Name)
	}
	return nil
}
