package lifecycle

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"time"

	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/site"
)

// attempt goes from the current generation to the next, or back.
func (u *update) attempt(ctx context.Context) error {
	if err := u.safeguard(ctx); err != nil {
		u.dropSnapshot(context.WithoutCancel(ctx))
		return err
	}
	for _, step := range []func(context.Context) error{u.admit, u.merge, u.trySecret, u.makeFolders, u.prepare, u.safeguardLate, u.snapshotData, u.markApplying} {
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
	if u.wasStopped { // its tests cannot pass, and must not start it
		u.baseline.Failures = append([]string{}, u.history.Tolerated...)
		return nil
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
		u.onlyTestsFail = u.tested != nil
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
	u.record.Attempt = &attempt{Config: u.Raw, Orig: orig, Merged: u.target.Raw, Stage: merging, ConfigOnly: u.purpose == toConfig}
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
	if u.checkout.SameAs(kept) && u.checkout.ConvertedWith == kept.ConvertedWith && maps.Equal(u.checkout.Mounts, kept.Mounts) && u.store.Has(kept) {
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

// safeguardLate is for a reconcile in which only the runtime has found something new, such as a secret.
func (u *update) safeguardLate(ctx context.Context) error {
	if u.baseline.Failures != nil {
		return nil
	}
	return u.safeguard(ctx)
}
