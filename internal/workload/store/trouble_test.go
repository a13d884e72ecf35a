package store

import (
	"fmt"
	"testing"
	"time"

	"mothership/internal/engine"
)

var crash = &engine.Fault{Class: engine.Transient, Reason: "crash"}

func TestRetriesComeAtOnceAndThenBackOff(t *testing.T) {
	r, now := &Record{Faults: map[string]*FaultState{}}, time.Now()
	var pauses []time.Duration
	for range 30 {
		at, _ := r.Fail("container", "a", crash, "", now).RetryAt()
		pauses = append(pauses, at.Sub(now))
	}
	if got := fmt.Sprint(pauses[:9], pauses[29], len(r.FaultState("container", "a").History)); got != "[0s 1s 2s 4s 8s 16s 32s 1m0s 1m0s] 1m0s 20" {
		t.Error(got)
	}
}

func TestASlowCrashLoopComesToCountAsOne(t *testing.T) {
	r, now := &Record{Faults: map[string]*FaultState{}}, time.Now()
	var counts []int
	for range 6 {
		state := r.Fail("container", "a", crash, "", now)
		counts = append(counts, state.Fault.Count)
		state.MarkUp(now)
		now = now.Add(40 * time.Second)
		at, _ := state.RecoversAt(15 * time.Second)
		state.Fault.Recovered = !at.After(now)
	}
	if got := fmt.Sprint(counts); got != "[1 1 1 2 3 4]" {
		t.Error(got)
	}
}
