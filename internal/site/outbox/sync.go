package outbox

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"mothership/internal/site/notice"
	"mothership/internal/site/problem"
)

// A Report is the site's problems at one moment.
type Report struct {
	Problems []problem.Problem
	// Runs says for each module what runs, for the notice that closes its problem.
	Runs map[string]string
	// Grace is how long a fault that may pass must last before it is told.
	Grace time.Duration
	// Later marks the problems whose notices another caller will send. It may be nil.
	Later func(problem.Problem) bool
	// Intro opens a notice.
	Intro string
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
		hasRoute := notice.HasRoute(o.env)
		for _, p := range report.Problems {
			e := c.note(p, now)
			at := e.Seen.Add(report.Grace)
			switch {
			case !hasRoute || !e.isNews() || report.Later != nil && report.Later(p):
			case p.MayPass && at.After(now):
				due = slices.MinFunc([]time.Time{at, cmp.Or(due, at)}, time.Time.Compare)
			default:
				found.opened = append(found.opened, p)
				e.markTold()
			}
			c.Open[p.Key()] = e
		}
		for _, n := range found.notices(report, o.env.Settings.Portal.URL) {
			c.Queue = append(c.Queue, letter{n, now})
		}
	})
	return due
}

// close forgets the problems that are over, and returns the faults among them that the owner has heard of.
func (c *content) close(report Report) (closed []entry) {
	open := map[string]bool{}
	for _, p := range report.Problems {
		open[p.Key()] = true
	}
	for _, key := range slices.Sorted(maps.Keys(c.Open)) {
		e := c.Open[key]
		if open[key] || report.Later != nil && report.Later(e.problem()) {
			continue
		}
		delete(c.Open, key)
		if e.Told != nil && e.Told.WasFault {
			closed = append(closed, e)
		}
	}
	return closed
}

// note returns a problem's entry, brought up to date.
func (c *content) note(p problem.Problem, now time.Time) entry {
	e := c.Open[p.Key()]
	if e.Seen.IsZero() || e.Seen.After(now) { // the clock may have been set back
		e.Seen = now
	}
	e.Problem, e.Tracking = p, p.Tracking
	if e.Told != nil && !p.IsFault() {
		e.Told.IsFault = false
	}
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
		What: e.Problem.What, Title: cmp.Or(e.Tracking.Title, e.Problem.Subject), Revision: e.Tracking.Revision,
		IsFault: e.Problem.IsFault(), WasFault: wasFault || e.Problem.IsFault(),
	}
	if wasFault {
		e.Told.Title = strings.TrimSuffix(e.Told.Title, " FAILED")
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
