package recent

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestCallersShareOnlyAReadThatBeganAfterTheyAsked(t *testing.T) {
	const callers = 50
	var r Reading[int32]
	var state, reads atomic.Int32
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			written := state.Add(1)
			seen, _ := r.Get(0, func() (int32, error) {
				reads.Add(1)
				defer time.Sleep(20 * time.Millisecond)
				return state.Load(), nil
			})
			if seen < written {
				t.Errorf("a caller that had written %d was told %d", written, seen)
			}
		})
	}
	if group.Wait(); reads.Load() == callers {
		t.Error("no read was shared")
	}
}

func TestAReadThatWasGivenUpIsNotShared(t *testing.T) {
	var r Reading[string]
	_, _ = r.Get(time.Hour, func() (string, error) { return "", context.Canceled })
	for _, next := range []string{"first", "second"} {
		if got, err := r.Get(time.Hour, func() (string, error) { return next, nil }); got != "first" || err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
	}
}
