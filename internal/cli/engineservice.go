package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"mothership/internal/component"
	"mothership/internal/engine"
)

// A ServiceGraph plans a module's share of a service for a verb, and applies it if the verb Applies. For delete that share is nothing.
type ServiceGraph func(ctx context.Context, call *Call, module string, verb component.ServiceVerb) (engine.Result, error)

// Applies reports whether a verb of an EngineService changes anything.
func Applies(verb component.ServiceVerb) bool {
	return verb != component.Plan && verb != component.Test
}

// EngineService is a service that is all said by a graph. Its test is that the plan is empty.
func EngineService(name string, converge ServiceGraph) Service {
	service := Service{Name: name, Verbs: map[component.ServiceVerb]ServiceFunc{}}
	for _, verb := range []component.ServiceVerb{component.Install, component.Update, component.Delete, component.Plan, component.Test} {
		service.Verbs[verb] = func(ctx context.Context, call *Call, module string, _ []string) error {
			result, err := converge(ctx, call, module, verb)
			if verb == component.Plan {
				return call.Converged(result, err)
			}
			return call.Served(result, err)
		}
	}
	return service
}

// Served prints a result as a module's script would, so that its failures reach the notice. A step that is still to do is one.
func (c *Call) Served(result engine.Result, err error) error {
	if err != nil {
		return err
	}
	problems := result.Problems()
	for _, step := range result.Steps {
		if !result.Applied && step.Problem() == "" {
			problems = append(problems, fmt.Sprintf("%s %s is not as declared", step.Kind, step.Name))
		}
	}
	err = c.PrintAs(result, func(w io.Writer) {
		result.Text(w)
		for _, problem := range problems {
			fmt.Fprintln(w, component.FailMark, strings.Join(strings.Fields(problem), " "))
		}
	})
	return errors.Join(err, Exit(FailedUnless(result.OK())))
}

// UnlessAbsent turns the error of a system that is not configured into one line, and passes on any other.
func (c *Call) UnlessAbsent(err error) error {
	if errors.As(err, new(component.Absent)) {
		return c.Printf("skipped: %s", err)
	}
	return err
}
