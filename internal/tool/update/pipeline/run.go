// Package pipeline takes an update run through its stages, in one process or in the several of the unit.
//
// Whatever happens, a run ends in a result and its notice: if it is killed, the next command here records that.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"mothership/internal/files"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/notice"
	"mothership/internal/site/runlog"
	"mothership/internal/tool/update/migrate"
	"mothership/internal/tool/update/notify"
	"mothership/internal/tool/update/schedule"
)

// A Run holds the lock that keeps runs apart, until it is closed.
type Run struct {
	runlog.Journal
	env  local.Env
	lock files.Lock
	// settingsErr fails the first stage, so that faulty settings are reported like any other fault.
	settingsErr error
	handedOver  bool
}

// Open takes the lock. Begin or Continue comes next.
func Open(ctx context.Context, env local.Env, settingsErr error) (*Run, error) {
	if !files.Exists(env.Config.Dir) {
		_, err := env.Config.Site()
		return nil, err
	}
	r := &Run{env: env, settingsErr: settingsErr}
	var err error
	if r.lock, r.handedOver = inheritedLock(); !r.handedOver {
		if r.lock, err = runlog.LockRun(ctx, env); err != nil {
			return nil, err
		}
	}
	if _, err := files.ReadJSON(runlog.JournalFile(env.Config), &r.Journal); err != nil {
		env.Log.Warnf("the record of the last run is lost: %s", err)
		r.Journal = runlog.Journal{}
	}
	if r.Invocation != invocation() && r.UnitIsAlive() {
		r.Close()
		return nil, runlog.ErrRunning
	}
	return r, nil
}

// Close releases the lock.
func (r *Run) Close() { r.lock.Release() }

// invocation identifies this run of the unit, and is "" outside it.
func invocation() string {
	if os.Getenv("RUNTIME_DIRECTORY") == "" {
		return ""
	}
	return os.Getenv("INVOCATION_ID")
}

// mark leaves a file in the unit's runtime folder, where existing sites' tools look for them.
func (r *Run) mark(name, content string) error {
	if r.RuntimeDir == "" {
		return nil
	}
	return files.Write(filepath.Join(r.RuntimeDir, name), []byte(content), files.Public)
}

// Begin starts a new run. A request on the command line comes before one in the request file.
func (r *Run) Begin(ctx context.Context, request *runlog.Request) {
	interrupted := r.ReportInterrupted(ctx)
	now := time.Now()
	r.Journal = runlog.Journal{
		Result: runlog.Result{
			ID: runlog.NewID(now), StartTime: now.Format(time.DateTime), Path: "legacy", Reboot: runlog.RebootOK,
			ControlPlane: runlog.NotRefreshed, InterruptedRun: interrupted,
		},
		Invocation: invocation(), RuntimeDir: os.Getenv("RUNTIME_DIRECTORY"), Timer: os.Getenv("TRIGGER_UNIT") == schedule.Timer,
	}
	if r.Invocation != "" {
		r.Result.Path = "unit"
	}
	r.Result.Request = cmp.Or(request, r.claimRequest(now))
	if s, err := r.env.Config.Site(); r.Timer && err == nil {
		// With a schedule that cannot be read, the timer is the best guide there is.
		planned, found := site.ParseSchedule(site.SiteFile, s.Doc)
		r.OffSchedule = found.Err() == nil && !planned.Due(now)
	}
}

// staleAfter is how long steps that are run by hand count as one run.
const staleAfter = 12 * time.Hour

// Continue takes up the run that an earlier step left waiting, and reports whether there was one.
func (r *Run) Continue() bool {
	return r.Waiting && (r.handedOver || r.Invocation == invocation() && time.Since(r.Result.Started()) < staleAfter)
}

// ReportInterrupted records and reports an earlier run that never ended.
func (r *Run) ReportInterrupted(ctx context.Context) *runlog.Interruption {
	if !r.IsBegun() {
		return nil
	}
	if last, _ := runlog.Last(r.env.Config); last != nil && last.ID == r.Result.ID {
		r.Result = *last // it was killed while reporting
		r.report(ctx)
		return nil
	}
	r.env.Log.Warnf("the run of %s was interrupted at stage %s", r.Result.StartTime, r.Stage)
	r.Result.Result = runlog.Interrupted
	r.recoverModules(ctx)
	r.Finish(ctx, errors.New("its process was killed, or the machine went down"))
	return &runlog.Interruption{ID: r.Result.ID, Stage: r.Stage, StartTime: r.Result.StartTime}
}

// enter records the stage, and reads the site as the stage before left it.
func (r *Run) enter(stage runlog.Stage) (site.Site, error) {
	r.Stage, r.Waiting = stage, false
	r.env.Log.SetStage(string(stage))
	if err := errors.Join(r.save(), r.mark("invocation", r.Invocation), r.settingsErr, migrate.Mend(r.env)); err != nil {
		return site.Site{}, err
	}
	return r.env.Config.Site()
}

func (r *Run) save() error {
	if err := files.WriteJSON(runlog.JournalFile(r.env.Config), r.Journal, files.Public); err != nil {
		return err
	}
	return files.Write(r.env.Config.Path(site.StageFile), []byte(r.Stage+"\n"), files.Public)
}

// Pause leaves the run for the process that does the next stage.
func (r *Run) Pause(next runlog.Stage) error {
	r.Stage, r.Waiting = next, true
	return r.save()
}

// Finish ends the run with its result and its notice. cause is why it stopped early, or nil.
func (r *Run) Finish(ctx context.Context, cause error) *runlog.Result {
	if cause != nil {
		r.Result.Stage, r.Result.Note = r.Stage, cause.Error()
		r.Result.HalfMigrated = errors.Is(cause, runlog.ErrNotRestored)
		if ctx.Err() != nil {
			r.Result.Result = runlog.Interrupted
		}
	}
	r.Result.Conclude(time.Now())
	if err := runlog.Save(r.env.Config, &r.Result); err != nil {
		// The previous result is still on disk, so the notice is all that tells of this run.
		r.Result.Stage, r.Result.Note = r.Stage, errors.Join(cause, fmt.Errorf("its result cannot be saved: %w", err)).Error()
		r.Result.Conclude(time.Now())
	}
	r.report(ctx)
	return &r.Result
}

// report forgets the run only after its notice is in the outbox.
func (r *Run) report(ctx context.Context) {
	if err := errors.Join(notify.Run(context.WithoutCancel(ctx), r.env, &r.Result), r.Forget()); err != nil {
		r.env.Log.Warnf("reporting the run: %s", err)
	}
}

// Forget removes the traces of a run under way.
func (r *Run) Forget() error {
	return errors.Join(files.Remove(r.env.Config.Path(site.StageFile)), files.Remove(runlog.JournalFile(r.env.Config)))
}

func (r *Run) rememberAddress(s site.Site) {
	if err := notice.RememberAddress(r.env.Config, s); err != nil {
		r.env.Log.Warnf("%s", err)
	}
}

// recoverModules ends the updates that the run was in the middle of, so that its notice can say what runs now.
func (r *Run) recoverModules(ctx context.Context) {
	s, err := r.env.Config.Site()
	if err != nil {
		return // the next update recovers them
	}
	session := lifecycle.Open(ctx, r.env, s, runlog.NewID(time.Now()), lifecycle.Options{})
	defer session.Close()
	for _, name := range lifecycle.Interrupted(r.env.Config) {
		if result := session.Recover(ctx, name); result.Action != runlog.Skipped {
			r.Result.Modules = append(r.Result.Modules, result)
		}
	}
}
