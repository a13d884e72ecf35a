package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// ErrLocked means that someone else holds the lock.
var ErrLocked = errors.New("locked")

// LockMode says whether others may hold a lock at the same time.
type LockMode int

// The modes of a lock.
const (
	Exclusive LockMode = syscall.LOCK_EX
	Shared    LockMode = syscall.LOCK_SH
)

// A Lock is held until it is released or every process that has its file ends, so it never goes stale.
// It excludes goroutines as well as processes.
type Lock struct{ File *os.File }

// Release gives the lock up. It does nothing to the zero Lock.
func (l Lock) Release() { _ = l.File.Close() }

// TryLock takes a lock, or returns ErrLocked at once.
func TryLock(path string, mode LockMode) (Lock, error) {
	return lock(path, int(mode)|syscall.LOCK_NB)
}

// WaitLock takes a lock as soon as it is free.
func WaitLock(ctx context.Context, path string, mode LockMode) (Lock, error) {
	if held, err := TryLock(path, mode); !errors.Is(err, ErrLocked) {
		return held, err
	}
	type attempt struct {
		lock Lock
		err  error
	}
	done := make(chan attempt)
	go func() {
		held, err := lock(path, int(mode))
		select {
		case done <- attempt{held, err}:
		case <-ctx.Done():
			held.Release()
		}
	}()
	select {
	case got := <-done:
		return got.lock, got.err
	case <-ctx.Done():
		return Lock{}, fmt.Errorf("wait for %s: %w", path, context.Cause(ctx))
	}
}

func lock(path string, how int) (Lock, error) {
	f, err := Open(path, os.O_RDONLY, 0o640)
	if err != nil {
		return Lock{}, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(f.Fd()), how)
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrLocked
	}
	if err != nil {
		_ = f.Close()
		return Lock{}, fmt.Errorf("%s: %w", path, err)
	}
	return Lock{f}, nil
}

// IsLocked reports whether someone holds a lock. It creates no file.
func IsLocked(path string) bool {
	if !Exists(path) {
		return false
	}
	lock, err := TryLock(path, Shared)
	lock.Release()
	return errors.Is(err, ErrLocked)
}
