package runlog

import (
	"fmt"
	"io"
	"time"

	"mothership/internal/site"
)

// lateness is how long after its hour a run may still be on its way.
const lateness = 6 * time.Hour

// Status is the last run beside the schedule.
type Status struct {
	Last *Result    `json:"last"`
	Next *time.Time `json:"next"`
	// Overdue says that a scheduled run has left no result: the timer, or the machine, was off.
	Overdue bool `json:"overdue"`
}

// ReadStatus compares the last run with the site's schedule.
func ReadStatus(root site.Root, s site.Site, now time.Time) (Status, error) {
	last, err := Last(root)
	if err != nil {
		return Status{}, err
	}
	return StatusOf(last, root, s, now)
}

// StatusOf is ReadStatus for a given last run, which may be nil.
func StatusOf(last *Result, root site.Root, s site.Site, now time.Time) (Status, error) {
	status := Status{Last: last}
	schedule, found := site.ParseSchedule(root.Path(site.SiteFile), s.Doc)
	if err := found.Err(); err != nil {
		return status, err
	}
	if next := schedule.Next(now); !next.IsZero() {
		status.Next = &next
		if last != nil && !last.Started().IsZero() {
			status.Overdue = schedule.Next(last.Started()).Add(lateness).Before(now)
		}
	}
	return status, nil
}

// Text prints the last run and the time of the next.
func (s Status) Text(w io.Writer) {
	if s.Last == nil {
		fmt.Fprintln(w, "No update has run yet.")
	} else {
		fmt.Fprintf(w, "Last run: %s\n", s.Last.ShownStart())
		s.Last.Text(w)
	}
	if s.Overdue {
		fmt.Fprintln(w, "Updates are overdue: a scheduled run did not happen. Check 'systemctl status update-tappaas.timer'.")
	}
	if s.Next == nil {
		fmt.Fprintln(w, "Next run: none is scheduled")
	} else {
		fmt.Fprintln(w, "Next run:", s.Next.Format("Monday"), site.ShowTime(*s.Next))
	}
}
