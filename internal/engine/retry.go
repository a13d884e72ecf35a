package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

// Backoff is the pause after so many failures in a row: none after the first, then from a second up to a minute.
func Backoff(failures int) time.Duration {
	if failures < 2 {
		return 0
	}
	return min(time.Second<<min(failures-2, 6), time.Minute)
}

// Sleep waits, and returns the context's cause if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Retry calls do until it succeeds, its fault is not worth another try, or it has had its tries.
// onRetry, which may be nil, hears of each fault that is tried again.
func Retry(ctx context.Context, tries int, onRetry func(error), do func() error) error {
	for failures := 1; ; failures++ {
		err := do()
		if err == nil {
			return nil
		}
		if fault := FaultOf(err); failures >= tries || fault.Class == Permanent || fault.Final || ctx.Err() != nil {
			return err
		}
		if onRetry != nil {
			onRetry(err)
		}
		if Sleep(ctx, Backoff(failures)) != nil {
			return err
		}
	}
}

// ErrTimeout means that what Poll waited for did not happen in time.
var ErrTimeout = errors.New("timed out")

// NoLimit lets Poll wait for as long as its context lasts.
const NoLimit = time.Duration(math.MaxInt64)

// Poll asks until the answer is yes or an error. It asks at once, and a last time when the limit is reached.
// The pause grows with the time waited, up to longestPause, so the answer comes at most a twentieth late.
func Poll(ctx context.Context, limit, longestPause time.Duration, ask func() (done bool, err error)) error {
	for started := time.Now(); ; {
		if done, err := ask(); done || err != nil {
			return err
		}
		waited := time.Since(started)
		if waited >= limit {
			return fmt.Errorf("%w after %s", ErrTimeout, limit)
		}
		if err := Sleep(ctx, min(10*time.Millisecond+waited/20, longestPause, limit-waited)); err != nil {
			return err
		}
	}
}
