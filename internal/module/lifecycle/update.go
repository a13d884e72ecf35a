package lifecycle

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
)

// An update is one module on its way through the steps. Its subject is the merged module.
type update struct {
	subject
	upgrade  module.Upgrade
	services []service
	record   record
	result   runlog.ModuleResult
	baseline TestResult
	snapshot snapshot
	// rollbackTarget lists the services that a rollback leaves set up.
	rollbackTarget []module.Dependency
	// cutShort names the script at which an installation failed. Nothing undoes its work.
	cutShort string
}

// Update takes one module to its release, under its lock. The caller keeps update runs away.
func (s *Session) Update(ctx context.Context, name string) runlog.ModuleResult {
	started := time.Now()
	u := &update{subject: subject{Session: s}, result: runlog.ModuleResult{Module: name, Action: runlog.Updated}}
	u.Name = name
	lock, err := module.Lock(ctx, s.env.Config, name)
	defer lock.Release()
	switch {
	case err != nil:
	case name == module.ControlPlane:
		err = u.controlPlane(ctx)
	default:
		err = u.ordinary(ctx)
	}
	if err != nil {
		if u.result.Reason != "" {
			u.result.Reason += "; "
		}
		if u.result.Reason += err.Error(); u.result.Action != runlog.RolledBack {
			u.result.Action = runlog.Failed
		}
	}
	u.result.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return u.result
}

// controlPlane gates on the smoke test. Building is the refresh's work, and no repository's scripts run for it.
func (u *update) controlPlane(ctx context.Context) error {
	checks := slices.DeleteFunc(u.TestControlPlane(ctx, gate), func(c component.CheckResult) bool { return c.Status != component.Failed })
	if len(checks) > 0 {
		var text strings.Builder
		checks.Text(&text)
		return fmt.Errorf("the smoke test failed: %s", strings.Join(strings.Fields(text.String()), " "))
	}
	if !files.Exists(u.env.Config.Path(module.File(u.Name))) {
		return nil
	}
	return u.stamp(ctx)
}

func (u *update) ordinary(ctx context.Context) error {
	if proceed, err := u.load(ctx); !proceed {
		return err
	}
	if u.isHeld(ctx) {
		return u.leaveHeld(ctx)
	}
	if err := u.merge(ctx); err != nil {
		return u.abandon(ctx, err)
	}
	if err := u.safeguard(ctx); err != nil {
		return u.abandon(ctx, err)
	}
	if err := u.apply(ctx); err != nil {
		return u.rollBack(ctx, err)
	}
	u.awaitReady(ctx)
	after := u.test(ctx, u.services, gate)
	if after.Status == Fatal {
		u.result.Log = after.Log
		return u.rollBack(ctx, fmt.Errorf("after the update, %w", after.worst))
	}
	return u.keep(ctx, after)
}

// load reads the module and its release, and reports whether there is anything to update.
func (u *update) load(ctx context.Context) (proceed bool, err error) {
	root := u.env.Config
	if u.record, err = readRecord(root, u.Name); err != nil {
		return false, err
	}
	current, err := module.Read(root, u.Name)
	if err != nil {
		return false, err
	}
	if !current.Managed() { // a pin binds only the sweep, which leaves the module out of its plan
		u.result.Action, u.result.Reason, u.result.Version = runlog.Skipped, current.Dormant(), current.Version()
		return false, nil
	}
	if u.record.Attempt != nil {
		if current, err = u.recoverAttempt(ctx, current); err != nil {
			return false, err
		}
	}
	u.result.Version, u.result.Previous = current.Version(), current.Version()
	if u.upgrade, err = current.Upgrade(root, u.site, files.Read); err != nil {
		return false, fmt.Errorf("its release cannot be merged: %w", err)
	}
	u.Module, u.dir = u.upgrade.Merged, u.upgrade.Dir
	u.services = u.resolveAll(u.Dependencies())
	u.result.Release, u.result.Changed = u.upgrade.Release.Version(), !bytes.Equal(u.upgrade.Orig, u.upgrade.Release.Raw)
	if u.record.Wired == nil {
		u.record.Wired = append([]module.Dependency{}, current.Dependencies()...)
	}
	// The config may name a service that was never set up, and is the very reason for the rollback.
	if u.rollbackTarget = slices.Clone(u.record.Wired); u.record.Unsettled || u.record.Installing {
		u.rollbackTarget = current.Dependencies()
	}
	return true, nil
}

func (u *update) leaveHeld(ctx context.Context) error {
	u.result.Action = runlog.Held
	u.result.Reason = fmt.Sprintf("this release was rolled back twice (%s); it waits for a change, or for --force", u.record.Rejected.Reason)
	u.result.Broken = u.record.Unsettled && u.test(ctx, u.wired(), gate).Status == Fatal
	return nil
}

// merge writes the merged config, once the way back is on disk.
func (u *update) merge(ctx context.Context) error {
	current := u.upgrade.Current
	u.record.Attempt = &attempt{Config: current.Raw, Orig: u.upgrade.Orig, Merged: u.Raw}
	if err := u.saveRecord(); err != nil {
		return err
	}
	var changed []site.File
	if !bytes.Equal(current.Raw, u.Raw) {
		changed = append(changed, site.File{Name: module.File(u.Name), Content: u.Raw})
	}
	if u.result.Changed {
		changed = append(changed, site.File{Name: module.OrigFile(u.Name), Content: u.upgrade.Release.Raw})
	}
	if changed == nil {
		return nil
	}
	return u.env.Config.Write(ctx, changed...)
}

func (u *update) saveRecord() error { return u.record.save(u.env.Config, u.Name) }

// safeguard takes the snapshots and the baseline of failing tests.
func (u *update) safeguard(ctx context.Context) error {
	if u.options.NoSnapshot {
		return nil
	}
	services := u.wired()
	if err := u.takeSnapshot(ctx, services); err != nil {
		return fmt.Errorf("it was not updated, since %w", err)
	}
	u.baseline = u.test(ctx, services, gate)
	if u.baseline.refusal != nil {
		return fmt.Errorf("it was not updated, since %w", u.baseline.refusal)
	}
	if u.baseline.Status == Fatal && !u.options.Force && !u.record.Unsettled && !u.record.Installing {
		u.result.Fatal, u.result.Broken, u.result.Log = true, ctx.Err() == nil, u.baseline.Log
		return fmt.Errorf("it was not updated, since before the update %w (--force updates it anyway)", u.baseline.worst)
	}
	return nil
}

// keep ends an update that is not rolled back. Tests that fail for the first time still make it a failure.
func (u *update) keep(ctx context.Context, after TestResult) error {
	u.result.Version, u.result.Log = u.Version(), ""
	if err := u.stamp(ctx); err != nil {
		u.env.Log.For(u.Name).Warnf("updateTime is not recorded: %s", err)
	}
	u.pruneSnapshots(ctx)
	u.record = record{Wired: u.wiredUnlike(u.Module)}
	if err := u.saveRecord(); err != nil {
		return err
	}
	u.result.Failing = after.Failures
	if fresh := after.newSince(u.baseline); len(fresh) > 0 {
		u.result.Broken, u.result.Log, u.result.NewlyFailing = true, after.Log, fresh
		return fmt.Errorf("it was updated, and now fails tests that passed before: %.400s", strings.Join(fresh, "; "))
	}
	for _, failure := range after.Failures {
		u.result.TestWarnings = append(u.result.TestWarnings, fmt.Sprintf("%s: %s (it failed before the update too)", u.Name, failure))
	}
	return nil
}
