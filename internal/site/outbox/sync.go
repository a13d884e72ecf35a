package outbox

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"mothership/internal/site/notice"
	"mothership/internal/site/problem"
)

// A Report is the site's problems at one moment.
type Report struct {
	Problems []problem.Problem
	// Runs says for each module what runs, for the notice that closes its problem.
	Runs map[string]string
	// Topologies marks those that exist. One that was removed has not recovered.
	Topologies map[string]bool
	// Grace is how long a fault that may pass must last before it is told.
	Grace time.Duration
	// Later marks the problems whose notices another caller will send. It may be nil.
	Later func(problem.Problem) bool
	// Intro opens a notice. RunFailed says that the report is that of a run which has just failed.
	Intro     string
	RunFailed bool
}

// news is what the owner has yet to hear.
type news struct {
	opened []problem.Problem
	closed []entry
}

// Sync compares the site's problems with what the owner has heard, and queues the notices that this calls for.
// observe runs under the lock, so that an older view never overwrites a newer one. It is given the problems as they were last seen.
// Sync returns when a grace ends next, or zero.
func (o *Outbox) Sync(ctx context.Context, observe func(before Summary) Report) (due time.Time) {
	o.edit(ctx, func(c *content) {
		report := observe(c.summary())
		if ctx.Err() != nil {
			return // the observation was cut short
		}
		now := time.Now()
		found := news{closed: c.close(report)}
		var untold []entry
		for _, p := range report.Problems {
			if e := c.note(p, now); e.isNews() && !report.isLater(p) {
				untold = append(untold, e)
			}
		}
		if notice.HasRoute(o.env) {
			found.opened, due = c.tell(untold, now.Add(-report.Grace))
		}
		if !due.IsZero() {
			due = due.Add(report.Grace)
		}
		for _, n := range found.notices(report, o.env.Settings.Portal.URL) {
			c.Queue = append(c.Queue, letter{n, now})
		}
	})
	return due
}

func (r Report) isLater(p problem.Problem) bool { return r.Later != nil && r.Later(p) }

// tell marks as told what cannot pass by itself, or was seen before a time. What has the same title has the same cause, and goes along.
// It returns when the oldest of the rest was seen, or zero.
func (c *content) tell(untold []entry, seenBefore time.Time) (opened []problem.Problem, oldest time.Time) {
	ripe := map[string]bool{}
	for _, e := range untold {
		ripe[e.title()] = ripe[e.title()] || !e.Tracking.MayPass || !e.Seen.After(seenBefore)
	}
	for _, e := range untold {
		if ripe[e.title()] {
			e.markTold()
			c.Open[e.problem().Key()], opened = e, append(opened, e.problem())
		} else if oldest.IsZero() || e.Seen.Before(oldest) {
			oldest = e.Seen
		}
	}
	return opened, oldest
}

func (e entry) title() string { return cmp.Or(e.Tracking.Title, e.Problem.Subject) }

// close forgets the problems that are over, and returns the faults among them that the owner has heard of.
func (c *content) close(report Report) (closed []entry) {
	open := map[string]bool{}
	for _, p := range report.Problems {
		open[p.Key()] = true
	}
	for _, key := range slices.Sorted(maps.Keys(c.Open)) {
		e := c.Open[key]
		if open[key] || report.isLater(e.problem()) {
			continue
		}
		delete(c.Open, key)
		if e.Told != nil && e.Told.WasFault {
			closed = append(closed, e)
		}
	}
	return closed
}

// note brings a problem's entry up to date.
func (c *content) note(p problem.Problem, now time.Time) entry {
	e := c.Open[p.Key()]
	if e.Seen.IsZero() || e.Seen.After(now) { // the clock may have been set back
		e.Seen = now
	}
	e.Problem, e.Tracking = p, p.Tracking
	if e.Told != nil && !p.IsFault() && !p.Dormant {
		e.Told.IsFault = false
	}
	c.Open[p.Key()] = e
	return e
}

func (e entry) problem() problem.Problem {
	e.Problem.Tracking = e.Tracking
	return e.Problem
}

// markTold keeps in mind that a fault was told, also when advice has followed it.
func (e *entry) markTold() {
	wasFault := e.Told != nil && e.Told.WasFault
	e.Told = &told{
		What: e.Problem.What, Title: e.title(), Revision: e.Tracking.Revision,
		IsFault: e.Problem.IsFault(), WasFault: wasFault || e.Problem.IsFault(),
	}
}

// isNews reports whether the problem, as it is now, is worth a notice.
func (e entry) isNews() bool {
	revised := e.Told != nil && e.Tracking.Revision != "" && e.Tracking.Revision != e.Told.Revision
	if e.Problem.IsFault() {
		return e.Told == nil || !e.Told.IsFault || revised
	}
	return e.Tracking.Announce && (e.Told == nil || revised)
}
