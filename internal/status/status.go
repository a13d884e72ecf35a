// Package status works out the site's one state: its modules, and its problems.
//
// Every status command, the metrics, the portal, the notices and the heartbeat show this value. Reading it changes nothing.
// A source that cannot be read is a problem itself, and what was last seen there stays open.
package status

import (
	"context"
	"slices"
	"sync"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/mask"
	"mothership/internal/site/outbox"
	"mothership/internal/site/problem"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
	"mothership/internal/workload/newer"
)

// Status is the site at one moment.
type Status struct {
	Site string `json:"site"`
	// OK says that no fault is open.
	OK       bool              `json:"ok"`
	Modules  []Module          `json:"modules"`
	Problems []problem.Problem `json:"problems"`
	// Jobs are those of all topologies, with their latest runs.
	Jobs observe.JobList `json:"jobs,omitempty"`
	// Running is the run that is under way.
	Running *runlog.Interruption `json:"running,omitempty"`
	// Waiting counts the notices that no route has taken yet.
	Waiting int `json:"waitingNotices,omitempty"`
	// Images lists the containers for which a registry has a newer image.
	Images newer.List `json:"newerImages,omitempty"`
	// Kept is the room that snapshots and earlier images take.
	Kept history.Usage `json:"kept"`

	Runs       runlog.Status `json:"-"`
	Containers int           `json:"-"`
	Disks      []Disk        `json:"-"`
	// Timer says that systemd will start the next run.
	Timer bool `json:"-"`

	// topologies marks those that a runtime has shown.
	topologies map[string]bool
}

// A State says in one word how a module is.
type State string

// The states of a module.
const (
	Running   State = "running"
	Installed State = "installed" // it has no containers and no guest, and nothing is known to be wrong
	Failing   State = "failing"
	Updating  State = "updating"
	Stopped   State = "stopped"
	Unknown   State = "unknown"
)

// A Module is one line of the status.
type Module struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	Generation int    `json:"generation"`
	State      State  `json:"state"`
	// URL is where a browser reaches it, and Backup the time of its latest backup. Each is null where there is none.
	URL    *string    `json:"url"`
	Backup *time.Time `json:"backup"`
	// Proven is when a backup of it last came up in a drill, or null.
	Proven *time.Time `json:"proven"`
}

// Sources are what a caller knows better than the files.
type Sources struct {
	// Before has the problems as they were last seen.
	Before outbox.Summary
	// Ended is a run that has just ended, and whose result may not be on disk.
	Ended *runlog.Result
	// Watcher is set if the caller is the watcher.
	Watcher *Watcher
}

// Watcher is what the watcher observes without asking another program.
type Watcher struct {
	Workloads func(context.Context) (observe.WorkloadList, error)
	Cluster   func() (observe.WorkloadList, error)
	Guests    func(context.Context) (observe.Inventory, error)
	// Orphans lists the topologies whose record has gone while their containers have not.
	Orphans []string
	// Booting says that several topologies are being started, as after a reboot. One may then fail until another is up.
	Booting bool
}

// Now is the status for a caller that knows nothing better.
func Now(ctx context.Context, env local.Env) Status {
	return Read(ctx, env, Sources{Before: outbox.Read(env.Config)})
}

// A survey is one reading of the site.
type survey struct {
	Status
	Sources
	env     local.Env
	now     time.Time
	config  site.Site
	modules []module.Module
	pins    module.Pins
	// unseen marks the sources that could not be read, and busy the subjects that a command is working on.
	unseen map[problem.Source]bool
	busy   map[string]bool
	// keys marks the problems that have been added.
	keys map[string]bool
	// guarded marks the topologies that an update has paused for its own sake.
	guarded map[string]bool
	// lost marks the topologies whose record is gone or cannot be read.
	lost map[string]bool
	// runtime is what was seen of each module's containers or guest.
	runtime map[string]State
}

// Read observes the site.
func Read(ctx context.Context, env local.Env, sources Sources) Status {
	s := &survey{
		Status:  Status{Modules: []Module{}, Problems: []problem.Problem{}, Waiting: sources.Before.Waiting, topologies: map[string]bool{}},
		Sources: sources, env: env, now: time.Now(), unseen: map[problem.Source]bool{}, busy: map[string]bool{},
		keys: map[string]bool{}, guarded: map[string]bool{}, lost: map[string]bool{}, runtime: map[string]State{},
	}
	var containers, cluster containerReading
	var guests guestReading
	var asking sync.WaitGroup
	asking.Go(func() { containers = s.readContainers(ctx) })
	asking.Go(func() { cluster = s.readCluster(ctx) })
	asking.Go(func() { guests = s.readGuests(ctx) })
	s.readConfig()
	records := s.readModules()
	journals, torn := s.readJournals()
	s.checkRuns(ctx)
	s.checkDisks(journals)
	asking.Wait()

	s.markLeased(journals)
	s.checkJournals(journals)
	s.checkTornJournals(torn, slices.Concat(containers.list, cluster.list))
	s.checkContainers(containers)
	s.checkCluster(cluster)
	s.checkLeftBehind()
	s.checkGuests(guests)
	s.checkModules(records)
	s.checkImages(journals)
	s.checkRoutes(ctx)
	s.checkBackups(ctx, journals)
	s.conclude()
	return s.Status
}

// add keeps the first problem of each key.
func (s *survey) add(p problem.Problem) {
	if !s.keys[p.Key()] {
		s.keys[p.Key()] = true
		s.Problems = append(s.Problems, p)
	}
}

// conclude adds what could not be seen this time, dates the problems, and applies the owner's acknowledgements.
func (s *survey) conclude() {
	s.unseen[problem.FromWatcher] = s.Watcher == nil
	for _, p := range s.Before.Open {
		if s.runtime[p.Subject] == Stopped && (p.Kind == problem.ContainersDown || p.Kind == problem.GuestDown) {
			s.add(dormant(p))
		}
		if s.unseen[p.Source] || s.lost[p.Topology] || s.busy[p.Subject] && p.Source != "" {
			s.add(p)
		}
	}
	acks, err := problem.ReadAcks(s.env.Config, s.now)
	s.unreadableRecord("acks", problem.AcksFile(s.env.Config), err)
	masker := mask.For(s.env)
	for i, p := range s.Problems {
		if before, known := s.Before.Open[p.Key()]; known && !before.Since.After(s.now) {
			p.Since = before.Since
		} else if p.Since.IsZero() {
			p.Since = s.now
		}
		if p.Source == problem.FromHostStages && p.Kind == problem.RunFailed { // a pin of the site skips those stages
			p.Level, p.Dormant = problem.Fault, false
			if s.pins.Site != nil {
				p = dormant(p)
			}
		}
		s.Problems[i] = acks.Apply(p).WithText(masker.Text)
	}
	problem.Sort(s.Problems)
	s.OK = !slices.ContainsFunc(s.Problems, problem.Problem.IsFault)
}

// dormant is a fault whose module the owner has stopped or pinned. It is not over, and does not count meanwhile.
func dormant(p problem.Problem) problem.Problem {
	p.Level, p.Dormant, p.Acked = problem.Advice, true, nil
	return p
}

// Report is the status as the outbox takes it.
func (s Status) Report() outbox.Report {
	runs := map[string]string{}
	for _, m := range s.Modules {
		runs[m.Name] = m.sentence()
	}
	return outbox.Report{Problems: s.Problems, Runs: runs, Topologies: s.topologies}
}
