package sweep

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"mothership/internal/engine"
	"mothership/internal/site/runlog"
)

// An endpoint is down once it has refused this many tries, which take three seconds: a firewall may blink while it reloads.
const (
	probeTries   = 4
	probeTimeout = 3 * time.Second
)

// A watch probes the shared endpoints at the start and after each module, so that one outage is not
// reported as the failure of every module after it. While it probes, no module begins.
type watch struct {
	endpoints []string

	mu       sync.Mutex
	running  []string
	lastGood string
	outage   *runlog.Outage
}

func newWatch(ctx context.Context, endpoints []string) *watch {
	w := &watch{endpoints: endpoints}
	if failures := probe(ctx, endpoints); failures != nil {
		w.outage = &runlog.Outage{Failures: failures, Suspects: []string{}}
	}
	return w
}

// begin reports whether a module may start.
func (w *watch) begin(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outage == nil {
		w.running = append(w.running, name)
	}
	return w.outage == nil
}

func (w *watch) end(ctx context.Context, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = slices.DeleteFunc(w.running, func(other string) bool { return other == name })
	if w.outage != nil {
		return
	}
	if failures := probe(ctx, w.endpoints); failures != nil {
		w.outage = &runlog.Outage{Failures: failures, Suspects: append([]string{name}, w.running...), LastGood: w.lastGood}
	} else {
		w.lastGood = name
	}
}

// conclude describes the outage, if there was one.
func (w *watch) conclude(results []runlog.ModuleResult) *runlog.Outage {
	outage := w.outage
	if outage == nil {
		return nil
	}
	outage.NotAttempted = []string{}
	changed := map[string]bool{}
	for _, result := range results {
		if changed[result.Module] = result.Changed; result.Action == runlog.NotAttempted {
			outage.NotAttempted = append(outage.NotAttempted, result.Module)
		}
	}
	var down []string
	for _, failure := range outage.Failures {
		down = append(down, fmt.Sprintf("%s (%s)", failure.Dependency, failure.Detail))
	}
	outage.Evidence = strings.Join(down, " and ") + " did not answer before any module was updated"
	if len(outage.Suspects) == 0 {
		return outage
	}
	// Among modules that ran side by side, one with a new release is the likelier cause.
	outage.Culprit = outage.Suspects[max(0, slices.IndexFunc(outage.Suspects, func(name string) bool { return changed[name] }))]
	outage.Evidence = fmt.Sprintf("%s stopped answering after the update of %s", strings.Join(down, " and "), outage.Culprit)
	if len(outage.Suspects) > 1 {
		outage.Evidence += fmt.Sprintf(" (under way at the time: %s)", strings.Join(outage.Suspects, ", "))
	}
	return outage
}

func probe(ctx context.Context, endpoints []string) (failures []runlog.ProbeFailure) {
	dialer := net.Dialer{Timeout: probeTimeout}
	for _, endpoint := range endpoints {
		err := engine.Retry(ctx, probeTries, nil, func() error {
			connection, err := dialer.DialContext(ctx, "tcp", endpoint)
			if err != nil {
				return err
			}
			return connection.Close()
		})
		if err != nil && ctx.Err() == nil {
			failures = append(failures, runlog.ProbeFailure{Dependency: endpoint, Detail: err.Error()})
		}
	}
	return failures
}
