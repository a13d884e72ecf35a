package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mothership/internal/component"
	"mothership/internal/module"
)

// A snapshot is what some providers have kept of a module, under one name.
type snapshot struct {
	name  string
	taken []service
}

// nameSnapshot names a snapshot by its time. Two within a second get different names.
func (u *update) nameSnapshot() (string, error) {
	const layout = "tappaas-20060102-150405"
	at := time.Now()
	if last, err := time.ParseInLocation(layout, u.history.Snapshot, time.Local); err == nil && at.Sub(last).Abs() < time.Minute {
		at = slices.MaxFunc([]time.Time{at, last.Add(time.Second)}, time.Time.Compare)
	}
	u.history.Snapshot = at.Format(layout)
	return u.history.Snapshot, u.history.Save()
}

// snapshotAdded gives the services that this update has set up their snapshot, before the release uses them.
func (u *update) snapshotAdded(ctx context.Context, known []module.Dependency) error {
	added := slices.DeleteFunc(u.wired(), func(s service) bool { return slices.Contains(known, s.Dependency) })
	if u.options.NoSnapshot || !u.changed || len(added) == 0 {
		return nil
	}
	taken := len(u.snapshot.taken)
	if err := u.takeSnapshot(ctx, added); err != nil {
		return err
	}
	if len(u.snapshot.taken) > taken && u.has("pre-update.sh") {
		u.result.Deferred = append(u.result.Deferred,
			fmt.Sprintf("%s: the snapshot of the new service %s is from after pre-update.sh", u.Name, u.snapshot.taken[taken].Dependency))
	}
	return u.enter(applying)
}

func (u *update) takeSnapshot(ctx context.Context, services []service) (err error) {
	for _, s := range services {
		if u.snapshot.name == "" && u.providerOf(s, component.Snapshot) != nil {
			if u.snapshot.name, err = u.nameSnapshot(); err != nil {
				return err
			}
		}
		outcome := u.serveSnapshot(ctx, s, component.SnapshotRequest{Action: component.CreateSnapshot, Name: u.snapshot.name})
		switch err := u.note(outcome); {
		case err != nil:
			return err
		case outcome.Ran:
			u.snapshot.taken = append(u.snapshot.taken, s)
		case s.IsGuest():
			u.env.Log.For(u.Name).Warnf("no snapshot is taken: nothing here can snapshot %s", s.Dependency)
		}
	}
	return nil
}

// restoreSnapshot restores the snapshots of the services that a rollback leaves set up, or with staying false of the others.
func (u *update) restoreSnapshot(ctx context.Context, staying bool) (err error) {
	for _, s := range u.snapshot.taken {
		if slices.Contains(u.rollbackTarget, s.Dependency) != staying {
			continue
		}
		problem := u.note(u.serveSnapshot(ctx, s, component.SnapshotRequest{Action: component.RestoreSnapshot, Name: u.snapshot.name}))
		err = errors.Join(err, problem)
		if problem == nil {
			u.result.Restored = append(u.result.Restored, string(s.Dependency))
			// No recovery may restore it again, over what has been written by then.
			u.record.Attempt.Taken = slices.DeleteFunc(u.record.Attempt.Taken, func(d module.Dependency) bool { return d == s.Dependency })
			if problem := u.saveRecord(); problem != nil {
				u.env.Log.For(u.Name).Warnf("%s", problem)
			}
		}
	}
	return err
}

// dropSnapshot is for an update that changed nothing. Its snapshot would otherwise push good ones out, night after night.
func (u *update) dropSnapshot(ctx context.Context) {
	u.tidySnapshots(ctx, component.SnapshotRequest{Action: component.DeleteSnapshot, Name: u.snapshot.name})
}

func (u *update) pruneSnapshots(ctx context.Context) {
	u.tidySnapshots(ctx, component.SnapshotRequest{Action: component.PruneSnapshots, Keep: u.site.SnapshotRetention})
}

func (u *update) tidySnapshots(ctx context.Context, request component.SnapshotRequest) {
	for _, s := range u.snapshot.taken {
		if err := u.serveSnapshot(ctx, s, request).Err; err != nil {
			u.env.Log.For(u.Name).Warnf("%s", err)
		}
	}
}

// Snapshot does a snapshot action on the module's guest, or else on the first service whose scripts keep snapshots.
// It returns the names that a listing gives, or that of the snapshot which it has created.
func (s *Session) Snapshot(ctx context.Context, m module.Module, request component.SnapshotRequest) ([]string, error) {
	u, err := s.deployed(m)
	if err != nil {
		return nil, err
	}
	for i, service := range u.services {
		if !service.IsGuest() && (m.HasGuest() || service.scripts == "") {
			continue
		}
		if request.Action == component.CreateSnapshot {
			if err := u.takeSnapshot(ctx, u.services[i:i+1]); err != nil || len(u.snapshot.taken) > 0 {
				return []string{u.snapshot.name}, err
			}
		} else if outcome := u.serveSnapshot(ctx, service, request); outcome.Ran {
			return append([]string{}, outcome.Snapshots...), outcome.Err
		}
	}
	return nil, fmt.Errorf("nothing here can snapshot module %q: that takes a guest and [proxmox] in the settings, or a snapshot-service.sh", m.Name)
}
