package store

import (
	"fmt"
	"testing"
	"time"

	"mothership/internal/engine"
)

var crash = &engine.Fault{Class: engine.Transient, Reason: "crash"}

func TestRetriesComeAtOnceAndThenBackOff(t *testing.T) {
	r, now := &Record{Troubles: map[string]*Trouble{}}, time.Now()
	var pauses []time.Duration
	for range 30 {
		at, _ := r.Fail("container", "a", crash, "", now).RetryAt()
		pauses = append(pauses, at.Sub(now))
	}
	if got := fmt.Sprint(pauses[:9], pauses[29], len(r.Trouble("container", "a").History)); got != "[0s 1s 2s 4s 8s 16s 32s 1m0s 1m0s] 1m0s 20" {
		t.Error(got)
	}
}

func TestASlowCrashLoopComesToCountAsOne(t *testing.T) {
	r, now := &Record{Troubles: map[string]*Trouble{}}, time.Now()
	var counts []int
	for range 6 {
		trouble := r.Fail("container", "a", crash, "", now)
		counts = append(counts, trouble.Fault.Count)
		trouble.Mend(now)
		now = now.Add(40 * time.Second)
		at, _ := trouble.RecoversAt(15 * time.Second)
		trouble.Fault.Recovered = !at.After(now)
	}
	if got := fmt.Sprint(counts); got != "[1 1 1 2 3 4]" {
		t.Error(got)
	}
}
