package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"time"

	"mothership/internal/addon"
	"mothership/internal/site"
	"mothership/internal/tool/portal/auth"
	"mothership/internal/tool/portal/live"
)

// heartbeat is how often a quiet stream says something, so that its reader can tell it from a dead one.
const heartbeat = 5 * time.Second

// A snapshot is all that the pages show live. Only admins get more than the launchpad.
type snapshot struct {
	Launchpad shelves         `json:"launchpad"`
	Addons    []addon.Row     `json:"addons,omitempty"`
	Operator  *addon.Operator `json:"operator,omitempty"`
	Problems  []string        `json:"problems,omitempty"`
	// LastRun changes with each update run.
	LastRun time.Time `json:"lastRun,omitzero"`
}

func (s server) snapshot(admin bool) (out snapshot) {
	state, err := s.State()
	problems := []error{err}
	if err != nil {
		state = new(live.State)
	} else {
		problems = state.Problems()
	}
	if out.Launchpad = launchpad(state); !admin {
		return out
	}
	view := s.View(live.Interval / 2)
	out.Addons, out.Operator = s.Served.Rows(state.Records, view, 0), new(state.Operator(view))
	for _, problem := range problems {
		out.Problems = append(out.Problems, problem.Error())
	}
	if info, err := os.Stat(s.env.Config.Path(site.ResultFile)); err == nil {
		out.LastRun = info.ModTime()
	}
	return out
}

// events sends a snapshot whenever it differs from the last, until the bearer expires.
func (s server) events(w http.ResponseWriter, r *http.Request) {
	user := auth.UserOf(r)
	ctx, cancel := context.WithDeadline(r.Context(), user.Expires)
	defer cancel()
	w.Header().Set("Content-Type", "text/event-stream")
	stream := http.NewResponseController(w)
	var last []byte
	var sent time.Time
	for tick := time.Tick(live.Interval); ; {
		now, err := json.Marshal(s.snapshot(user.Admin))
		if changed := !bytes.Equal(now, last); err == nil && (changed || time.Since(sent) > heartbeat) {
			_ = stream.SetWriteDeadline(time.Now().Add(time.Minute))
			if last, sent = now, time.Now(); changed {
				fmt.Fprintf(w, "data: %s\n\n", now)
			} else {
				fmt.Fprint(w, ":\n\n")
			}
			err = stream.Flush()
		}
		if err != nil {
			return
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}
