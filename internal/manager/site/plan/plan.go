// Package plan gathers one read-only plan for the whole site, from the previews of the components.
//
// A system that is not configured is absent. One that cannot be read is unknown, and never looks as if it needed no change.
package plan

import (
	"slices"

	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// An AreaName is one part of the site.
type AreaName string

// The areas.
const (
	ControlPlane AreaName = "control-plane"
	Modules      AreaName = "modules"
	Containers   AreaName = "containers"
	Network      AreaName = "network"
	Guests       AreaName = "guests"
	People       AreaName = "people"
)

var areaOrder = []AreaName{ControlPlane, Modules, Containers, Network, Guests, People}

// A State sums up an area, or the whole site.
type State string

// The states.
const (
	Absent  State = "absent"  // it is not configured
	InSync  State = "in-sync" // nothing would change
	Pending State = "pending" // there are steps
	Unknown State = "unknown" // a part could not be read, so there may be more steps than are listed
)

// stateOrder lets the worst state of its parts stand for a whole.
var stateOrder = []State{Absent, InSync, Pending, Unknown}

func worse(a, b State) State {
	return stateOrder[max(slices.Index(stateOrder, a), slices.Index(stateOrder, b))]
}

// A Plan is the whole site's. It always has every area.
type Plan struct {
	State State   `json:"state"`
	Areas []*Area `json:"areas"`
}

// An Area is the plan of one part of the site.
type Area struct {
	Name  AreaName `json:"name"`
	State State    `json:"state"`
	Steps []Step   `json:"steps"`
	// Errors say what could not be read. Notes only inform.
	Errors []string `json:"errors,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// A Risk says whether a step has some consequence.
type Risk string

// The risks.
const (
	No    Risk = "no"
	Maybe Risk = "maybe"
	Yes   Risk = "yes"
)

// A Step is a step of the engine, with what it means for the owner.
type Step struct {
	engine.Step
	// Subject is the module, topology or device that the step belongs to, if it is not the whole area's.
	Subject string `json:"subject,omitempty"`
	// Stops says whether a service, a connection or a person's access stops.
	Stops       Risk `json:"stops"`
	TouchesData Risk `json:"touchesData"`
}

// assess judges a controller's step by its action, kind and effects, never by its text.
func assess(subject string, s engine.Step) Step {
	step := Step{Step: s, Subject: subject, Stops: No, TouchesData: No}
	has := func(effects ...engine.Effect) bool {
		return slices.ContainsFunc(effects, func(e engine.Effect) bool { return slices.Contains(s.Effects, e) })
	}
	switch {
	case has(engine.Interrupts, engine.RevokesAccess, engine.MovesVLAN, engine.DropsVLAN):
		step.Stops = Yes
	case has(engine.NarrowsZone) || !s.Classified():
		step.Stops = Maybe
	}
	// A new container starts on the data of the old one, and may migrate it.
	replacesContainer := s.Kind == topology.KindContainer && s.Action == engine.Replace
	changesVolume := s.Kind == topology.KindVolume && s.Action != engine.Create
	if replacesContainer || changesVolume || !s.Classified() {
		step.TouchesData = Maybe
	}
	return step
}

// unreadable reports whether a step only says that its object could not be read.
func unreadable(s engine.Step) bool { return s.HasFault(engine.FaultUnreadable) }

// add takes in the findings of one source.
func (a *Area) add(part Area) {
	a.Steps = append(a.Steps, part.Steps...)
	a.Errors = append(a.Errors, part.Errors...)
	a.Notes = append(a.Notes, part.Notes...)
	switch {
	case len(a.Errors) > 0:
		a.State = Unknown
	case len(a.Steps) > 0:
		a.State = Pending
	case part.State != Absent:
		a.State = InSync
	}
}

// merge joins the parts that the sources found, in their order.
func merge(parts []Area) *Plan {
	p := &Plan{State: InSync}
	for _, name := range areaOrder {
		area := &Area{Name: name, State: Absent, Steps: []Step{}}
		for _, part := range parts {
			if part.Name == name {
				area.add(part)
			}
		}
		p.Areas = append(p.Areas, area)
		p.State = worse(p.State, area.State)
	}
	return p
}

// addResult adds a controller's plan to a part.
func (a *Area) addResult(subject string, result engine.Result) {
	for _, s := range result.Steps {
		if unreadable(s) {
			a.Errors = append(a.Errors, about(s.Name, s.Problem()))
			continue
		}
		a.Steps = append(a.Steps, assess(subject, s))
	}
	for _, text := range slices.Concat(result.Warnings, result.Deferred) {
		a.Notes = append(a.Notes, about(subject, text))
	}
}

func failed(area AreaName, subject string, err error) Area {
	return Area{Name: area, Errors: []string{about(subject, err.Error())}}
}

func about(subject, text string) string {
	if subject == "" {
		return text
	}
	return subject + ": " + text
}
