package runlog

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
)

// keptRuns bounds the history.
const keptRuns = 100

// NewID names a run, or a command that keeps logs. Ids sort by time.
func NewID(now time.Time) string { return now.UTC().Format("20060102-150405.000000") }

// Save writes the result file, and adds the run to the history.
func Save(root site.Root, r *Result) error {
	return errors.Join(
		files.WriteJSON(root.Path(site.ResultFile), r, files.Public),
		files.WriteJSON(root.State("history", r.ID+".json"), r, files.Public),
		files.Prune(root.State("history"), "*.json", keptRuns))
}

// Last reads the result file, and returns nil if there has been no run.
func Last(root site.Root) (result *Result, err error) {
	_, err = files.ReadJSON(root.Path(site.ResultFile), &result)
	return result, err
}

// History returns up to limit runs, newest first.
func History(root site.Root, limit int) ([]*Result, error) {
	paths, err := files.Matching(root.State("history"), "*.json")
	runs := []*Result{}
	for _, path := range slices.Backward(paths[max(0, len(paths)-limit):]) {
		run := new(Result)
		if found, problem := files.ReadJSON(path, run); found {
			runs = append(runs, run)
		} else {
			err = errors.Join(err, problem)
		}
	}
	return runs, err
}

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
func ReadStatus(root site.Root, s site.Site, now time.Time) (status Status, err error) {
	if status.Last, err = Last(root); err != nil {
		return status, err
	}
	schedule, found := site.ParseSchedule(root.Path(site.SiteFile), s.Doc)
	if err := found.Err(); err != nil {
		return status, err
	}
	if next := schedule.Next(now); !next.IsZero() {
		status.Next = &next
		if status.Last != nil && !status.Last.Started().IsZero() {
			status.Overdue = schedule.Next(status.Last.Started()).Add(lateness).Before(now)
		}
	}
	return status, nil
}

// Text prints the last run and the time of the next.
func (s Status) Text(w io.Writer) {
	if s.Last == nil {
		fmt.Fprintln(w, "No update has run yet.")
	} else {
		fmt.Fprintf(w, "Last run: %s\n", s.Last.StartTime)
		s.Last.Text(w)
	}
	if s.Overdue {
		fmt.Fprintln(w, "Updates are overdue: a scheduled run did not happen. Check 'systemctl status update-tappaas.timer'.")
	}
	if s.Next == nil {
		fmt.Fprintln(w, "Next run: none is scheduled")
	} else {
		fmt.Fprintln(w, "Next run:", s.Next.Format("Monday 2006-01-02 15:04"))
	}
}
