package runlog

import (
	"context"
	"errors"
	"time"

	"mothership/internal/files"
	"mothership/internal/site/local"
)

// ErrRunning means that an update run holds the lock.
var ErrRunning = errors.New("an update is already running: wait for it to end")

// LockRun keeps out other runs, and commands that work on modules or checkouts.
// It refuses at once if a run is under way, but waits for such commands, so that one of them never costs a night's update.
func LockRun(ctx context.Context, env local.Env) (files.Lock, error) {
	path := env.Config.LockFile("update")
	ctx, cancel := context.WithTimeoutCause(ctx, time.Hour, errors.New("a module command has been running for an hour"))
	defer cancel()
	for told := false; ; told = true {
		if lock, err := files.TryLock(path, files.Exclusive); !errors.Is(err, files.ErrLocked) {
			return lock, err
		}
		shared, err := LockOutRuns(env)
		if err != nil {
			return shared, err
		}
		shared.Release()
		if !told {
			env.Log.Infof("waiting for a module command to end")
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return files.Lock{}, context.Cause(ctx)
		}
	}
}

// LockOutRuns is for a command that works on one module: others may do the same, and no run may start meanwhile.
func LockOutRuns(env local.Env) (files.Lock, error) {
	lock, err := files.TryLock(env.Config.LockFile("update"), files.Shared)
	if errors.Is(err, files.ErrLocked) {
		err = ErrRunning
	}
	return lock, err
}
