package live

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"mothership/internal/component/observe"
)

const (
	// overviewTimeout is longer than the watcher waits for a frozen Podman, which is then a problem in its answer.
	overviewTimeout = time.Minute
	// overviewPatience is how long a reader waits for a reading, and overviewLife how long it may show the one before.
	overviewPatience = 250 * time.Millisecond
	overviewLife     = 15 * time.Second
)

// An Overview is the site's one state, as the watcher serves it. The portal passes it on unread, so it cannot differ from the status.
type Overview struct {
	// Site is nil while it is not known.
	Site  json.RawMessage
	Error string
	// Routed lists the modules that have an address.
	Routed []Routed
}

// Routed is a module that a browser can open.
type Routed struct{ Name, URL string }

// overviews keeps one reading under way at most, apart from its readers, so that a slow one holds up no page.
type overviews struct {
	mu           sync.Mutex
	last         Overview
	began, ended time.Time
	reading      chan struct{} // nil while none is under way
}

// Overview starts a reading if the last one is older than maxAge.
func (s *Source) Overview(maxAge time.Duration) Overview {
	o := &s.overviews
	o.mu.Lock()
	if o.reading == nil && time.Since(o.ended) > maxAge {
		o.reading, o.began = make(chan struct{}), time.Now()
		go o.read(s.runDir)
	}
	reading, began := o.reading, o.began
	o.mu.Unlock()
	if reading != nil {
		select {
		case <-reading:
		case <-time.After(time.Until(began.Add(overviewPatience))):
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case time.Since(o.ended) < overviewLife:
		return o.last
	case time.Since(o.began) > viewTimeout:
		return Overview{Error: "the watcher is slow to answer", Routed: o.last.Routed}
	}
	return Overview{Routed: o.last.Routed}
}

func (o *overviews) read(runDir string) {
	ctx, cancel := context.WithTimeout(context.Background(), overviewTimeout)
	defer cancel()
	var site json.RawMessage
	var known struct{ Modules []Routed }
	err := observe.AskWatcher(ctx, runDir, "/overview", &site)
	if err == nil {
		err = json.Unmarshal(site, &known)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		o.last = Overview{Error: err.Error(), Routed: o.last.Routed} // the apps' links outlast the watcher
	} else {
		o.last = Overview{Site: site, Routed: slices.DeleteFunc(known.Modules, func(m Routed) bool { return m.URL == "" })}
	}
	close(o.reading)
	o.reading, o.ended = nil, time.Now()
}
