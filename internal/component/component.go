// Package component defines the contract that every binary keeps: what it says of itself, and how it is tested.
package component

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Kind is a component's role.
type Kind string

// Managers own config, controllers own runtime state, and tools are the rest.
const (
	Manager    Kind = "manager"
	Controller Kind = "controller"
	Tool       Kind = "tool"
)

// KindOf derives the kind from a binary's name.
func KindOf(name string) Kind {
	for _, kind := range []Kind{Manager, Controller} {
		if strings.HasSuffix(name, "-"+string(kind)) {
			return kind
		}
	}
	return Tool
}

// A Description is the answer to `component describe`.
type Description struct {
	Name    string   `json:"name"`
	Kind    Kind     `json:"kind"`
	Summary string   `json:"summary"`
	Verbs   []string `json:"verbs"`
	// Services are the module services that it provides, as provider:service.
	Services []string `json:"services"`
	// ServiceVerbs lists what it can do for each service.
	ServiceVerbs map[string][]ServiceVerb `json:"serviceVerbs,omitempty"`
}

// A Slice selects tests. The zero value is the fast slice, which changes nothing.
type Slice struct {
	Deep        bool // add live checks
	RuntimeOnly bool // drop checks about the source tree
}

// Variables that select a slice, for components and for modules' scripts.
const (
	DeepVariable        = "TAPPAAS_TEST_DEEP"
	RuntimeOnlyVariable = "TAPPAAS_TEST_RUNTIME_ONLY"
)

// SliceFromEnvironment reads the slice that a parent process selected.
func SliceFromEnvironment() Slice {
	return Slice{Deep: os.Getenv(DeepVariable) == "1", RuntimeOnly: os.Getenv(RuntimeOnlyVariable) == "1"}
}

// Environ selects the slice for a child process, whatever this process inherited.
func (s Slice) Environ() []string {
	return []string{Switch(DeepVariable, s.Deep), Switch(RuntimeOnlyVariable, s.RuntimeOnly)}
}

// Switch is an entry of an environment whose value is 1 or 0.
func Switch(variable string, on bool) string {
	if on {
		return variable + "=1"
	}
	return variable + "=0"
}

// Status is the outcome of a check.
type Status string

// The outcomes of a check.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// FailMark starts the report of a failed check, here and in modules' test scripts.
const FailMark = "✗"

// A CheckResult is one line of a test's result.
type CheckResult struct {
	Component string `json:"component"`
	Check     string `json:"check"`
	Status    Status `json:"status"`
	Detail    string `json:"detail,omitempty"`
}

// Absent says that a system is not configured, which skips a check or a service verb and is no failure.
type Absent string

func (a Absent) Error() string { return string(a) }

// Unconfigured is the Absent of a whole system, by its name.
type Unconfigured string

func (u Unconfigured) Error() string { return "the settings name no " + string(u) }
func (u Unconfigured) Unwrap() error { return Absent(u.Error()) }

// ResultOf is the result of a check that ended with err.
func ResultOf(owner, check string, err error) CheckResult {
	result := CheckResult{Component: owner, Check: check, Status: Passed}
	if err != nil {
		result.Status, result.Detail = Failed, err.Error()
		if errors.As(err, new(Absent)) {
			result.Status = Skipped
		}
	}
	return result
}

// Checks is the result of a test.
type Checks []CheckResult

// Failures names the checks that failed, in a form that stays the same from run to run.
func (c Checks) Failures() []string {
	var failures []string
	for _, check := range c {
		if check.Status == Failed {
			failures = append(failures, check.Component+": "+check.Check)
		}
	}
	return failures
}

// Text prints a line for each check.
func (c Checks) Text(w io.Writer) {
	marks := map[Status]string{Passed: "✓", Failed: FailMark, Skipped: "-"}
	for _, check := range c {
		fmt.Fprintln(w, marks[check.Status], check)
	}
}

func (c CheckResult) String() string {
	if c.Detail == "" {
		return c.Component + ": " + c.Check
	}
	return c.Component + ": " + c.Check + ": " + c.Detail
}
