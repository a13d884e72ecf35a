package api

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"mothership/internal/site/runlog"
)

const shownRuns = 30

// A run is a result with the sentences that the notice and the command line use for it.
type run struct {
	*runlog.Result
	Verdict  string    `json:"verdict"`
	Problems []problem `json:"problems"`
	// Details holds the rest of each module's line.
	Details map[string]string `json:"details"`
}

type problem struct {
	What string `json:"what"`
	Now  string `json:"now"`
	Next string `json:"next"`
}

func describe(r *runlog.Result) *run {
	if r == nil {
		return nil
	}
	out := &run{r, r.Verdict(), []problem{}, map[string]string{}}
	for _, p := range r.Problems() {
		out.Problems = append(out.Problems, problem{p.What, p.Now, p.Next})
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
