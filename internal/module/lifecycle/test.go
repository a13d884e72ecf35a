package lifecycle

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"

	"mothership/internal/component"
	"mothership/internal/component/control"
	"mothership/internal/module"
	"mothership/internal/module/hook"
	"mothership/internal/module/provider"
	"mothership/internal/workload/topology"
)

// The statuses of a test. Any other status of a script is fatal too.
const (
	Passed = 0
	Failed = 1
	Fatal  = 2
)

// gate is the slice of the tests around an update.
var gate = component.Slice{RuntimeOnly: true}

// A TestResult sums up the tests of one module.
type TestResult struct {
	Module string `json:"module"`
	Status int    `json:"status"`
	// Ran counts the scripts, or for the control plane the checks.
	Ran      int      `json:"ran"`
	Failures []string `json:"failures"`
	// Log is the log of the script with the worst status.
	Log string `json:"log,omitempty"`

	worst error
	// refusal is the error of a component that could not be asked.
	refusal error
	// containersDown says that the cause is one which the status observes for itself.
	containersDown bool
}

// Text prints the failures and the verdict.
func (r TestResult) Text(w io.Writer) {
	for _, failure := range r.Failures {
		fmt.Fprintln(w, component.FailMark, failure)
	}
	verdict := []string{"passed", "FAILED", "FAILED (fatal)"}[r.Status]
	if r.Ran == 0 {
		verdict = "has no tests"
	}
	fmt.Fprintf(w, "%s: %s\n", r.Module, verdict)
	if r.Log != "" {
		fmt.Fprintln(w, "Log:", r.Log)
	}
}

func (r *TestResult) add(outcome provider.Outcome) {
	if !outcome.Ran {
		return
	}
	r.Ran++
	if outcome.Refused {
		r.refusal = outcome.Err
	}
	if outcome.Status == Passed {
		return
	}
	if status := min(outcome.Status, Fatal); status > r.Status {
		r.Status, r.Log, r.worst = status, outcome.Log, outcome.Err
	}
	r.Failures = append(r.Failures, outcome.Failures...)
	if len(outcome.Failures) == 0 {
		r.Failures = append(r.Failures, fmt.Sprintf("%s failed with status %d", outcome.Name, outcome.Status))
	}
}

var digits = regexp.MustCompile(`\d+`)

// without lists the failures beyond some known ones. Numbers do not tell failures apart, since a test may print an age or a count.
func (r TestResult) without(known []string) []string {
	allowed := map[string]int{}
	for _, failure := range known {
		allowed[digits.ReplaceAllString(failure, "0")]++
	}
	return slices.DeleteFunc(slices.Clone(r.Failures), func(failure string) bool {
		kind := digits.ReplaceAllString(failure, "0")
		allowed[kind]--
		return allowed[kind] >= 0
	})
}

// Test runs the test of each of a module's services, then its own.
func (s *Session) Test(ctx context.Context, m module.Module, slice component.Slice) (TestResult, error) {
	place, err := s.servingPlace(m)
	if err != nil {
		return TestResult{}, fmt.Errorf("module %q: %w", m.Name, err)
	}
	t := subject{s, m, place}
	if !t.has(".") {
		return TestResult{}, fmt.Errorf("module %q: its folder %s is missing", m.Name, place.Dir)
	}
	result := t.test(ctx, t.resolveAll(m.Dependencies()), slice)
	if ctx.Err() == nil && !module.IsBusy(s.env.Config, m.Name) && (result.Status == Passed || !slice.Deep) {
		s.noteTest(m.Name, result)
	}
	return result, nil
}

func (t subject) test(ctx context.Context, services []service, slice component.Slice) TestResult {
	result := TestResult{Module: t.Name, Failures: []string{}}
	for _, s := range services {
		outcome := t.serveTest(ctx, s, slice)
		result.add(outcome)
		if s.Dependency == topology.Service && s.scripts == "" && outcome.Status != Passed {
			result.containersDown = true
		}
	}
	result.add(t.own(ctx, hook.Script{Name: "test.sh", Env: slice.Environ()}))
	return result
}

// TestControlPlane is the test of the built-in module: every component's smoke test and own checks.
func (s *Session) TestControlPlane(ctx context.Context, slice component.Slice) component.Checks {
	return control.Test(ctx, s.env, control.Refreshed(ctx, s.env), slice)
}
