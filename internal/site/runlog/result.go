// Package runlog holds what update runs leave behind: the result file, the history, and the lock that keeps runs apart.
package runlog

import (
	"slices"
	"time"

	"mothership/internal/engine"
	"mothership/internal/site"
)

// Stage names the part of a run that was under way.
type Stage string

// The stages, in order.
const (
	Prepare Stage = "prepare"
	Migrate Stage = "migrate"
	Rebuild Stage = "rebuild"
	Sweep   Stage = "sweep"
)

// ControlPlane says what became of Mothership's own binaries.
type ControlPlane string

// The states of the control plane.
const (
	Refreshed     ControlPlane = "refreshed"
	Stale         ControlPlane = "stale" // a build or an update verb failed, and the previous binary serves on
	RefreshFailed ControlPlane = "failed"
	NotRefreshed  ControlPlane = "skipped" // the site lists no control plane, or the run had no refresh
)

// Action is what became of one module.
type Action string

// The actions.
const (
	Updated      Action = "updated"
	Failed       Action = "failed"
	RolledBack   Action = "rolled-back"
	Held         Action = "held"
	Skipped      Action = "skipped"
	NotAttempted Action = "not-attempted"
)

// A ModuleResult is the outcome of one module's update.
type ModuleResult struct {
	Module string `json:"module"`
	Action Action `json:"action"`
	// Reason says why it was not updated.
	Reason string `json:"reason,omitempty"`
	// Version is the one deployed now, Release the one on offer, and Previous the one deployed before.
	Version  string `json:"version,omitempty"`
	Release  string `json:"release,omitempty"`
	Previous string `json:"previous,omitempty"`
	// Changed says that the release differs from the one last merged.
	Changed bool `json:"changed,omitempty"`
	// NoChange says that the release, the config and the images are all as they were.
	NoChange bool `json:"no_change,omitempty"`
	// Generation is the one that runs now.
	Generation int `json:"generation,omitempty"`
	// Data tells what a rollback did with the data, and DataRestored that some came back.
	Data         []string `json:"data,omitempty"`
	DataRestored bool     `json:"data_restored,omitempty"`
	// Output has the last lines of the containers of a release that was rolled back.
	Output map[string][]string `json:"output,omitempty"`
	// Interrupted says that it failed because its process was killed or stopped.
	Interrupted bool `json:"interrupted,omitempty"`
	// Fatal makes `module-manager update` exit 2, not 1.
	Fatal bool `json:"fatal,omitempty"`
	// Broken says that the module is left not working, so its dependants are not attempted.
	Broken bool `json:"broken,omitempty"`
	// Restored lists the services whose snapshot a rollback restored.
	Restored []string `json:"restored,omitempty"`
	// NowHeld says that this release will not be tried again.
	NowHeld      bool     `json:"now_held,omitempty"`
	Deferred     []string `json:"deferred,omitempty"`
	TestWarnings []string `json:"test_warnings,omitempty"`
	// Failing lists the tests that fail after an update that was kept.
	Failing []string `json:"failing,omitempty"`
	// NewlyFailing lists those of them that passed before the update.
	NewlyFailing []string `json:"newly_failing,omitempty"`
	// Services holds the steps that components took, and Fault the class of the first that failed.
	Services []ServiceResult `json:"services,omitempty"`
	Fault    *engine.Fault   `json:"fault,omitempty"`
	// Log is the log of the script that failed.
	Log     string  `json:"log,omitempty"`
	Seconds float64 `json:"seconds"`
}

// A ServiceResult is the steps of one call to a component, such as "podman:topology update".
type ServiceResult struct {
	Call  string        `json:"call"`
	Steps []engine.Step `json:"steps"`
	// RolledBack says that the steps that were done have been undone.
	RolledBack bool     `json:"rolled_back,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	Notes      []string `json:"notes,omitempty"`
}

// IsFailure reports whether the module counts as failed.
func (m ModuleResult) IsFailure() bool { return m.Action == Failed || m.Action == RolledBack }

// PullAction is what became of a repository.
type PullAction string

// The outcomes of a pull.
const (
	Pulled      PullAction = "pulled"
	PullCurrent PullAction = "current"
	PullHeld    PullAction = "held"
	PullSkipped PullAction = "skipped"
	PullFailed  PullAction = "failed"
)

// BuildAction is what became of a component.
type BuildAction string

// The outcomes of a build.
const (
	Built        BuildAction = "built"
	BuildCurrent BuildAction = "current"
	BuildFailed  BuildAction = "failed"
)

// RebootOutcome is how the reboot pass ended.
type RebootOutcome string

// The outcomes of the reboot pass.
const (
	RebootOK     RebootOutcome = "ok"
	RebootFailed RebootOutcome = "failed"
)

// Ending is how a run ended, if not by itself.
type Ending string

// Interrupted means that the run was killed or stopped.
const Interrupted Ending = "interrupted"

// A RepositoryResult is the outcome of one pull.
type RepositoryResult struct {
	Name   string     `json:"name"`
	Action PullAction `json:"action"`
	From   string     `json:"from,omitempty"`
	To     string     `json:"to,omitempty"`
	Reason string     `json:"reason,omitempty"`
	// Next is the command that removes the cause of a failed pull. It is "" if only a person or a later try can.
	Next string `json:"next,omitempty"`
}

// A ComponentResult is the outcome of one build, or of a component's update verb that failed.
type ComponentResult struct {
	Name   string      `json:"name"`
	Action BuildAction `json:"action"`
	Reason string      `json:"reason,omitempty"`
}

// An Outage is something shared that stopped answering.
type Outage struct {
	Failures []ProbeFailure `json:"failures"`
	// Culprit is the module after which it began, or "" if it was down from the start.
	Culprit string `json:"culprit_module"`
	// Suspects are all modules that were being updated since it last answered.
	Suspects     []string `json:"suspect_modules"`
	LastGood     string   `json:"last_good_module"`
	NotAttempted []string `json:"not_attempted_modules"`
	Evidence     string   `json:"evidence"`
}

// A ProbeFailure is one endpoint that does not answer.
type ProbeFailure struct {
	Dependency string `json:"dependency"`
	Detail     string `json:"detail"`
}

// Interruption describes an earlier run that never finished.
type Interruption struct {
	ID        string `json:"id"`
	Stage     Stage  `json:"stage"`
	StartTime string `json:"start_time"`
}

// Started is the time at which the run began.
func (i Interruption) Started() time.Time { return (&Result{StartTime: i.StartTime}).Started() }

// Result is last-update-result.json, and one entry of the history. docs/formats.md explains the fields.
type Result struct {
	ID        string   `json:"id"`
	OK        bool     `json:"ok"`
	StartTime string   `json:"start_time"`
	EndTime   string   `json:"end_time"`
	Request   *Request `json:"request"`
	Path      string   `json:"path"`
	// Stage and Note say where and why the run stopped early. Result is "interrupted" if it was killed.
	Stage  Stage  `json:"stage,omitempty"`
	Note   string `json:"note,omitempty"`
	Result Ending `json:"result,omitempty"`
	// Pinned says that the site was pinned, so that nothing was pulled or rebuilt.
	Pinned bool `json:"pinned,omitempty"`
	// HalfMigrated says that a migration failed, and could not be undone.
	HalfMigrated bool `json:"half_migrated,omitempty"`

	Total           int           `json:"total"`
	Succeeded       int           `json:"succeeded"`
	Failed          int           `json:"failed"`
	FailedModules   []string      `json:"failed_modules"`
	NotAttempted    int           `json:"not_attempted"`
	Skipped         int           `json:"skipped"`
	Held            int           `json:"held"`
	HeldModules     []string      `json:"held_modules"`
	Deferred        int           `json:"deferred"`
	DeferredChanges []string      `json:"deferred_changes"`
	TestWarnings    []string      `json:"test_warnings"`
	Reboot          RebootOutcome `json:"reboot"`
	ControlPlane    ControlPlane  `json:"control_plane"`

	Outage         *Outage       `json:"shared_dependency_down,omitempty"`
	InterruptedRun *Interruption `json:"interrupted_run,omitempty"`
	Warnings       []string      `json:"warnings,omitempty"`
	// NetworkDrift says how the network differed from the zones, or why it could not be compared.
	NetworkDrift string             `json:"network_drift,omitempty"`
	Repositories []RepositoryResult `json:"repositories,omitempty"`
	Components   []ComponentResult  `json:"components,omitempty"`
	Migrations   []string           `json:"migrations,omitempty"`
	Rebuild      *RebuildResult     `json:"rebuild,omitempty"`
	Modules      []ModuleResult     `json:"modules"`
}

// Conclude fills in the end time, the totals and the verdict.
func (r *Result) Conclude(now time.Time) {
	r.EndTime = now.Format(time.DateTime)
	r.FailedModules, r.HeldModules, r.DeferredChanges, r.TestWarnings = []string{}, []string{}, []string{}, []string{}
	r.Modules = append([]ModuleResult{}, r.Modules...)
	count := map[Action]int{}
	for _, m := range r.Modules {
		count[m.Action]++
		if m.IsFailure() {
			r.FailedModules = append(r.FailedModules, m.Module)
		} else if m.Action == Held {
			r.HeldModules = append(r.HeldModules, m.Module)
		}
		r.DeferredChanges = append(r.DeferredChanges, m.Deferred...)
		r.TestWarnings = append(r.TestWarnings, m.TestWarnings...)
	}
	r.Succeeded, r.NotAttempted, r.Skipped = count[Updated], count[NotAttempted], count[Skipped]
	r.Failed, r.Held, r.Deferred = len(r.FailedModules), len(r.HeldModules), len(r.DeferredChanges)
	r.Total = len(r.Modules) - r.Skipped
	r.OK = len(r.Problems()) == 0 && !slices.ContainsFunc(r.Modules, func(m ModuleResult) bool { return m.Broken })
}

// Started is the time at which the run began.
func (r *Result) Started() time.Time {
	at, _ := time.ParseInLocation(time.DateTime, r.StartTime, time.Local)
	return at
}

// ShownStart is the start of the run for people. It goes by the id, which is in UTC, since the reader's zone may not be the host's.
func (r *Result) ShownStart() string {
	const farthestZone = 14 * time.Hour
	if at, err := time.Parse(idLayout, r.ID); err == nil && at.Sub(r.Started()).Abs() <= farthestZone {
		return site.ShowTime(at)
	}
	return ShowTime(r.StartTime)
}

// Began is the start of the run, whatever zone the reader is in.
func (r *Result) Began() time.Time {
	if at, err := time.Parse(idLayout, r.ID); err == nil {
		return at
	}
	return r.Started()
}

// MarkStale records that a component is not at the pulled commit, or not in working order.
func (r *Result) MarkStale(component, reason string) {
	r.ControlPlane = Stale
	r.Components = append(r.Components, ComponentResult{Name: component, Action: BuildFailed, Reason: reason})
}

// AddOutput keeps the last lines of a container, if it printed any.
func (m *ModuleResult) AddOutput(container string, lines []string) {
	if len(lines) == 0 {
		return
	}
	if m.Output == nil {
		m.Output = map[string][]string{}
	}
	m.Output[container] = lines
}
