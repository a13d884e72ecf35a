package lifecycle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
)

var errInterrupted = errors.New("its update was interrupted")

// Lock is module.Lock, after a recovery that the watcher or the failure unit has begun.
func Lock(ctx context.Context, root site.Root, name string) (files.Lock, error) {
	backedUp, err := afterBackup(ctx, root, name)
	if err != nil {
		return backedUp, err
	}
	defer backedUp.Release()
	if files.Exists(recordFile(root, name)) {
		turn, err := files.WaitLock(ctx, recoveryLock(root, name), files.Shared)
		if err != nil {
			return turn, err
		}
		defer turn.Release()
	}
	return module.Lock(ctx, root, name)
}

func recoveryLock(root site.Root, name string) string { return root.LockFile("recover-" + name) }

// Interrupted lists the modules with an update on record.
func Interrupted(root site.Root) (names []string) {
	paths, _ := files.Matching(filepath.Dir(recordFile(root, "")), "*.json")
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		if HasAttempt(root, name) {
			names = append(names, name)
		}
	}
	return names
}

// HasAttempt reports whether a module has an update on record. Unless the module is busy, that update was killed.
func HasAttempt(root site.Root, name string) bool {
	r, err := readRecord(root, name)
	return err == nil && r.isUnderWay()
}

// IsAtWork reports whether a command works on a module, or has left an update or a move that is not ended. It is false for "".
func IsAtWork(root site.Root, name string) bool {
	return name != "" && (module.IsBusy(root, name) || HasAttempt(root, name))
}

// LastChange is when an update last wrote a module's record, or zero.
func LastChange(root site.Root, name string) time.Time {
	info, err := os.Stat(recordFile(root, name))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Recover ends an update that was killed. It takes the module's lock. With nothing to do, the module is skipped.
func (s *Session) Recover(ctx context.Context, name string) runlog.ModuleResult {
	return s.work(name, func(u *update) error {
		turn, err := files.WaitLock(ctx, recoveryLock(s.env.Config, name), files.Exclusive)
		if err != nil {
			return err
		}
		lock, err := module.Lock(ctx, s.env.Config, name)
		u.locks = append(u.locks, lock, turn)
		if err != nil {
			return err
		}
		return u.recover(ctx)
	})
}

// afterRecovery ends an update that was killed, and reads the module again. What became of it goes into this update's result.
func (u *update) afterRecovery(ctx context.Context, m module.Module) (module.Module, error) {
	before, err := readRecord(u.env.Config, m.Name)
	if err != nil || !before.isUnderWay() {
		return m, err
	}
	u.env.Log.For(m.Name).Warnf("its last update was interrupted: recovering from that first")
	recovered := u.work(m.Name, func(killed *update) error { return killed.recover(ctx) })
	if r, err := readRecord(u.env.Config, m.Name); err != nil || r.isUnderWay() {
		u.result.Broken = true
		return m, fmt.Errorf("cannot recover from its interrupted update: %s", recovered.Reason)
	}
	if before.Move != nil {
		u.env.Log.For(m.Name).Warnf("%s", recovered.Reason) // a stop or a start shows no result
		u.result.Deferred = append(u.result.Deferred, m.Name+": "+recovered.Reason)
	} else if recovered.Action == runlog.RolledBack {
		u.result.Deferred = append(u.result.Deferred, fmt.Sprintf("%s: %s. %s", m.Name, errInterrupted, recovered.Now()))
	}
	return module.Read(u.env.Config, m.Name)
}

func (u *update) recover(ctx context.Context) error {
	m, err := module.Read(u.env.Config, u.Name)
	if err != nil {
		return err
	}
	if err := u.load(m); err != nil {
		return err
	}
	killed, pending := u.record.Attempt, u.history.Pending
	switch {
	case u.record.Move != nil:
		return u.recoverMove(ctx)
	case killed == nil:
		u.result.Action, u.result.Reason = runlog.Skipped, "it has no interrupted update"
		_, _, err := u.step(ctx, history.Request{Action: history.Abort})
		return err
	case killed.Stage == applying && pending == nil: // the pointer has moved
		return u.finishCommit(ctx)
	}
	if err := u.recall(m); err != nil {
		return err
	}
	if killed.Stage != applying && killed.Stage != reverting {
		u.record.Unsettled = true // its scripts may have been cut short
		return u.abandon(ctx, errInterrupted)
	}
	if time.Since(killed.Since) > history.Probation {
		u.spareProviders()
		if killed.Stage == applying {
			return u.recoverLate(ctx, *pending)
		}
	}
	return u.rollBack(ctx, errInterrupted)
}

// recall takes up what a killed update knew. What the owner has edited since is kept on both sides.
func (u *update) recall(now module.Module) error {
	killed, path := u.record.Attempt, recordFile(u.env.Config, u.Name)
	before, err := module.Parse(u.Name, path, killed.Config)
	if err != nil {
		return err
	}
	if !bytes.Equal(now.Raw, killed.Merged) {
		merged, err := jsondoc.Parse(path, killed.Merged)
		if err != nil {
			return err
		}
		if before, err = module.FromDoc(u.Name, module.Merge(merged, now.Doc, before.Doc)); err != nil {
			return err
		}
		killed.Config, killed.Merged = before.Raw, now.Raw
	}
	u.before.Module, u.result.Version, u.result.Previous = before, before.Version(), before.Version()
	u.purpose, u.rollbackTarget, u.changed = killed.purpose(), killed.RollbackTarget, true
	if killed.Since.IsZero() {
		u.rollbackTarget = slices.Clone(u.record.Wired)
	}
	u.snapshot = snapshot{killed.Snapshot, u.resolveAll(killed.Taken)}
	u.prepared = u.topologyAttempt() != nil
	return nil
}

// spareProviders gives up the providers' snapshots. People may have worked for hours, and a provider sets nothing aside.
func (u *update) spareProviders() {
	for _, s := range u.snapshot.taken {
		u.result.Data = append(u.result.Data, fmt.Sprintf("The snapshot %s of %s is too old to be restored automatically.", u.snapshot.name, s.Dependency))
	}
	u.snapshot = snapshot{}
}

// recoverLate rewinds no release that has served. If the old containers have run all that time, they stay, and so does the data.
// Otherwise the update is finished; if the release then fails, that is a problem, and the owner may roll it back.
// Only containers that have never come up are still rolled back.
func (u *update) recoverLate(ctx context.Context, pending generation.Generation) error {
	if a := u.topologyAttempt(); a != nil && a.Trial.IsZero() {
		u.record.Attempt.KeepData = true
		return u.rollBack(ctx, errInterrupted)
	}
	place, err := u.store.PlaceOf(pending.Files, u.checkout)
	if err != nil {
		return err
	}
	u.place, u.next = place, pending
	u.services = u.resolveAll(u.Dependencies())
	u.baseline.Failures = u.history.Tolerated
	if err = u.rewire(ctx, u.Module); err == nil {
		err = u.converge(ctx)
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	if a := u.topologyAttempt(); a != nil && !a.Reached {
		return u.rollBack(ctx, errors.Join(errInterrupted, err))
	}
	u.awaitReady(ctx)
	u.result.Data = nil
	kept := u.keep(ctx, u.test(ctx, u.services, gate))
	if err = cmp.Or(err, kept); err == nil {
		return nil
	}
	u.result.Broken, u.record.Unsettled, u.onlyTestsFail = true, true, false
	u.result.Data = []string{fmt.Sprintf("It has run for over ten minutes, so it is not rolled back automatically. To go back: mothership rollback %s", u.Name)}
	return errors.Join(fmt.Errorf("%w, and cannot be finished: %w", errInterrupted, err), u.saveRecord())
}
