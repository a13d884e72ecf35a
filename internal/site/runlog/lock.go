package runlog

import (
	"context"
	"errors"
	"sync"
	"time"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site/local"
)

// ErrRunning means that an update run holds the lock.
var ErrRunning = errors.New("an update is already running: wait for it to end")

// LockRun keeps out other runs, and commands that work on modules or checkouts.
// It refuses at once if a run is under way, but waits for such commands, so that a command never costs a night's update.
func LockRun(ctx context.Context, env local.Env) (lock files.Lock, err error) {
	announce := sync.OnceFunc(func() { env.Log.Infof("waiting for a module command to end") })
	err = engine.Poll(ctx, time.Hour, 100*time.Millisecond, func() (bool, error) {
		lock, err = files.TryLock(env.Config.LockFile("update"), files.Exclusive)
		if !errors.Is(err, files.ErrLocked) {
			return true, err
		}
		shared, err := LockOutRuns(env)
		if err == nil {
			shared.Release()
			announce()
		}
		return false, err
	})
	if errors.Is(err, engine.ErrTimeout) {
		err = errors.New("a module command has been running for an hour")
	}
	return lock, err
}

// LockOutRuns is for a command that works on one module: others may do the same, and no run may start meanwhile.
func LockOutRuns(env local.Env) (files.Lock, error) {
	lock, err := files.TryLock(env.Config.LockFile("update"), files.Shared)
	if errors.Is(err, files.ErrLocked) {
		err = ErrRunning
	}
	return lock, err
}
