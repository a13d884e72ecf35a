package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// Purge deletes one of the site's volumes that no topology declares, or forgets one that has vanished.
// remove deletes it on the runtime, and reports whether there was anything to delete.
func Purge(ctx context.Context, env local.Env, on topology.Runtime, name string, remove func(users []*Record) (bool, error)) (deleted bool, err error) {
	users, err := usersOf(env, on, name)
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
	if users, err = usersOf(env, on, name); err != nil { // an apply may have ended meanwhile
		return false, err
	}
	if deleted, err = remove(users); err != nil {
		return false, err
	}
	for _, r := range users {
		r.ForgetVolume(name)
		err = errors.Join(err, save(env, r))
	}
	return deleted, err
}

// RequireUndeclared refuses a volume that the applied topology of one of some records declares.
func RequireUndeclared(volume string, records []*Record) error {
	for _, r := range records {
		declared := slices.ContainsFunc(r.Graph.Nodes, func(n engine.Node) bool { return n.Kind == topology.KindVolume && n.Name == volume })
		if declared && r.Exists() {
			return fmt.Errorf("volume %q is part of topology %q: take it out of that, or remove the topology, first", volume, r.Name)
		}
	}
	return nil
}

// usersOf lists the records that know a volume, with those of removed topologies.
func usersOf(env local.Env, on topology.Runtime, volume string) ([]*Record, error) {
	records, err := All(env.Config, on)
	journals, problem := history.AllOn(env.Config, on)
	for _, j := range journals {
		removed := &Record{On: on}
		if j.Removed != nil && json.Unmarshal(j.Removed, removed) == nil {
			records = append(records, removed)
		}
	}
	return slices.DeleteFunc(records, func(r *Record) bool { _, known := r.Volumes[volume]; return !known }), errors.Join(err, problem)
}

// save writes a record of usersOf back to where it came from.
func save(env local.Env, r *Record) error {
	if r.Exists() {
		return r.Save()
	}
	j, err := history.ReadOn(env.Config, r.On, r.Name)
	if err != nil {
		return err
	}
	if j.Removed, err = json.Marshal(r); err != nil {
		return err
	}
	return j.Save()
}
