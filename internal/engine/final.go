package engine

import (
	"context"
	"errors"
	"fmt"
)

// A Finisher is a driver with work that follows all other steps, such as a reload that puts saved changes into effect.
type Finisher interface {
	// FinalSteps lists what is due. An apply asks after its other steps, and reached says whether all of them were done.
	// A preview asks with reached false.
	FinalSteps(reached bool) []FinalStep
}

// A FinalStep runs under the lock, also after a failure and after the apply was told to stop.
type FinalStep struct {
	Key
	Change Change
	// Routine marks a step that every apply takes. It is in the result only if it fails.
	Routine bool
	// Do may return Defer, which is no failure.
	Do func(ctx context.Context) error
}

type deferral string

func (d deferral) Error() string { return string(d) }

// Defer is the error of a final step that is left for a later apply.
func Defer(format string, args ...any) error { return deferral(fmt.Sprintf(format, args...)) }

func (p *Plan[S]) finalSteps(reached bool) []FinalStep {
	if finisher, ok := p.driver.(Finisher); ok {
		return finisher.FinalSteps(reached)
	}
	return nil
}

// finish runs the final steps in order, and adds them to the result.
func (p *Plan[S]) finish(ctx context.Context, result *Result) {
	for _, final := range p.finalSteps(result.OK()) {
		step := NewStep(final.Key, Update, final.Change)
		switch err := final.Do(context.WithoutCancel(ctx)); {
		case errors.As(err, new(deferral)):
			result.Deferred = append(result.Deferred, err.Error())
		case err != nil:
			step.Status, step.Error, step.Fault = Failed, err.Error(), FaultOf(err)
			result.Steps = append(result.Steps, step)
		case !final.Routine:
			step.Status = Done
			result.Steps = append(result.Steps, step)
		}
	}
}
