package addon

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"mothership/internal/addon/manifest"
	"mothership/internal/component/observe"
)

const (
	// ProbeTimeout is how long one addon may take over its manifest, outside an install.
	ProbeTimeout = 2 * time.Second
	servedFor    = 30 * time.Second
)

// Served remembers the manifests that workloads serve, and asks for them side by side. The zero value is ready.
type Served struct {
	mu     sync.Mutex
	probes map[source]*probe
}

// A source includes the time of the last refresh, so that an answer from before that is never taken for drift.
type source struct {
	at        observe.Address
	refreshed int64
}

type probe struct {
	started time.Time
	done    chan struct{}
	// found is the previous answer until done. Served.mu guards it.
	found *manifest.Manifest
}

func (r Record) source() source { return source{r.At(), r.RefreshedAt.UnixNano()} }

// ask returns a manifest or nil for each source. It waits for an answer until patience has passed since that was asked for.
func (c *Served) ask(view observe.View, sources []source, patience time.Duration) []*manifest.Manifest {
	probes := make([]*probe, len(sources))
	c.mu.Lock()
	if c.probes == nil {
		c.probes = map[source]*probe{}
	}
	maps.DeleteFunc(c.probes, func(_ source, p *probe) bool { return time.Since(p.started) > 2*servedFor })
	for i, from := range sources {
		p := c.probes[from]
		if p == nil {
			p = c.start(view, from.at, nil)
		} else if time.Since(p.started) > servedFor {
			p = c.start(view, from.at, p.found)
		}
		c.probes[from], probes[i] = p, p
	}
	c.mu.Unlock()
	found := make([]*manifest.Manifest, len(sources))
	for i, p := range probes {
		select {
		case <-p.done:
		case <-time.After(time.Until(p.started.Add(patience))):
		}
		c.mu.Lock()
		found[i] = p.found
		c.mu.Unlock()
	}
	return found
}

func (c *Served) start(view observe.View, at observe.Address, previous *manifest.Manifest) *probe {
	p := &probe{started: time.Now(), done: make(chan struct{}), found: previous}
	go func() {
		defer close(p.done)
		ctx, cancel := context.WithTimeout(context.Background(), ProbeTimeout)
		defer cancel()
		m, err := Fetch(ctx, view, at)
		c.mu.Lock()
		defer c.mu.Unlock()
		if p.found = &m; err != nil || m.Service == "" {
			p.found = nil
		}
	}()
	return p
}

// Rows describes addons. One that has not answered within patience shows no drift, and holds up no other.
func (c *Served) Rows(records []Record, view observe.View, patience time.Duration) []Row {
	sources, rows := make([]source, len(records)), make([]Row, len(records))
	for i, r := range records {
		sources[i] = r.source()
	}
	for i, served := range c.ask(view, sources, patience) {
		rows[i] = records[i].Row(view, served)
	}
	return rows
}

// Discover lists, sorted by service, the manifests of the enabled apps and of the other workloads' port 80.
func (c *Served) Discover(s State, view observe.View) []*manifest.Manifest {
	var sources []source
	asked := map[string]bool{}
	for _, r := range s.Records {
		sources, asked[r.At().Workload()] = append(sources, r.source()), true
	}
	for _, app := range s.hand.Apps {
		if at, err := observe.ParseAddress(app.ProxyURL); err == nil && app.Enabled {
			sources, asked[at.Workload()] = append(sources, source{at: at}), true
		}
	}
	for _, w := range view.Containers {
		if w.Up() && !asked[w.Name] {
			sources = append(sources, source{at: observe.Address{Host: w.Name, Port: 80}})
		}
	}
	byService := map[string]*manifest.Manifest{}
	for _, m := range c.ask(view, sources, ProbeTimeout) {
		if m != nil && byService[m.Service] == nil {
			byService[m.Service] = m
		}
	}
	services := []*manifest.Manifest{}
	for _, name := range slices.Sorted(maps.Keys(byService)) {
		services = append(services, byService[name])
	}
	return services
}
