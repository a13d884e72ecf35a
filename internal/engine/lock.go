package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"mothership/internal/cli/progress"
	"mothership/internal/files"
)

// A LockFolder gives each lock a file. The config root is one.
type LockFolder interface{ LockFile(name string) string }

// A Lock keeps other applies away from some objects. A plan can be applied only under the lock that it was made under.
type Lock struct{ held map[string]files.Lock }

// TakeLock waits for the named locks. It takes them in a fixed order, so that two applies cannot deadlock.
func TakeLock(ctx context.Context, folder LockFolder, log progress.Log, names ...string) (*Lock, error) {
	notice := time.AfterFunc(2*time.Second, func() { log.Infof("waiting for another apply, or the watcher, to finish") })
	defer notice.Stop()
	lock := &Lock{held: map[string]files.Lock{}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		held, err := files.WaitLock(ctx, folder.LockFile(name), files.Exclusive)
		if err != nil {
			lock.Release()
			return nil, err
		}
		lock.held[name] = held
	}
	return lock, nil
}

// Release gives the lock up. It does nothing to a nil lock.
func (l *Lock) Release() {
	if l == nil {
		return
	}
	for _, held := range l.held {
		held.Release()
	}
	clear(l.held)
}

// require is an error unless every named lock is held.
func (l *Lock) require(names []string) error {
	for _, name := range names {
		if l == nil || l.held[name].File == nil {
			return fmt.Errorf("the lock %q is not held", name)
		}
	}
	return nil
}
