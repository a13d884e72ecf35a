package store

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/engine"
)

const (
	keptIncidents = 20
	// A workload that fails again within relapseWithin of recovering must stay up twice as long the next time, up to
	// longestProbation. A slow crash loop thus comes to count as failures in a row, and is not reported as many recoveries.
	relapseWithin    = time.Hour
	longestProbation = 10 * time.Minute
)

// FaultState is the faults of one object.
type FaultState struct {
	Fault   *observe.Fault     `json:"fault"`
	History []observe.Incident `json:"history"`
	// Down says that the latest fault has not been repaired. UpSince is when it was.
	Down    bool      `json:"down"`
	UpSince time.Time `json:"upSince,omitzero"`
	// Observed marks a permanent fault that a plan shows, so that it ends when a plan no longer does.
	Observed bool `json:"observed,omitempty"`
	Relapses int  `json:"relapses,omitempty"`
	// Output has the last lines of the container that failed.
	Output []string `json:"output,omitempty"`
}

// FaultKey names an object among the faults.
func FaultKey(kind, name string) string { return kind + "/" + name }

// FaultState returns an object's state, which is a blank that is not kept if it has had none.
func (r *Record) FaultState(kind, name string) *FaultState {
	if t := r.Faults[FaultKey(kind, name)]; t != nil {
		return t
	}
	return &FaultState{}
}

// Fail notes one more failure of an object.
func (r *Record) Fail(kind, name string, fault *engine.Fault, message string, now time.Time) *FaultState {
	t := r.FaultState(kind, name)
	r.Faults[FaultKey(kind, name)] = t
	count := 1
	switch {
	case t.Fault != nil && !t.Fault.Recovered:
		count += t.Fault.Count
	case t.Fault != nil && now.Sub(t.UpSince) < relapseWithin:
		t.Relapses++
	default:
		t.Relapses = 0
	}
	incident := observe.Incident{Class: fault.Class, Reason: fault.Reason, Message: fmt.Sprintf("%.500s", strings.Join(strings.Fields(message), " ")), At: now}
	t.Fault, t.Down, t.Observed = &observe.Fault{Incident: incident, Count: count}, true, false
	t.History = append(slices.Clone(t.History[max(0, len(t.History)+1-keptIncidents):]), incident)
	return t
}

// MarkUp notes that the object is up again.
func (t *FaultState) MarkUp(now time.Time) {
	if t.Down {
		t.Down, t.UpSince = false, now
	}
}

// Is reports whether the object is down for the reason.
func (t *FaultState) Is(reason string) bool { return t.Down && t.Fault.Reason == reason }

// RetryAt is when the next try is due. There is none after a permanent fault.
func (t *FaultState) RetryAt() (at time.Time, ever bool) {
	if !t.Down || t.Observed {
		return time.Time{}, true
	}
	return t.Fault.At.Add(engine.Backoff(t.Fault.Count)), t.Fault.Class == engine.Transient
}

// RecoversAt is when an object that has been repaired counts as well, if it is on its way there.
func (t *FaultState) RecoversAt(settle time.Duration) (at time.Time, pending bool) {
	if t.Fault == nil || t.Down || t.Fault.Recovered {
		return time.Time{}, false
	}
	return t.UpSince.Add(min(max(settle, 50*time.Millisecond)<<min(t.Relapses, 16), max(settle, longestProbation))), true
}

// defaultThreshold is the number of failures in a row at which the owner is told, where no faultPolicy says otherwise.
const defaultThreshold = 3

// Alarm counts the thresholds that the failures in a row have reached. A permanent fault counts at once, since nothing tries again.
func (t *FaultState) Alarm(thresholds []int) (reached int) {
	if t.Fault == nil || t.Fault.Recovered || t.Fault.Undone {
		return 0
	}
	if thresholds == nil {
		thresholds = []int{defaultThreshold}
	}
	for _, threshold := range thresholds {
		if threshold <= t.Fault.Count {
			reached++
		}
	}
	if t.Down && t.Fault.Class == engine.Permanent {
		return max(reached, 1)
	}
	return reached
}

// PullTimesBack makes up for a clock that was set back. A time in the future would stall the retries until then.
func (t *FaultState) PullTimesBack(now time.Time) {
	if t.Fault != nil && t.Fault.At.After(now) {
		t.Fault.At = now
	}
	if t.UpSince.After(now) {
		t.UpSince = now
	}
}
