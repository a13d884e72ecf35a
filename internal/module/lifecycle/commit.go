package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/workload/history"
	"mothership/internal/workload/secret"
)

// judge tests the next generation. An error calls for a rollback.
//
// Exit 1 is what a failed grep gives, so it counts too if it is new and comes twice. It never rewinds a guest's disk.
// The owner who asks for an earlier generation gets it, whatever its tests say.
func (u *update) judge(ctx context.Context) (after TestResult, err error) {
	if !u.isGated() {
		return after, nil
	}
	u.awaitReady(ctx)
	after = u.test(ctx, u.services, gate)
	if u.purpose == toGeneration {
		return after, context.Cause(ctx)
	}
	strict := u.changed && !u.HasGuest() && u.baseline.Failures != nil
	if strict && after.Status == Failed && len(after.without(u.baseline.Failures)) > 0 {
		_ = engine.Sleep(ctx, u.env.Settings.Podman.Settle.Duration) // if ctx has ended, the test says so
		after = u.test(ctx, u.services, gate)
	}
	if after.Status == Fatal || strict && len(after.without(u.baseline.Failures)) > 0 {
		return after, fmt.Errorf("after the update, %w", after.worst)
	}
	return after, nil
}

// keep ends an update that is not rolled back.
func (u *update) keep(ctx context.Context, after TestResult) error {
	ctx = context.WithoutCancel(ctx)
	if u.isGated() && u.history.Tolerated != nil {
		u.history.Tolerated = after.without(after.without(u.history.Tolerated))
	}
	if err := u.refreshFolder(ctx); err != nil {
		u.env.Log.For(u.Name).Warnf("%s", err)
	}
	if err := u.history.Commit(u.next, u.site.SnapshotRetention); err != nil {
		return u.rollBack(ctx, fmt.Errorf("the new generation cannot be recorded: %w", err))
	}
	u.committed = true
	u.result.Version, u.result.Log, u.result.NoChange = u.Version(), "", !u.changed
	if u.purpose == toRelease {
		u.record.Rejected = nil
		if err := u.stamp(ctx); err != nil {
			u.env.Log.For(u.Name).Warnf("updateTime is not recorded: %s", err)
		}
	}
	if u.isGated() {
		u.tested = &after
	}
	unfinished, failing := u.finishCommit(ctx), u.reportFailing(after)
	u.onlyTestsFail = unfinished == nil && failing != nil
	return errors.Join(unfinished, failing)
}

// refreshFolder copies a working folder again if the scripts have written into it, so that the next night finds no change.
func (u *update) refreshFolder(ctx context.Context) error {
	if u.next.Files.Commit != "" || u.place.Dir != u.next.Files.Dir || !u.next.Files.Known() {
		return nil
	}
	now, err := u.store.Checkout(u.Module, u.place.Dir)
	if err != nil || now.SameAs(u.next.Files) || now.Converted != u.next.Files.Converted { // a generation keeps the topology that was applied
		return err
	}
	kept, err := u.store.Keep(ctx, now)
	if err == nil {
		u.next.Files = kept
	}
	return err
}

// finishCommit follows the move of the pointer. If it fails, the attempt stays on record, and a recovery does it again.
func (u *update) finishCommit(ctx context.Context) error {
	if err := secret.Keep(u.env.Config, u.Name); err != nil {
		return err
	}
	if err := module.StoreStop(u.env.Config, u.Name, nil); err != nil { // a rollback has started it
		return err
	}
	if _, _, err := u.step(ctx, history.Request{Action: history.Commit, Number: u.history.Current, Keep: u.history.Numbers()}); err != nil {
		u.result.Broken = true
		return err
	}
	u.pruneSnapshots(ctx)
	u.record = record{Wired: u.wiredUnlike(u.Module), Rejected: u.record.Rejected, Installing: u.record.Installing && u.withoutServices}
	return u.saveRecord()
}

// reportFailing makes a failing test a problem until it passes, unless it has failed for as long as we have known the module.
func (u *update) reportFailing(after TestResult) error {
	u.result.Failing = after.Failures
	failing := after.without(u.history.Tolerated)
	for _, failure := range after.without(failing) {
		u.result.TestWarnings = append(u.result.TestWarnings, fmt.Sprintf("%s: %s (it failed before the update too)", u.Name, failure))
	}
	if len(failing) == 0 {
		return nil
	}
	u.result.Log, u.result.NewlyFailing = after.Log, failing
	if fresh := after.without(u.baseline.Failures); len(fresh) > 0 {
		u.result.Broken = true
		return fmt.Errorf("it was updated, and now fails tests that passed before: %.400s", strings.Join(fresh, "; "))
	}
	return fmt.Errorf("it fails its tests, as it did before the update: %.400s", strings.Join(failing, "; "))
}
