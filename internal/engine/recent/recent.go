// Package recent lets callers that ask at the same time share one reading, without giving any of them one that is too old.
package recent

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A Reading holds the latest result of one function. Callers share it, so none may change it. The zero value is ready.
type Reading[T any] struct {
	mu    sync.Mutex
	began time.Time
	value T
	err   error
}

// Get returns the result of a read that began at most maxAge before this call. With 0 it is as fresh as a read of its own.
// A read that its caller gave up on serves nobody else.
func (r *Reading[T]) Get(maxAge time.Duration, read func() (T, error)) (T, error) {
	oldest := time.Now().Add(-maxAge)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.began.After(oldest) || errors.Is(r.err, context.Canceled) {
		r.began = time.Now()
		r.value, r.err = read()
	}
	return r.value, r.err
}
