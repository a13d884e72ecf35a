package lifecycle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/generation"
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
	// changed says that the release, the config or an image is new. prepared says that the runtime has begun an attempt.
	changed, prepared bool
	// followsTags says that the update takes images whose tag has moved.
	followsTags bool
	// committed says that the pointer has moved to the next generation.
	committed bool
	// incomplete says that a rollback could not bring all the data back.
	incomplete bool

	baseline TestResult
	// tested is the latest test of the generation that runs. onlyTestsFail says that the update fails for that test alone.
	tested        *TestResult
	onlyTestsFail bool
	// missing has the required services whose system the site lacks.
	missing map[module.Dependency]string
	// snapshot is the providers' snapshot that this update, and no earlier one, can go back to.
	snapshot snapshot
	// rollbackTarget lists the services that a rollback leaves set up.
	rollbackTarget []module.Dependency
	// remains says what the step at which an installation failed may have left. Nothing undoes that step's work.
	remains string
	// wasStopped says that the owner has stopped the module, and now rolls it back.
	wasStopped bool
	// withoutServices leaves the services alone.
	withoutServices bool
	// newSecret writes the value that this update is to apply, or is nil.
	newSecret func() error
	// locks are the module's own and those of its dependants. They are held until the outcome is on record.
	locks []files.Lock
}

// Update takes one module to its release, under its lock. The caller keeps update runs away.
func (s *Session) Update(ctx context.Context, name string) runlog.ModuleResult {
	return s.work(name, func(u *update) error {
		lock, err := Lock(ctx, s.env.Config, name)
		u.locks = append(u.locks, lock)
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
		u.result.Interrupted = u.result.Interrupted || errors.Is(err, errInterrupted)
		if u.result.Reason != "" {
			u.result.Reason += "; "
		}
		if u.result.Reason += err.Error(); u.result.Action != runlog.RolledBack {
			u.result.Action = runlog.Failed
		}
	}
	u.keepScriptOutput()
	u.noteOutcome()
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
	if err := u.smokeTest(ctx); err != nil || !files.Exists(u.env.Config.Path(module.File(u.Name))) {
		return err
	}
	return u.stamp(ctx)
}

func (u *update) smokeTest(ctx context.Context) error {
	checks := slices.DeleteFunc(u.TestControlPlane(ctx, gate), func(c component.CheckResult) bool { return c.Status != component.Failed })
	if len(checks) == 0 {
		return nil
	}
	var text strings.Builder
	checks.Text(&text)
	return fmt.Errorf("the smoke test failed: %s", strings.Join(strings.Fields(text.String()), " "))
}

func (u *update) toRelease(ctx context.Context) error {
	if proceed, err := u.open(ctx); !proceed {
		return err
	}
	upgrade, err := u.upgrade(u.Module)
	if err != nil {
		return fmt.Errorf("its release cannot be merged: %w", err)
	}
	u.result.Release, u.result.Changed = upgrade.Release.Version(), !bytes.Equal(upgrade.Orig, upgrade.Release.Raw)
	if !bytes.Equal(upgrade.Merged.Raw, u.Raw) { // the new config may mount other paths
		if u.checkout, err = u.store.Checkout(upgrade.Merged, upgrade.Dir); err != nil {
			return fmt.Errorf("its files cannot be read: %w", err)
		}
	}
	if err := u.acceptCheckout(); err != nil {
		return fmt.Errorf("it was not updated, since its release is refused: %w", err)
	}
	held, err := u.holdsImages()
	if err != nil {
		return err
	}
	u.followsTags = !held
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
	whyStopped := module.WhyStopped(u.env.Config, m.Name)
	u.wasStopped = whyStopped != ""
	if u.wasStopped && (u.purpose != toGeneration || !u.runsOnlyContainers(m)) {
		u.result.Action, u.result.Reason, u.result.Version = runlog.Skipped, whyStopped, m.Version()
		return false, nil
	}
	if m, err = u.afterRecovery(ctx, m); err != nil {
		return false, err
	}
	if m, err = u.withoutSecrets(ctx, m); err != nil {
		return false, err
	}
	if err := u.load(m); err != nil {
		return false, err
	}
	if err := u.saveCurrent(ctx); err != nil {
		return false, err
	}
	reply, _, err := u.step(ctx, u.openRequest())
	if err != nil {
		return false, fmt.Errorf("it was not updated, since %w", err)
	}
	if u.wasStopped {
		return true, nil
	}
	if reply.Paused != "" {
		u.result.Action, u.result.Reason = runlog.Skipped, reply.Paused
	}
	if reply.Finished {
		u.endQuietly(ctx)
	}
	return reply.Paused == "" && !reply.Finished, nil
}

// aim sets the generation that the update leads to.
func (u *update) aim(m module.Module, orig []byte, f generation.Files, place generation.Place) {
	u.target = subject{u.Session, m, place}
	u.next = generation.Generation{Number: u.current.Number, At: u.current.At, Version: m.Version(), Files: f, Config: m.Raw, Orig: orig}
	u.changed = !sameConfig(m, u.current.Config) || u.purpose != toConfig && !f.SameAs(u.current.Files)
	if !u.changed {
		u.next.Config = u.current.Config // it differs only in updateTime, which is not worth a write
	}
}
