package engine

import "context"

// Preview returns the steps that an apply would take. It takes no lock, and changes nothing.
func Preview[S any](ctx context.Context, driver Driver[S], request Request) (Result, error) {
	plan, err := newPlan(ctx, driver, request)
	if err != nil {
		return Result{}, err
	}
	result := plan.result()
	for _, final := range plan.finalSteps(false) {
		if !final.Routine {
			result.Steps = append(result.Steps, NewStep(final.Key, Update, final.Change))
		}
	}
	return result, nil
}

// Converge is Preview, or with apply takes the driver's locks, plans, and does the steps.
func Converge[S any](ctx context.Context, driver Driver[S], request Request, apply bool, options Options) (Result, error) {
	if !apply {
		return Preview(ctx, driver, request)
	}
	lock, err := TakeLock(ctx, options.Locks, options.Log, driver.Locks(request.Graph)...)
	if err != nil {
		return Result{}, err
	}
	defer lock.Release()
	plan, err := NewPlan(ctx, lock, driver, request)
	if err != nil {
		return Result{}, err
	}
	return plan.Apply(ctx, options), nil
}
