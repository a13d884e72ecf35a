package module

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
)

func lockFile(root site.Root, name string) string { return root.LockFile("module-" + name) }

// Lock marks a module as being worked on, which keeps other commands and the healing of its containers away.
func Lock(ctx context.Context, root site.Root, name string) (files.Lock, error) {
	// The wait is only for IsBusy, which holds the lock for an instant.
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Second, fmt.Errorf("another command is working on module %q: wait for it to end", name))
	defer cancel()
	return files.WaitLock(ctx, lockFile(root, name), files.Exclusive)
}

// IsBusy reports whether a command or the sweep is working on a module.
func IsBusy(root site.Root, name string) bool {
	lock, err := files.TryLock(lockFile(root, name), files.Shared)
	lock.Release()
	return errors.Is(err, files.ErrLocked)
}
