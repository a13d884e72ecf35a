package runlog

import (
	"errors"
	"slices"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
)

// keptRuns bounds the history.
const keptRuns = 100

const idLayout = "20060102-150405.000000"

// NewID names a run, or a command that keeps logs. Ids sort by time.
func NewID(now time.Time) string { return now.UTC().Format(idLayout) }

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
