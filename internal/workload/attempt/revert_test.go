package attempt

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
)

type answering struct {
	runner.Runtime
	err error
}

func (a answering) Volumes(context.Context) (map[string]time.Time, error) { return nil, a.err }

func TestARestoreIsNotGivenUpWhileTheRuntimeIsAway(t *testing.T) {
	away := errors.New("away")
	for name, story := range map[string]struct {
		cause, answer error
		givenUp       bool
	}{
		"the copier has died":   {io.ErrUnexpectedEOF, nil, true},
		"the runtime has gone":  {io.ErrUnexpectedEOF, engine.TransientFault(runner.Unreachable, away), false},
		"the node does not end": {engine.FinalFault(runner.NodeLost, away), nil, false},
	} {
		a := new(history.Attempt)
		opened := &runner.Topology{State: &store.State{Journal: &history.Journal{Attempt: a}}, Runtime: answering{err: story.answer}}
		if err := giveUpRestore(t.Context(), opened, story.cause); (err == nil) != story.givenUp || (a.Restoration.Failure != "") != story.givenUp {
			t.Errorf("%s: %v, %q", name, err, a.Restoration.Failure)
		}
	}
}
