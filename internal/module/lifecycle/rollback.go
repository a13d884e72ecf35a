package lifecycle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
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
func (u *update) closeAttempt() error {
	u.record.Attempt, u.record.Wired = nil, u.wiredUnlike(u.upgrade.Current)
	return u.saveRecord()
}

// abandon ends an update before any script has changed the module.
// The merge is undone too, so that the config never claims a release that was not applied.
func (u *update) abandon(ctx context.Context, cause error) error {
	ctx = context.WithoutCancel(ctx)
	u.dropSnapshot(ctx)
	if err := u.undoMerge(ctx); err != nil {
		return errors.Join(cause, err)
	}
	return errors.Join(cause, u.closeAttempt())
}

// rollBack restores the config, the services and the snapshots, and tests the result.
func (u *update) rollBack(ctx context.Context, cause error) error {
	interrupted := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	u.result.Action, u.result.Fatal, u.result.Reason = runlog.RolledBack, true, cause.Error()
	u.env.Log.For(u.Name).Infof("rolling back: %s", cause)

	restoreErr := u.undoMerge(ctx)
	u.Module = u.upgrade.Current
	err := errors.Join(restoreErr, u.rewireTo(ctx, u.Module, u.rollbackTarget), u.restoreSnapshot(ctx))
	if err == nil {
		if len(u.snapshot.taken) > 0 {
			u.awaitReady(ctx)
		}
		retest := u.test(ctx, u.wired(), gate)
		if fresh := retest.newSince(u.baseline); retest.Status == Fatal || len(fresh) > 0 {
			err = fmt.Errorf("its tests still fail: %.400s", strings.Join(retest.Failures, "; "))
		}
	}
	u.result.Broken, u.record.Unsettled = err != nil, err != nil
	if err == nil {
		u.pruneSnapshots(ctx)
	} else {
		err = fmt.Errorf("after the rollback: %w", err)
	}
	if restoreErr != nil {
		return err // the attempt stays on record, and the next update undoes it
	}
	if !interrupted {
		u.reject(ctx)
	}
	return errors.Join(err, u.closeAttempt())
}

// recoverAttempt undoes the merge of an update that was killed. What was edited since is kept.
func (u *update) recoverAttempt(ctx context.Context, current module.Module) (module.Module, error) {
	u.env.Log.For(u.Name).Warnf("its last update was interrupted, and starts again")
	killed := u.record.Attempt
	restored, err := module.Parse(u.Name, recordFile(u.env.Config, u.Name), killed.Config)
	if err != nil {
		return current, err
	}
	if !bytes.Equal(current.Raw, killed.Merged) {
		merged, err := jsondoc.Parse(recordFile(u.env.Config, u.Name), killed.Merged)
		if err != nil {
			return current, err
		}
		if restored, err = module.FromDoc(u.Name, module.Merge(merged, current.Doc, restored.Doc)); err != nil {
			return current, err
		}
	}
	if err := u.restoreFiles(ctx, restored.Raw); err != nil {
		return current, err
	}
	u.record.Attempt, u.record.Unsettled = nil, true
	return restored, u.saveRecord()
}
