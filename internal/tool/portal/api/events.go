package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/access"
	"mothership/internal/addon/action"
	"mothership/internal/tool/portal/auth"
	"mothership/internal/tool/portal/live"
)

// heartbeat is how often a quiet stream says something, so that its reader can tell it from a dead one.
const heartbeat = 5 * time.Second

// A snapshot is all that the pages show live. Only admins get more than the launchpad.
type snapshot struct {
	Admin     bool    `json:"admin"`
	Launchpad shelves `json:"launchpad"`
	// AddonBearer is what the page hands to consoles. AddonError says why there is none.
	AddonBearer string `json:"addonBearer,omitempty"`
	AddonError  string `json:"addonError,omitempty"`

	Addons   []addon.Row     `json:"addons,omitempty"`
	Operator *addon.Operator `json:"operator,omitempty"`
	Problems []string        `json:"problems,omitempty"`
	// Site is the watcher's overview. SiteError says why there is none.
	Site      json.RawMessage `json:"site,omitempty"`
	SiteError string          `json:"siteError,omitempty"`
	Runs      []briefRun      `json:"runs,omitempty"`
	// Actions is null without an executor.
	Actions []action.Record `json:"actions"`
}

func (s server) snapshot(r *http.Request, user access.User) (out snapshot) {
	state, err := s.State()
	problems := []error{err}
	if err != nil {
		state = new(live.State)
	} else {
		problems = state.Problems()
	}
	if !user.Unmarked { // a program that only follows the stream keeps its bearer as it is
		if out.AddonBearer, err = s.guard.ForAddons(r, user); err != nil {
			out.AddonError = err.Error()
		}
	}
	out.Admin = user.Admin
	if !user.Admin {
		out.Launchpad = s.launchpad(state, user, s.Overview(routesAge))
		return out
	}
	overview := s.Overview(live.Interval / 2)
	out.Launchpad, out.Site, out.SiteError, out.Runs = s.launchpad(state, user, overview), overview.Site, overview.Error, s.briefRuns()
	view := s.View(live.Interval / 2)
	out.Addons, out.Operator = s.Served.Rows(state.Records, view, 0), new(state.Operator(view))
	for _, problem := range problems {
		out.Problems = append(out.Problems, problem.Error())
	}
	if user.MayAct() {
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		_ = s.executor(r).Ask(ctx, http.MethodGet, "/actions", nil, &out.Actions) // an action says why there is no executor
	}
	return out
}

// events sends a snapshot whenever it differs from the last. Each is for the user as they are by then, and a sign-out ends the stream.
func (s server) events(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	stream := http.NewResponseController(w)
	var last []byte
	var sent time.Time
	var err error
	for user, tick := auth.UserOf(r), time.Tick(live.Interval); err == nil; user, err = s.guard.Identify(r) {
		now, _ := json.Marshal(s.snapshot(r, user)) // its raw part was read as JSON
		if changed := !bytes.Equal(now, last); changed || time.Since(sent) > heartbeat {
			_ = stream.SetWriteDeadline(time.Now().Add(time.Minute))
			if changed {
				fmt.Fprintf(w, "data: %s\n\n", now)
			} else {
				fmt.Fprint(w, ":\n\n")
			}
			last, sent = now, time.Now()
			_ = stream.Flush() // a reader that has gone ends the request's context
		}
		select {
		case <-tick:
		case <-r.Context().Done():
			return
		}
	}
}
