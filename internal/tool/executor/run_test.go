package executor

import (
	"testing"

	"mothership/internal/addon/action"
)

func TestAJobThatRunsBlocksOnlyItself(t *testing.T) {
	job := action.Request{Verb: action.Run, Subject: "shop", Job: "tidy"}
	stop := action.Request{Verb: action.Stop, Subject: "shop"}
	for _, c := range []struct {
		running, asked action.Request
		want           bool
	}{{job, job, true}, {job, stop, false}, {stop, job, true}} {
		if got := blocks(&action.Record{Request: c.running, State: action.Running}, c.asked); got != c.want {
			t.Errorf("%s while %s runs: blocked is %t", c.asked.Verb, c.running.Verb, got)
		}
	}
}
