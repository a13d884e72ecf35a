package api

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"time"

	"mothership/internal/site/runlog"
)

const shownRuns = 30

// A run is a result with the sentences that the notice and the command line use for it.
type run struct {
	*runlog.Result
	At       time.Time `json:"at"`
	Verdict  string    `json:"verdict"`
	Problems []problem `json:"problems"`
	// Details holds the rest of each module's line.
	Details map[string]string `json:"details"`
}

type problem struct {
	What string `json:"what"`
	Now  string `json:"now"`
	Next string `json:"next"`

	Output []string `json:"output,omitempty"`
	Log    string   `json:"log,omitempty"`
}

func describe(r *runlog.Result) *run {
	if r == nil {
		return nil
	}
	out := &run{r, r.Began(), r.Verdict(), []problem{}, map[string]string{}}
	for _, p := range r.Problems() {
		out.Problems = append(out.Problems, problem{p.What, p.Now, p.Next, p.Output, p.Log})
	}
	for _, m := range r.Modules {
		out.Details[m.Module] = m.Detail()
	}
	return out
}

// site shows what can be read, beside the error of what cannot.
func (s server) site(*http.Request) (any, error) {
	root := s.env.Config
	config, siteErr := root.SiteIfAny()
	status, statusErr := runlog.ReadStatus(root, config, time.Now())
	results, historyErr := runlog.History(root, shownRuns)
	history := []*run{}
	for _, r := range results {
		history = append(history, describe(r))
	}
	out := map[string]any{
		"name": cmp.Or(config.Doc.String("displayName"), config.Name),
		"last": describe(status.Last), "next": status.Next, "overdue": status.Overdue, "history": history,
	}
	if err := errors.Join(siteErr, statusErr, historyErr); err != nil {
		out["error"] = err.Error()
	}
	return out, nil
}

// A briefRun is enough to draw a night.
type briefRun struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	OK bool      `json:"ok"`
}

// briefRuns lists every kept run, newest first. It reads them again once their folder has changed.
func (s server) briefRuns() []briefRun {
	runs, _ := s.runs.Get(s.env.Config.State("history"), func() (runs []briefRun, _ error) {
		results, err := runlog.History(s.env.Config, math.MaxInt) // the route /site tells of the error
		for _, r := range results {
			runs = append(runs, briefRun{r.ID, r.Began(), r.OK})
		}
		return runs, err
	})
	return runs
}
