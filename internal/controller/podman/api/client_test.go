package api

import (
	"context"
	"errors"
	"testing"
	"time"
)

// The watcher's passes take turns at a list, so as it stops, their pauses in the bindings would add up.
func TestACallerThatHasGivenUpMakesNoCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	called, err := ask(ctx, &Client{connection: t.Context()}, time.Minute, func(context.Context) (bool, error) { return true, nil })
	if called || !errors.Is(err, context.Canceled) {
		t.Errorf("called: %t, with %v", called, err)
	}
}
