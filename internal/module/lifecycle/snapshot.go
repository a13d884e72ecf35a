package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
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
		output, ran := u.serve(ctx, s, component.Snapshot, nil, "create", u.snapshot.name)
		switch err := u.note(output); {
		case err != nil:
			return err
		case ran:
			u.snapshot.taken = append(u.snapshot.taken, s)
		case s.IsGuest():
			u.env.Log.For(u.Name).Warnf("no snapshot is taken: nothing here can snapshot %s", s.Dependency)
		}
	}
	return nil
}

func (u *update) restoreSnapshot(ctx context.Context) (err error) {
	for _, s := range u.snapshot.taken {
		output, _ := u.serve(ctx, s, component.Snapshot, nil, "restore", u.snapshot.name)
		if err = errors.Join(err, output.Err()); output.Status == 0 {
			u.result.Restored = append(u.result.Restored, string(s.Dependency))
		}
	}
	return err
}

// dropSnapshot is for an update that changed nothing. Its snapshot would otherwise push good ones out, night after night.
func (u *update) dropSnapshot(ctx context.Context) { u.tidySnapshots(ctx, "delete", u.snapshot.name) }

func (u *update) pruneSnapshots(ctx context.Context) {
	u.tidySnapshots(ctx, "prune", strconv.Itoa(u.site.SnapshotRetention))
}

func (u *update) tidySnapshots(ctx context.Context, args ...string) {
	for _, s := range u.snapshot.taken {
		if output, _ := u.serve(ctx, s, component.Snapshot, nil, args...); output.Status != 0 {
			u.env.Log.For(u.Name).Warnf("%s", output.Err())
		}
	}
}

// Snapshot does a snapshot verb on the module's guest, or else on the first service that keeps snapshots, and returns its output.
func (s *Session) Snapshot(ctx context.Context, m module.Module, args ...string) (string, error) {
	u, err := s.deployed(m)
	if err != nil {
		return "", err
	}
	for _, service := range u.services {
		if m.HasGuest() && !service.IsGuest() || !service.IsGuest() && service.scripts == "" {
			continue
		}
		var answer strings.Builder
		if output, ran := u.ask(ctx, service, component.Snapshot, &answer, nil, args...); ran {
			return answer.String(), output.Err()
		}
	}
	return "", fmt.Errorf("nothing here can snapshot module %q: that takes a guest and [proxmox] in the settings, or a snapshot-service.sh", m.Name)
}
