package view

import (
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
)

const (
	// steadyAfter is how long a foreign container must stay up after it has ended, to count as well again.
	steadyAfter = 30 * time.Second
	// exitsKept is how long an exit is remembered. Exits within this time of each other are in a row.
	exitsKept = 5 * time.Minute
)

// Exits remembers how foreign containers ended. It goes by name, since a supervisor may make a new container for each start.
// The zero value is ready.
type Exits struct {
	mu     sync.Mutex
	byName map[string]exit
}

type exit struct {
	at            time.Time
	status, count int
}

// Note takes any of Podman's events.
func (e *Exits) Note(event api.Event) {
	if event.Type != "container" || event.Action != "died" || event.Labels[label.Topology] != "" {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byName == nil {
		e.byName = map[string]exit{}
	}
	maps.DeleteFunc(e.byName, func(_ string, old exit) bool { return time.Since(old.at) > exitsKept })
	name := event.Labels["name"]
	status, _ := strconv.Atoi(event.Labels["containerExitCode"])
	e.byName[name] = exit{time.Now(), status, e.byName[name].count + 1}
}

// faultOf shows a failed exit, and a crash loop, in which a container is mostly "running".
func (e *Exits) faultOf(c api.Container) *observe.Fault {
	e.mu.Lock()
	last := e.byName[c.Name()]
	e.mu.Unlock()
	at, count := time.Unix(c.StartedAt, 0), max(last.count, int(c.Restarts), 1)
	var message string
	switch {
	case c.State == "exited" && c.ExitCode != 0:
		at, message = time.Unix(c.ExitedAt, 0), fmt.Sprintf("it exited with status %d", c.ExitCode)
	case c.State == "exited":
		return nil
	case last.status != 0 || last.count > 1:
		at, message = last.at, fmt.Sprintf("it exited with status %d, and was started again", last.status)
	case c.Restarts > 0:
		message = "Podman restarted it"
	default:
		return nil
	}
	return &observe.Fault{
		Incident: observe.Incident{Class: engine.Transient, Reason: "crash", Message: message, At: at},
		Count:    count, Recovered: c.Running() && time.Since(time.Unix(c.StartedAt, 0)) > steadyAfter,
	}
}
