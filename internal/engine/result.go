package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Action is what a step does.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Manual  Action = "manual" // work for a person; it blocks what needs it
	Wait    Action = "wait"   // in a result only: an object that needed no change and did not become ready
)

// Status is what became of a step. In a plan it is empty.
type Status string

// The statuses.
const (
	Done    Status = "done"
	Failed  Status = "failed"
	Blocked Status = "blocked"
)

// A Step is one change, as data: the terminal, --json and the history all show this value.
type Step struct {
	ID     string `json:"id"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Action Action `json:"action"`
	// Changes are what programs read. Reasons are the same changes, rendered for a person.
	Changes []Change `json:"changes,omitempty"`
	Effects []Effect `json:"effects,omitempty"`
	Reasons []string `json:"reasons"`
	// Adopt says that the object is foreign, and is being taken over.
	Adopt  bool   `json:"adopt,omitempty"`
	Status Status `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
	Fault  *Fault `json:"fault,omitempty"`
	// Output has the last lines that the object printed, if its step failed.
	Output []string `json:"output,omitempty"`
}

// NewStep makes a step for an object.
func NewStep(key Key, action Action, changes ...Change) Step {
	step := Step{ID: key.Kind + "/" + key.Name, Kind: key.Kind, Name: key.Name, Action: action}
	step.SetChanges(changes...)
	return step
}

// Destroys reports whether the step stops or removes something that exists.
func (s Step) Destroys() bool { return s.Action == Replace || s.Action == Delete }

// HasFault reports whether the step has a fault of that reason.
func (s Step) HasFault(reason string) bool { return s.Fault != nil && s.Fault.Reason == reason }

// Problem says why the step failed or needs a person, or is "".
func (s Step) Problem() string {
	switch {
	case s.Status == Failed:
		return s.Error
	case s.Action == Manual:
		return strings.Join(s.Reasons, "; ")
	}
	return ""
}

// Protocol is the version of Request and Result. It changes only if an older reader would misread them.
const Protocol = 1

// A Request is what a manager sends a controller.
type Request struct {
	Version int   `json:"version"`
	Graph   Graph `json:"graph"`
	Adopt   bool  `json:"adopt,omitempty"`
	// AddOnly leaves out what would remove a path, for a manager that adds on every device first.
	AddOnly bool `json:"addOnly,omitempty"`
	// Options are the controller's own.
	Options json.RawMessage `json:"options,omitempty"`
}

// ReadRequest reads a request, and refuses one that is of another protocol or has a field that it would have to ignore.
func ReadRequest(r io.Reader) (request Request, err error) {
	decoder := json.NewDecoder(r)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, fmt.Errorf("read the request on standard input: %w", err)
	}
	return request, CheckProtocol(request.Version)
}

// CheckProtocol explains a message from a component of another release.
func CheckProtocol(version int) error {
	if version != Protocol {
		return fmt.Errorf("the other component speaks version %d and this one %d: bring both up to date with 'update-tappaas refresh'", version, Protocol)
	}
	return nil
}

// A Result is a plan, or what became of one.
type Result struct {
	Version int    `json:"version"`
	Graph   string `json:"graph"`
	Applied bool   `json:"applied"`
	Steps   []Step `json:"steps"`
	// Notes are sentences for the operator.
	Notes []string `json:"notes,omitempty"`
	// Warnings tell of what is wrong and needs no step. Deferred tells of changes that wait for a permission or a later apply.
	Warnings []string `json:"warnings,omitempty"`
	Deferred []string `json:"deferred,omitempty"`
	// Skipped says that the system is not configured, so nothing was compared.
	Skipped bool `json:"skipped,omitempty"`
	// RolledBack says that the steps that were done have been undone.
	RolledBack bool `json:"rolledBack,omitempty"`
	// DataLeft says that some data is still as those steps left it.
	DataLeft bool `json:"dataLeft,omitempty"`
}

// Skipped is the result for a system that is not configured.
func Skipped(request Request, applied bool, why error) Result {
	return Result{Version: Protocol, Graph: request.Graph.Name, Applied: applied, Steps: []Step{}, Skipped: true, Notes: []string{request.Graph.Name + ": skipped: " + why.Error()}}
}

// OK reports whether nothing is left to do: a plan is empty, or every step was done.
func (r Result) OK() bool {
	return !slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Status != Done })
}

// Problems has a line for each step that failed or needs a person.
func (r Result) Problems() (lines []string) {
	for _, s := range r.Steps {
		if problem := s.Problem(); problem != "" {
			lines = append(lines, s.Name+": "+problem)
		}
	}
	return lines
}

// Err is the problems as one error, or nil.
func (r Result) Err() error {
	if problems := r.Problems(); problems != nil {
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}

// Text prints a line for each step, then the notes and the totals.
func (r Result) Text(w io.Writer) {
	count := map[Status]int{}
	for _, s := range r.Steps {
		detail := strings.Join(s.Reasons, "; ")
		count[s.Status]++
		switch {
		case s.Status == Failed:
			detail = "FAILED: " + s.Error
		case s.Status == Blocked && s.Action != Manual:
			detail = "blocked: " + s.Error
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", s.Action, s.Name, strings.Join(strings.Fields(detail), " "))
	}
	for _, s := range r.Steps {
		for _, line := range s.Output {
			fmt.Fprintf(w, "%s | %s\n", s.Name, line)
		}
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	for _, change := range r.Deferred {
		fmt.Fprintln(w, "DEFERRED:", change)
	}
	for _, note := range r.Notes {
		fmt.Fprintln(w, note)
	}
	switch {
	case r.Skipped:
	case len(r.Steps) == 0:
		fmt.Fprintf(w, "%s: no changes\n", r.Graph)
	case !r.Applied:
		fmt.Fprintf(w, "%s: %d to do\n", r.Graph, len(r.Steps))
	case r.OK():
		fmt.Fprintf(w, "%s: %d done\n", r.Graph, count[Done])
	case r.RolledBack && r.DataLeft:
		fmt.Fprintf(w, "%s: %d failed, %d blocked, %d undone: not all of its data is back\n", r.Graph, count[Failed], count[Blocked], count[Done])
	case r.RolledBack:
		fmt.Fprintf(w, "%s: %d failed, %d blocked, %d undone: the earlier state is back\n", r.Graph, count[Failed], count[Blocked], count[Done])
	default:
		fmt.Fprintf(w, "%s: %d done, %d failed, %d blocked\n", r.Graph, count[Done], count[Failed], count[Blocked])
	}
}
