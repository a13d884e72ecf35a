// Package live gives the portal the registry, the workloads and the site's state. Readers share one recent copy of each, in memory only.
package live

import (
	"context"
	"os"
	"sync"
	"time"

	"mothership/internal/addon"
	"mothership/internal/component/observe"
	"mothership/internal/engine/recent"
	"mothership/internal/site/local"
)

const (
	// Interval is how old a shared view of the workloads may be.
	Interval = 300 * time.Millisecond
	// viewTimeout is how long the watcher may take before the workloads count as unknown.
	viewTimeout = 3 * time.Second
	// registryAge bounds how long a file that was edited in place, which leaves its folder's time alone, goes unnoticed.
	registryAge = time.Second
)

// A Source is safe for concurrent use.
type Source struct {
	Registry addon.Registry
	Served   addon.Served
	runDir   string

	view      recent.Reading[observe.View]
	overviews overviews

	stateMu             sync.Mutex
	state               *State
	stateRead, modified time.Time
}

// State is the registry with what follows from it. It is shared, and so never changed.
type State struct {
	addon.State
	addon.Catalog
	// Proxied holds the address of each enabled app that has one.
	Proxied map[string]observe.Address
}

// New reads nothing yet.
func New(env local.Env) *Source {
	return &Source{Registry: addon.Open(env), runDir: env.Settings.RunDir}
}

// View returns the workloads as they were at most maxAge before the call.
func (s *Source) View(maxAge time.Duration) observe.View {
	view, _ := s.view.Get(maxAge, func() (observe.View, error) {
		// It serves every reader, so it does not end with the request that began it.
		ctx, cancel := context.WithTimeout(context.Background(), viewTimeout)
		defer cancel()
		return observe.NewView(observe.Watched(ctx, s.runDir)), nil
	})
	return view
}

// State returns the registry, which is read again once its folder has changed.
func (s *Source) State() (*State, error) {
	var modified time.Time
	if info, err := os.Stat(s.Registry.Dir); err == nil {
		modified = info.ModTime()
	}
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	// The clock of files ticks coarsely, so a copy taken just after one change may lack the next.
	settled := s.stateRead.Sub(modified).Abs() > 20*time.Millisecond
	if s.state != nil && modified.Equal(s.modified) && settled && time.Since(s.stateRead) < registryAge {
		return s.state, nil
	}
	started := time.Now()
	read, err := s.Registry.Read()
	if err != nil {
		return nil, err
	}
	s.state, s.stateRead, s.modified = &State{read, read.Catalog(), map[string]observe.Address{}}, started, modified
	for _, app := range s.state.Apps {
		if at, err := observe.ParseAddress(app.ProxyURL); err == nil && app.Enabled {
			s.state.Proxied[app.Key] = at
		}
	}
	return s.state, nil
}
