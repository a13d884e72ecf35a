package component

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mothership/internal/engine"
)

// ServiceProtocol is the version of a service's command line and of its ServiceReply.
const ServiceProtocol = 1

// A Verdict is how a service verb ended.
type Verdict string

// The verdicts.
const (
	VerdictOK      Verdict = "ok"
	VerdictFailed  Verdict = "failed"
	VerdictPending Verdict = "pending" // a plan found changes
	VerdictAbsent  Verdict = "absent"  // the system behind the service is not configured
)

// Status is the exit status that goes with the verdict.
func (v Verdict) Status() int {
	switch v {
	case VerdictOK:
		return 0
	case VerdictPending:
		return 2
	case VerdictAbsent:
		return 3
	}
	return 1
}

// A ServiceReply is a component's whole answer to a ServiceRequest. A verb fills in what it has, and Conclude does the rest.
type ServiceReply struct {
	Verdict Verdict `json:"verdict"`
	// Message is a sentence for a person: what was done, or the error.
	Message string `json:"message,omitempty"`
	// Unconfigured says that the verdict is absent since the settings do not name the service's system.
	Unconfigured bool `json:"unconfigured,omitempty"`
	// Failures names what failed, in words that stay the same from run to run.
	Failures []string      `json:"failures,omitempty"`
	Fault    *engine.Fault `json:"fault,omitempty"`

	Result      *engine.Result `json:"result,omitempty"`
	Checks      Checks         `json:"checks,omitempty"`
	Snapshots   []string       `json:"snapshots,omitempty"`
	Fingerprint string         `json:"fingerprint,omitempty"`
	// Detail is in a form that the service defines.
	Detail json.RawMessage `json:"detail,omitempty"`
}

// Converged is the reply of a verb that planned or applied a graph.
func Converged(result engine.Result, err error) (ServiceReply, error) {
	if err != nil && len(result.Steps) == 0 {
		return ServiceReply{}, err
	}
	return ServiceReply{Result: &result}, err
}

// Conclude gives the reply its verdict, failures and fault. err is the verb's own.
func (r *ServiceReply) Conclude(verb ServiceVerb, err error) {
	for _, check := range r.Checks {
		if check.Status == Failed {
			r.Failures = append(r.Failures, check.String())
		}
	}
	unfinished := r.Result != nil && !r.Result.OK()
	if unfinished && verb != Plan {
		r.addFailedSteps()
	}
	if err != nil {
		r.Message = err.Error()
	}
	switch {
	case errors.As(err, new(Absent)):
		r.Verdict, r.Unconfigured = VerdictAbsent, errors.As(err, new(Unconfigured))
	case err != nil:
		r.Verdict, r.Fault = VerdictFailed, engine.FaultOf(err)
	case unfinished && verb == Plan:
		r.Verdict = VerdictPending
	case unfinished || len(r.Failures) > 0:
		r.Verdict = VerdictFailed
	default:
		r.Verdict = VerdictOK
	}
}

// addFailedSteps counts a step that is still to do as a failure too, since only a test leaves one.
func (r *ServiceReply) addFailedSteps() {
	failures := r.Result.Problems()
	for _, step := range r.Result.Steps {
		r.Fault = cmp.Or(r.Fault, step.Fault)
		if !r.Result.Applied && step.Problem() == "" {
			failures = append(failures, fmt.Sprintf("%s %s is not as declared", step.Kind, step.Name))
		}
	}
	for _, failure := range failures {
		r.Failures = append(r.Failures, strings.Join(strings.Fields(failure), " "))
	}
}

// Text prints the reply as a module's script would.
func (r ServiceReply) Text(w io.Writer) {
	r.Checks.Text(w)
	if r.Result != nil {
		r.Result.Text(w)
		for _, failure := range r.Failures {
			fmt.Fprintln(w, FailMark, failure)
		}
	}
	for _, line := range append(slices.Clip(r.Snapshots), r.Fingerprint, r.Message) {
		if line != "" {
			fmt.Fprintln(w, line)
		}
	}
}
