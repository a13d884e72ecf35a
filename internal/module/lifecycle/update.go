package lifecycle

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
)

// A purpose is what an update leads to.
type purpose int

const (
	toRelease    purpose = iota // the release in the checkout
	toConfig                    // the owner's config, on the current generation's files
	toGeneration                // an earlier generation
)

// An update is one module on its way through the steps. Its subject is the current generation, and from the merge on the next.
type update struct {
	subject
	purpose  purpose
	services []service
	record   record
	result   runlog.ModuleResult

	history *generation.History
	// current and before are the generation that the update starts from. unsaved has its files, if it is not on record yet.
	current generation.Generation
	before  subject
	unsaved *generation.Source
	// checkout is the release in the module's folder, or nil.
	checkout *generation.Source
	// next and target are the generation that it leads to. back is the owner's choice, if that is an earlier one.
	next   generation.Generation
	target subject
	back   *history.Choice
	// changed says that the release, the config or an image is new. prepared says that podman-controller has begun an attempt.
	changed, prepared bool
	// committed says that the pointer has moved to the next generation.
	committed bool
	// incomplete says that a rollback could not bring all the data back.
	incomplete bool

	baseline TestResult
	// snapshot is the providers' snapshot that this update, and no earlier one, can go back to.
	snapshot snapshot
	// rollbackTarget lists the services that a rollback leaves set up.
	rollbackTarget []module.Dependency
	// cutShort names the script at which an installation failed. Nothing undoes its work.
	cutShort string
	// withoutServices leaves the services alone.
	withoutServices bool
	// locks are those of the dependants.
	locks []files.Lock
}

// Update takes one module to its release, under its lock. The caller keeps update runs away.
func (s *Session) Update(ctx context.Context, name string) runlog.ModuleResult {
	return s.work(name, func(u *update) error {
		lock, err := Lock(ctx, s.env.Config, name)
		defer lock.Release()
		switch {
		case err != nil:
			return err
		case name == module.ControlPlane:
			return u.controlPlane(ctx)
		}
		return u.toRelease(ctx)
	})
}

// work turns some work on a module into its result.
func (s *Session) work(name string, do func(*update) error) runlog.ModuleResult {
	started := time.Now()
	u := &update{subject: subject{Session: s}, result: runlog.ModuleResult{Module: name, Action: runlog.Updated}}
	u.Name = name
	if err := do(u); err != nil {
		if u.result.Reason != "" {
			u.result.Reason += "; "
		}
		if u.result.Reason += err.Error(); u.result.Action != runlog.RolledBack {
			u.result.Action = runlog.Failed
		}
	}
	for _, lock := range u.locks {
		lock.Release()
	}
	if u.history != nil {
		u.result.Generation = u.history.Current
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

func (u *update) toRelease(ctx context.Context) error {
	if proceed, err := u.open(ctx); !proceed {
		return err
	}
	upgrade, err := u.Upgrade(u.env.Config, u.site, files.Read)
	if err != nil {
		return fmt.Errorf("its release cannot be merged: %w", err)
	}
	u.result.Release, u.result.Changed = upgrade.Release.Version(), !bytes.Equal(upgrade.Orig, upgrade.Release.Raw)
	if !bytes.Equal(upgrade.Merged.Raw, u.Raw) { // the new config may mount other paths
		if u.checkout, err = u.store.Checkout(upgrade.Merged, upgrade.Dir); err != nil {
			return fmt.Errorf("its files cannot be read: %w", err)
		}
	}
	u.aim(upgrade.Merged, upgrade.Release.Raw, u.checkout.Files, u.store.InCheckout(u.checkout.Files))
	if u.isHeld(ctx) {
		return u.leaveHeld(ctx)
	}
	return u.attempt(ctx)
}

// load reads the module and its current generation.
func (u *update) load(m module.Module) (err error) {
	if u.record, err = readRecord(u.env.Config, m.Name); err != nil {
		return err
	}
	if u.record.Wired == nil {
		u.record.Wired = append([]module.Dependency{}, m.Dependencies()...)
	}
	u.Name, u.result.Version, u.result.Previous = m.Name, m.Version(), m.Version()
	// The config may name a service that was never set up, and is the very reason for the rollback.
	if u.rollbackTarget = slices.Clone(u.record.Wired); u.record.Unsettled || u.record.Installing {
		u.rollbackTarget = m.Dependencies()
	}
	return u.findCurrent(m)
}

// open ends an update that was killed, reads the module, and reports whether it may be worked on.
func (u *update) open(ctx context.Context) (proceed bool, err error) {
	m, err := module.Read(u.env.Config, u.Name)
	if err != nil {
		return false, err
	}
	if !m.Managed() { // a pin binds only the sweep, which leaves the module out of its plan
		u.result.Action, u.result.Reason, u.result.Version = runlog.Skipped, m.Dormant(), m.Version()
		return false, nil
	}
	if m, err = u.afterRecovery(ctx, m); err != nil {
		return false, err
	}
	if err := u.load(m); err != nil {
		return false, err
	}
	if err := u.saveCurrent(ctx); err != nil {
		return false, err
	}
	reply, _, err := u.step(ctx, history.Request{Action: history.Open, Number: u.current.Number})
	if err != nil {
		return false, fmt.Errorf("it was not updated, since %w", err)
	}
	if reply.Paused != "" {
		u.result.Action, u.result.Reason = runlog.Skipped, reply.Paused
	}
	return reply.Paused == "", nil
}

// aim sets the generation that the update leads to.
func (u *update) aim(m module.Module, orig []byte, f generation.Files, place generation.Place) {
	u.target = subject{u.Session, m, place}
	u.next = generation.Generation{Number: u.current.Number, At: u.current.At, Version: m.Version(), Files: f, Config: m.Raw, Orig: orig}
	u.changed = !sameConfig(m, u.current.Config) || u.purpose != toConfig && !f.SameAs(u.current.Files)
}

// attempt goes from the current generation to the next, or back.
func (u *update) attempt(ctx context.Context) error {
	if err := u.safeguard(ctx); err != nil {
		u.dropSnapshot(context.WithoutCancel(ctx))
		return err
	}
	for _, step := range []func(context.Context) error{u.merge, u.prepare, u.safeguardLate, u.snapshotData, u.markApplying} {
		if err := step(ctx); err != nil {
			return u.abandon(ctx, fmt.Errorf("it was not updated, since %w", err))
		}
	}
	if err := u.apply(ctx); err != nil {
		return u.rollBack(ctx, err)
	}
	after, err := u.judge(ctx)
	if err != nil {
		u.result.Log = after.Log
		return u.rollBack(ctx, err)
	}
	return u.keep(ctx, after)
}

// isGated reports whether tests and the providers' snapshots surround the update. A reconcile with nothing new needs neither.
func (u *update) isGated() bool { return u.purpose != toConfig || u.changed }

// safeguard takes the providers' snapshots, and the baseline of failing tests.
func (u *update) safeguard(ctx context.Context) error {
	if u.options.NoSnapshot || !u.isGated() {
		return nil
	}
	services := u.wired()
	if err := u.takeSnapshot(ctx, services); err != nil {
		return fmt.Errorf("it was not updated, since %w", err)
	}
	u.baseline = u.testCurrent(ctx)
	if u.baseline.refusal != nil {
		return fmt.Errorf("it was not updated, since %w", u.baseline.refusal)
	}
	if u.history.Tolerated == nil {
		u.history.Tolerated = u.baseline.Failures
	}
	if u.baseline.Status == Fatal && !u.mayRepair() && !u.mendsTheTest(ctx, services) {
		u.result.Fatal, u.result.Broken, u.result.Log = true, ctx.Err() == nil, u.baseline.Log
		return fmt.Errorf("it was not updated, since before the update %w (--force updates it anyway)", u.baseline.worst)
	}
	return nil
}

// mayRepair reports whether the update goes ahead on a module that is broken.
func (u *update) mayRepair() bool {
	return u.options.insists() || u.purpose != toRelease || u.record.Unsettled || u.record.Installing
}

// mendsTheTest asks the new release's test too, so that a faulty test cannot keep out its own fix.
func (u *update) mendsTheTest(ctx context.Context, services []service) bool {
	return u.current.Files.Commit != "" && u.target.place.Dir != u.before.place.Dir && u.target.test(ctx, services, gate).Status != Fatal
}

// merge keeps the next generation's files and writes its config, once the way back is on disk.
func (u *update) merge(ctx context.Context) (err error) {
	if u.purpose == toRelease {
		if u.next.Files, err = u.keepFiles(ctx); err != nil {
			return err
		}
	}
	orig := u.readOrig(u.Module)
	u.record.Attempt = &attempt{Config: u.Raw, Orig: orig, Merged: u.target.Raw, Stage: merging}
	if u.purpose == toGeneration {
		u.record.Attempt.OnPurpose, u.record.Attempt.Rejected = true, u.record.Rejected
		u.holdLeft(ctx)
	}
	if err := u.saveRecord(); err != nil {
		return err
	}
	var changed []site.File
	if !bytes.Equal(u.Raw, u.target.Raw) {
		changed = append(changed, site.File{Name: module.File(u.Name), Content: u.target.Raw})
	}
	if !bytes.Equal(orig, u.next.Orig) {
		changed = append(changed, site.File{Name: module.OrigFile(u.Name), Content: u.next.Orig})
	}
	if u.subject, u.services = u.target, nil; !u.withoutServices {
		u.services = u.resolveAll(u.Dependencies())
	}
	if changed == nil {
		return nil
	}
	return u.env.Config.Write(ctx, changed...)
}

// keepFiles copies the checkout, unless the current generation has the same files.
func (u *update) keepFiles(ctx context.Context) (generation.Files, error) {
	kept := u.current.Files
	if u.checkout.SameAs(kept) && maps.Equal(u.checkout.Mounts, kept.Mounts) && u.store.Has(kept) {
		return kept, nil
	}
	return u.store.Keep(ctx, u.checkout)
}

// markApplying records that from now on the module may have changed. An update that changes nothing has nothing to rewind.
func (u *update) markApplying(context.Context) error {
	if !u.changed {
		return nil
	}
	if u.purpose != toGeneration {
		u.next.Number, u.next.At = u.nextNumber(), time.Now()
	}
	u.history.Pending = &u.next
	if err := u.history.Save(); err != nil {
		return err
	}
	u.record.Attempt.RollbackTarget = u.rollbackTarget
	return u.enter(applying)
}

// enter puts a stage on record, with the snapshots that there are by now.
func (u *update) enter(next stage) error {
	a := u.record.Attempt
	if a.Stage != next {
		a.Since = time.Now()
	}
	a.Stage, a.Snapshot, a.Taken = next, u.snapshot.name, nil
	for _, s := range u.snapshot.taken {
		a.Taken = append(a.Taken, s.Dependency)
	}
	return u.saveRecord()
}

func (u *update) saveRecord() error { return u.record.save(u.env.Config, u.Name) }

// safeguardLate is for a reconcile in which only podman-controller has found something new, such as a secret.
func (u *update) safeguardLate(ctx context.Context) error {
	if u.baseline.Failures != nil {
		return nil
	}
	return u.safeguard(ctx)
}
