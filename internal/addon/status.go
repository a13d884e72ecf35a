package addon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mothership/internal/addon/manifest"
	"mothership/internal/component/observe"
)

// The phases of a workload.
const (
	Ready       = "ready"
	Degraded    = "degraded"
	Progressing = "progressing"
	Stopped     = "stopped"
	Unknown     = "unknown"
)

// A Condition is how a workload does. Every field is null if it is not deployed, and all but Phase if it cannot be seen.
type Condition struct {
	Phase    *string `json:"phase"`
	Ready    *int    `json:"ready"`
	Desired  *int    `json:"desired"`
	Restarts *int    `json:"restarts"`
	Reason   *string `json:"reason"`
}

// conditionOf counts a workload as ready only once it has stayed up after its last fault, so a crash loop never is.
func conditionOf(w observe.Workload) Condition {
	if w.Replicas != nil {
		return conditionOfDeployment(w)
	}
	phase, ready, desired, restarts, reason := Degraded, 0, 1, len(w.History), w.State
	failing := w.Fault != nil && !w.Fault.Recovered
	if w.Fault != nil {
		restarts = max(restarts, w.Fault.Count)
	}
	if failing {
		reason = w.Fault.Reason + ": " + strings.TrimPrefix(w.Fault.Message, w.Fault.Reason+": ")
	}
	switch {
	case !w.Troubled():
		phase, ready, reason = Ready, 1, ""
	case !w.Up() && w.Stopped != nil:
		phase, desired, reason = Stopped, 0, "stopped by "+w.Stopped.By
	case !w.Up() && w.Paused:
		phase, desired, reason = Stopped, 0, w.State+", and healing is paused"
	case !w.Up() && w.Topology == "" && !failing:
		phase, desired = Stopped, 0
	case w.State == "created" || w.State == "initialized":
		phase = Progressing
	case w.State == observe.Blocked:
		reason = "waits for " + cmp.Or(strings.Join(w.WaitsFor, ", "), "something that it needs")
	}
	return Condition{&phase, &ready, &desired, &restarts, &reason}
}

func conditionOfDeployment(w observe.Workload) Condition {
	count, phase, reason := *w.Replicas, Progressing, ""
	if w.Fault != nil {
		reason = w.Fault.Reason + ": " + w.Fault.Message
	}
	isWhole := count.Ready >= count.Desired && count.Updated >= count.Desired
	switch {
	case count.Desired == 0:
		phase = Stopped
	case isWhole && reason == "":
		phase = Ready
	case isWhole || count.Ready == 0:
		phase = Degraded
	}
	return Condition{&phase, &count.Ready, &count.Desired, &count.Restarts, &reason}
}

// Word is the phase, or says that there is none.
func (c Condition) Word() string {
	if c.Phase == nil {
		return "not deployed"
	}
	return *c.Phase
}

// A ComponentState is a declared component beside its workload.
type ComponentState struct {
	manifest.Component
	Condition
}

// Observe matches the components with workloads, by exact name.
func (r Record) Observe(view observe.View) (states []ComponentState) {
	for _, c := range r.Components() {
		state := ComponentState{Component: c}
		if w, found := view.Find(c.Workload); found {
			state.Condition = conditionOf(w)
		} else if view.Err != nil || view.Partial != nil {
			state.Phase = new(Unknown)
		}
		states = append(states, state)
	}
	return states
}

// A Row is an installed addon as it does now. Its setup state is not in it: only the admin's browser asks for that.
type Row struct {
	Key              string           `json:"key"`
	Title            string           `json:"title"`
	ProxyURL         string           `json:"proxyUrl"`
	Version          string           `json:"version"`
	Module           string           `json:"module,omitempty"`
	InstalledAt      time.Time        `json:"installedAt"`
	RefreshedAt      time.Time        `json:"refreshedAt"`
	Tiles            int              `json:"tiles"`
	Slots            int              `json:"slots"`
	Components       []ComponentState `json:"components"`
	Setup            *manifest.Setup  `json:"setup"`
	RefreshAvailable bool             `json:"refreshAvailable"`
	// ServedKey is set if another addon now answers at its address.
	ServedKey string `json:"servedKey,omitempty"`
	// Running is "2/2 running". Health is ready, partial if only optional components are not, degraded or unknown.
	Running string `json:"running"`
	Health  string `json:"health"`
}

// Row describes the addon. served is the manifest at its address, or nil if that is not known.
func (r Record) Row(view observe.View, served *manifest.Manifest) Row {
	row := Row{
		Key: r.Key(), Title: r.App().Title, ProxyURL: r.Address, Version: r.Manifest.Version, Module: r.Module,
		InstalledAt: r.InstalledAt, RefreshedAt: r.RefreshedAt, Tiles: len(r.Tiles()), Slots: len(r.Extensions()),
		Components: r.Observe(view), Setup: r.Manifest.Checklist(), Health: Ready,
		RefreshAvailable: served != nil && served.Service == r.Key() && !served.Same(r.Manifest),
	}
	if served != nil && served.Service != r.Key() {
		row.ServedKey = served.Service
	}
	running := 0
	for _, c := range row.Components {
		switch {
		case c.Word() == Ready:
			running++
		case c.Role != manifest.Optional:
			row.Health = Degraded
		case row.Health == Ready:
			row.Health = "partial"
		}
	}
	row.Running = fmt.Sprintf("%d/%d running", running, len(row.Components))
	if slices.ContainsFunc(row.Components, func(c ComponentState) bool { return c.Word() == Unknown }) {
		row.Running, row.Health = fmt.Sprintf("%d declared · unknown", len(row.Components)), Unknown
	}
	return row
}
