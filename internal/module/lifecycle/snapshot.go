package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mothership/internal/component"
	"mothership/internal/module"
)

// A snapshot is what this update, and no earlier one, can go back to.
type snapshot struct {
	name  string
	taken []service
}

// SnapshotName names a snapshot that is taken now.
func SnapshotName() string { return time.Now().Format("tappaas-20060102-150405") }

func (u *update) takeSnapshot(ctx context.Context, services []service) error {
	u.snapshot.name = SnapshotName()
	for _, s := range services {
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

func (u *update) restoreSnapshot(ctx context.Context) (err error) {
	for _, s := range u.snapshot.taken {
		problem := u.note(u.serveSnapshot(ctx, s, component.SnapshotRequest{Action: component.RestoreSnapshot, Name: u.snapshot.name}))
		err = errors.Join(err, problem)
		if problem == nil {
			u.result.Restored = append(u.result.Restored, string(s.Dependency))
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
// It returns the names that a listing gives.
func (s *Session) Snapshot(ctx context.Context, m module.Module, request component.SnapshotRequest) ([]string, error) {
	u, err := s.deployed(m)
	if err != nil {
		return nil, err
	}
	for _, service := range u.services {
		if !service.IsGuest() && (m.HasGuest() || service.scripts == "") {
			continue
		}
		if outcome := u.serveSnapshot(ctx, service, request); outcome.Ran {
			return append([]string{}, outcome.Snapshots...), outcome.Err
		}
	}
	return nil, fmt.Errorf("nothing here can snapshot module %q: that takes a guest and [proxmox] in the settings, or a snapshot-service.sh", m.Name)
}
