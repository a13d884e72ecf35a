package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"mothership/internal/cli/progress"
	"mothership/internal/controller/proxmox/api"
	"mothership/internal/engine"
	"mothership/internal/guest"
)

// A Guest is one that is known to be its module's.
type Guest struct {
	client *api.Client
	log    progress.Log
	id     guest.Identity
	path   string
	// Template says that it is only cloned, and never runs.
	Template bool
}

// Running reports whether it runs.
func (g Guest) Running(ctx context.Context) (bool, error) {
	var status api.Fields
	err := g.client.Get(ctx, g.path+"/status/current", nil, &status)
	return status["status"] == "running", err
}

// patiently waits out a lock, for work that the engine does not retry.
func (g Guest) patiently(ctx context.Context, method, path string, params api.Params) error {
	return engine.Retry(ctx, 6, nil, func() error {
		err := g.client.Do(ctx, method, g.path+path, params)
		if err != nil && engine.FaultOf(err).Reason != "locked" {
			return engine.FinalFault(engine.FaultOf(err).Reason, err)
		}
		return err
	})
}

// power starts or stops the guest. For one under HA the task only files a request, so it is the guest that is polled.
func (g Guest) power(ctx context.Context, verb string) error {
	want := verb == "start"
	if running, err := g.Running(ctx); err != nil || running == want {
		return err
	}
	if err := g.client.Do(ctx, http.MethodPost, g.path+"/status/"+verb, nil); err != nil {
		return err
	}
	err := engine.Poll(ctx, 5*time.Minute, api.PollPause, func() (bool, error) {
		running, err := g.Running(ctx)
		return running == want, err
	})
	if err != nil {
		return engine.FinalFault("task", fmt.Errorf("%s of guest %d: %w", verb, g.id.VMID, err))
	}
	return nil
}

// ErrMothership refuses what would stop or freeze the machine that this runs on.
var ErrMothership = errors.New("this guest is the mothership itself")

// Stop shuts the guest down, and keeps it from starting with its node.
func (g Guest) Stop(ctx context.Context) error {
	if isMothership(g.id) {
		return ErrMothership
	}
	if err := g.patiently(ctx, http.MethodPut, "/config", api.Params{"onboot": "0"}); err != nil {
		return err
	}
	return g.power(ctx, "shutdown")
}

// Start undoes Stop. A template is never started.
func (g Guest) Start(ctx context.Context) error {
	if g.Template {
		return nil
	}
	if err := g.patiently(ctx, http.MethodPut, "/config", api.Params{"onboot": "1"}); err != nil {
		return err
	}
	return g.power(ctx, "start")
}

// Destroy deletes the guest with its disks. Its backups stay, and so does every backup job.
func (g Guest) Destroy(ctx context.Context) error {
	if isMothership(g.id) {
		return ErrMothership
	}
	if err := g.spareBackupJobs(ctx); err != nil {
		return err
	}
	if err := g.power(ctx, "stop"); err != nil {
		return err
	}
	return g.patiently(ctx, http.MethodDelete, "", api.Params{"purge": "1"})
}

// ownSnapshot matches the names of the snapshots that updates take. All others are the owner's.
var ownSnapshot = regexp.MustCompile(`^tappaas-[0-9]{8}-[0-9]{6}$`)

// Snapshots lists ours, newest first.
func (g Guest) Snapshots(ctx context.Context) (names []string, err error) {
	list, err := g.client.List(ctx, g.path+"/snapshot", nil)
	slices.SortFunc(list, func(a, b api.Fields) int {
		return cmp.Or(cmp.Compare(b.Int("snaptime"), a.Int("snaptime")), cmp.Compare(b["name"], a["name"]))
	})
	for _, snapshot := range list {
		if ownSnapshot.MatchString(snapshot["name"]) {
			names = append(names, snapshot["name"])
		}
	}
	return names, err
}

func (g Guest) checkSnapshot(name string) error {
	if isMothership(g.id) {
		return ErrMothership
	}
	if !ownSnapshot.MatchString(name) {
		return fmt.Errorf("%q is not a snapshot of ours, such as tappaas-20300131-020000", name)
	}
	return nil
}

// Snapshot takes one, of the disks alone.
func (g Guest) Snapshot(ctx context.Context, name string) error {
	if err := g.checkSnapshot(name); err != nil {
		return err
	}
	err := g.patiently(ctx, http.MethodPost, "/snapshot", api.Params{"snapname": name, "description": "Before an update by Mothership"})
	if err != nil && strings.Contains(err.Error(), "snapshot feature is not available") {
		return fmt.Errorf("%w; in Proxmox, move every disk of guest %d %s", err, g.id.VMID, toSnapshots)
	}
	return err
}

// Restore goes back to a snapshot, and starts the guest.
func (g Guest) Restore(ctx context.Context, name string) error {
	if err := g.checkSnapshot(name); err != nil {
		return err
	}
	if err := g.patiently(ctx, http.MethodPost, "/snapshot/"+name+"/rollback", nil); err != nil {
		return err
	}
	return g.power(ctx, "start")
}

// DeleteSnapshot removes one of ours.
func (g Guest) DeleteSnapshot(ctx context.Context, name string) error {
	if err := g.checkSnapshot(name); err != nil {
		return err
	}
	return g.patiently(ctx, http.MethodDelete, "/snapshot/"+name, nil)
}

// Prune removes all of our snapshots but the newest few.
func (g Guest) Prune(ctx context.Context, keep int) error {
	names, err := g.Snapshots(ctx)
	for _, name := range slices.Backward(names[min(keep, len(names)):]) {
		err = errors.Join(err, g.DeleteSnapshot(ctx, name))
	}
	return err
}
