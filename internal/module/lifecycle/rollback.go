package lifecycle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
	"mothership/internal/workload/secret"
)

// restoreFiles puts the config and its .orig back together.
func (u *update) restoreFiles(ctx context.Context, config []byte) error {
	return u.env.Config.Write(ctx,
		site.File{Name: module.OrigFile(u.Name), Content: u.record.Attempt.Orig},
		site.File{Name: module.File(u.Name), Content: config})
}

// undoMerge restores the config that this update found. If the file was changed meanwhile, nothing tells
// whether a script or the owner did it, so a copy is kept and the result names it.
func (u *update) undoMerge(ctx context.Context) error {
	if err := secret.Undo(u.env.Config, u.Name); err != nil {
		return err
	}
	before := u.record.Attempt
	now, err := files.Read(u.env.Config.Path(module.File(u.Name)))
	if err == nil && !bytes.Equal(now, before.Merged) && !bytes.Equal(now, before.Config) {
		kept, err := u.keepCopy(now)
		if err != nil {
			return err
		}
		u.result.Deferred = append(u.result.Deferred,
			fmt.Sprintf("%s was edited during the update, and is restored; if the edit was yours, take it from %s", module.File(u.Name), kept))
	}
	return u.restoreFiles(ctx, before.Config)
}

// closeAttempt records that the config is the earlier one again.
func (u *update) closeAttempt(ctx context.Context) error {
	if err := u.stopAgain(ctx); err != nil {
		return err
	}
	if a := u.record.Attempt; a.OnPurpose { // the release that it was to leave runs on
		u.record.Rejected = a.Rejected
	}
	u.record.Attempt, u.record.Wired = nil, u.wiredUnlike(u.before.Module)
	if err := u.saveRecord(); err != nil {
		return err
	}
	u.history.Pending = nil
	return u.history.Save()
}

// abandon ends an update before any script has changed the module.
// The merge is undone too, so that the config never claims a release that was not applied.
func (u *update) abandon(ctx context.Context, cause error) error {
	ctx = context.WithoutCancel(ctx)
	u.dropSnapshot(ctx)
	u.result.Failing = u.baseline.without(u.history.Tolerated)
	if u.record.Attempt == nil {
		return cause
	}
	_, _, err := u.step(ctx, history.Request{Action: history.Abort})
	if u.result.Broken = err != nil; err != nil {
		cause = fmt.Errorf("%w; then %w", cause, err)
	}
	if err := u.undoMerge(ctx); err != nil {
		return errors.Join(cause, err)
	}
	return errors.Join(cause, u.closeAttempt(ctx))
}

// rollBack brings the current generation back, and tests it.
func (u *update) rollBack(ctx context.Context, cause error) error {
	askedToStop := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	if !u.isGated() { // nothing is new, and no snapshot was taken
		u.result.Broken = true
		_, _, err := u.step(ctx, history.Request{Action: history.Abort})
		return errors.Join(cause, err, u.closeAttempt(ctx))
	}
	u.result.Action, u.result.Fatal, u.result.Reason = runlog.RolledBack, true, cause.Error()
	u.result.Interrupted = errors.Is(cause, errInterrupted)
	u.env.Log.For(u.Name).Infof("rolling back: %s", cause)
	if err := u.enter(reverting); err != nil { // a full disk must not keep the release running
		u.env.Log.For(u.Name).Warnf("%s", err)
	}

	finished, err := u.restore(ctx)
	if err == nil {
		err = u.retest(ctx)
	}
	u.result.Broken, u.record.Unsettled = err != nil, err != nil
	if err == nil {
		u.pruneSnapshots(ctx)
	} else {
		err = fmt.Errorf("after the rollback: %w", err)
	}
	u.countRollback(ctx, askedToStop)
	if !finished {
		return errors.Join(err, u.saveRecord()) // the attempt stays on record, and a recovery goes on with it
	}
	return errors.Join(err, u.closeAttempt(ctx))
}

// restore stops the new release, puts back data, config and services, and only then starts the old containers.
// finished is false if that has to be tried again.
func (u *update) restore(ctx context.Context) (finished bool, err error) {
	stopped, _, err := u.step(ctx, history.Request{Action: history.Restore, KeepData: u.record.Attempt.KeepData, StopAll: len(u.snapshot.taken) > 0})
	for name, lines := range stopped.Output {
		u.result.AddOutput(name, lines)
	}
	if err != nil {
		return false, err
	}
	snapshotErr := u.restoreSnapshot(ctx, false)
	configErr := u.undoMerge(ctx)
	u.subject, u.services = u.before, nil
	wiringErr := u.rewireTo(ctx, u.Module, u.rollbackTarget)
	snapshotErr = errors.Join(snapshotErr, u.restoreSnapshot(ctx, true))
	reverted, _, err := u.step(ctx, history.Request{Action: history.Revert})

	data := reverted.Data
	u.result.DataRestored = len(data.Restored) > 0
	u.result.Data = append(u.result.Data, data.Sentences("mothership rollback "+u.Name, u.current.Number)...)
	u.incomplete = snapshotErr != nil || data.Failure != "" || len(data.Left) > 0
	if data.Failure != "" {
		err = errors.Join(err, errors.New("its data was not restored, and may be damaged"))
	}
	return configErr == nil && u.topologyAttempt() == nil, errors.Join(configErr, wiringErr, snapshotErr, err)
}

// retest runs the tests of the generation that has come back.
func (u *update) retest(ctx context.Context) error {
	if len(u.snapshot.taken) > 0 || u.prepared {
		u.awaitReady(ctx)
	}
	result := u.testCurrent(ctx)
	known := u.baseline.Failures
	if known == nil { // the baseline was lost with a kill, or not taken
		known = u.history.Tolerated
	}
	if result.Status == Fatal || len(result.without(known)) > 0 {
		return fmt.Errorf("its tests still fail: %.400s", strings.Join(result.Failures, "; "))
	}
	u.result.Failing = result.Failures
	return nil
}
