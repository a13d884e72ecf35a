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
	// longestProbation. A slow crash loop thus comes to count as failures running, and is not reported as many recoveries.
	relapseWithin    = time.Hour
	longestProbation = 10 * time.Minute
)

// Trouble is the faults of one object.
type Trouble struct {
	Fault   *observe.Fault     `json:"fault"`
	History []observe.Incident `json:"history"`
	// Down says that the latest fault has not been mended. UpSince is when it was.
	Down    bool      `json:"down"`
	UpSince time.Time `json:"upSince,omitzero"`
	// Observed marks a permanent fault that a plan shows, so that it ends when a plan no longer does.
	Observed bool `json:"observed,omitempty"`
	Relapses int  `json:"relapses,omitempty"`
	// Reported is the count at which the fault was last reported, and Mailed that this was by a notice.
	Reported int  `json:"reported,omitempty"`
	Mailed   bool `json:"mailed,omitempty"`
}

// TroubleKey names an object among the troubles.
func TroubleKey(kind, name string) string { return kind + "/" + name }

// Trouble returns an object's trouble, which is a blank that is not kept if it has had none.
func (r *Record) Trouble(kind, name string) *Trouble {
	if t := r.Troubles[TroubleKey(kind, name)]; t != nil {
		return t
	}
	return &Trouble{}
}

// Fail notes one more failure of an object.
func (r *Record) Fail(kind, name string, fault *engine.Fault, message string, now time.Time) *Trouble {
	t := r.Trouble(kind, name)
	r.Troubles[TroubleKey(kind, name)] = t
	count := 1
	switch {
	case t.Fault != nil && !t.Fault.Recovered:
		count += t.Fault.Count
	case t.Fault != nil && now.Sub(t.UpSince) < relapseWithin:
		t.Relapses, t.Reported = t.Relapses+1, 0
	default:
		t.Relapses, t.Reported = 0, 0
	}
	incident := observe.Incident{Class: fault.Class, Reason: fault.Reason, Message: fmt.Sprintf("%.500s", strings.Join(strings.Fields(message), " ")), At: now}
	t.Fault, t.Down, t.Observed = &observe.Fault{Incident: incident, Count: count}, true, false
	t.History = append(slices.Clone(t.History[max(0, len(t.History)+1-keptIncidents):]), incident)
	return t
}

// Mend notes that the object is up again.
func (t *Trouble) Mend(now time.Time) {
	if t.Down {
		t.Down, t.UpSince = false, now
	}
}

// Is reports whether the object is down for the reason.
func (t *Trouble) Is(reason string) bool { return t.Down && t.Fault.Reason == reason }

// RetryAt is when the next try is due. There is none after a permanent fault.
func (t *Trouble) RetryAt() (at time.Time, ever bool) {
	if !t.Down || t.Observed {
		return time.Time{}, true
	}
	return t.Fault.At.Add(engine.Backoff(t.Fault.Count)), t.Fault.Class == engine.Transient
}

// RecoversAt is when an object that has been mended counts as well, if it is on its way there.
func (t *Trouble) RecoversAt(settle time.Duration) (at time.Time, pending bool) {
	if t.Fault == nil || t.Down || t.Fault.Recovered {
		return time.Time{}, false
	}
	return t.UpSince.Add(min(max(settle, 50*time.Millisecond)<<min(t.Relapses, 16), max(settle, longestProbation))), true
}
