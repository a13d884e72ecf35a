package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"mothership/internal/cli/progress"
	"mothership/internal/engine/dag"
)

// Options steer Apply.
type Options struct {
	Log progress.Log
	// Locks is where Converge takes the driver's locks.
	Locks LockFolder
	// Jobs bounds the steps under way (default 8). Waiting for readiness does not count.
	Jobs int
	// Tries bounds the tries of a step with a transient fault (default 6, which spans 15 seconds).
	Tries int
	// StopEarly starts no step once any has failed or needs a person, for a caller that will undo the rest.
	// Otherwise a failure blocks only its dependants.
	StopEarly bool
	// AwaitAll also waits for objects that need no change and that no step needs.
	AwaitAll bool
}

// Apply does the steps. Each starts as soon as what it needs is ready. Deletions come last, and only if all else
// went well, so that an old way is never removed before the new one works.
func (p *Plan[S]) Apply(ctx context.Context, options Options) Result {
	a := p.application(options)
	nodes, deletions := p.work[:p.nodes], p.work[p.nodes:]
	for i := range deletions {
		if deletions[i].Action == Manual {
			deletions[i].block(personNeeded)
		}
	}
	a.check(ctx, nodes)
	a.run(ctx, nodes, p.needs[:p.nodes])
	a.verify(ctx, nodes)
	if slices.ContainsFunc(nodes, Work[S].unfinished) {
		for i := range deletions {
			deletions[i].block("nothing is removed until the other steps succeed")
		}
	}
	a.StopEarly = false
	a.run(ctx, deletions, p.needs[p.nodes:])
	result := p.result()
	result.Applied = true
	p.finish(ctx, &result)
	return result
}

// Check finds the steps that would fail or need a person, and changes nothing. It returns those steps. Apply may follow.
func (p *Plan[S]) Check(ctx context.Context, options Options) Result {
	p.application(options).check(ctx, p.work[:p.nodes])
	result := p.result()
	result.Applied = true
	result.Steps = slices.DeleteFunc(result.Steps, func(s Step) bool { return s.Status == "" })
	return result
}

func (p *Plan[S]) application(options Options) *application[S] {
	return &application[S]{Plan: p, Options: options, slots: make(chan struct{}, cmp.Or(options.Jobs, 8))}
}

const personNeeded = "it needs a manual step"

type application[S any] struct {
	*Plan[S]
	Options
	slots  chan struct{}
	failed atomic.Bool
}

func (w Work[S]) unfinished() bool { return w.Action != "" && w.Status != Done }

func (w *Work[S]) block(reason string) {
	if w.Action != "" && w.Status == "" {
		w.Status, w.Error = Blocked, reason
	}
}

func (a *application[S]) fail(w *Work[S], err error) {
	a.failed.Store(true)
	if errors.As(err, new(needsPerson)) {
		w.Action = Manual
		w.SetChanges(Describe(Harmless, "%s", err))
		w.block(personNeeded)
		return
	}
	w.Action, w.Status, w.Error, w.Fault = cmp.Or(w.Action, Wait), Failed, err.Error(), FaultOf(err)
}

// try retries a call to the driver, and holds a slot only while that runs.
func (a *application[S]) try(ctx context.Context, w *Work[S], call func(context.Context, Work[S]) error) error {
	told := func(err error) { a.Log.For(w.Name).Warnf("%s; trying again", err) }
	return Retry(ctx, cmp.Or(a.Tries, 6), told, func() error {
		a.slots <- struct{}{}
		defer func() { <-a.slots }()
		return call(ctx, *w)
	})
}

func (a *application[S]) check(ctx context.Context, list []Work[S]) {
	checker, can := a.driver.(Checker[S])
	dag.Each(len(list), len(list), func(i int) {
		switch w := &list[i]; {
		case w.Action == Manual || w.Status == Failed:
			w.block(personNeeded)
			a.failed.Store(true)
		case can && w.Action != "" && w.Status == "":
			if err := a.try(ctx, w, checker.Check); err != nil {
				a.fail(w, err)
			}
		}
	})
}

// Each object passes two stages, which are the things of a dag: its step, and the wait until it is ready.
const (
	stepStage = iota
	readyStage
	stages
)

// stageNeeds lists what each stage of each object needs.
func (a *application[S]) stageNeeds(list []Work[S], needs [][]int) [][]int {
	early, can := a.driver.(EarlyStarter)
	staged := make([][]int, stages*len(list))
	for i, w := range list {
		step := stages*i + stepStage
		for _, need := range needs[i] {
			stage := readyStage
			if can && w.Action != Delete && early.StartsEarly(w.Node, list[need].Node) {
				stage = stepStage
			}
			staged[step] = append(staged[step], stages*need+stage)
		}
		staged[stages*i+readyStage] = []int{step}
	}
	return staged
}

func (a *application[S]) run(ctx context.Context, list []Work[S], needs [][]int) {
	staged := a.stageNeeds(list, needs)
	// needed marks the stages that some step needs, directly or not. Needs point backwards in the list.
	needed := make([]bool, len(staged))
	for at, stageNeeds := range slices.Backward(staged) {
		w := list[at/stages]
		for _, need := range stageNeeds {
			needed[need] = needed[need] || needed[at] || w.Action != "" && w.Status == ""
		}
	}
	// cause names the step that keeps a stage, and so all that need it, from being passed.
	cause := make([]string, len(staged))
	dag.Run(staged, len(staged), func(at int) {
		w := &list[at/stages]
		for _, need := range staged[at] {
			cause[at] = cmp.Or(cause[at], cause[need])
		}
		switch {
		case cause[at] != "":
			w.block(fmt.Sprintf("it waits for %s", cause[at]))
			return
		case w.Status != "":
		case at%stages == readyStage:
			a.await(ctx, w, a.AwaitAll || needed[at])
		case w.Action != "":
			a.step(ctx, w)
		}
		if w.Status == Failed || w.Status == Blocked {
			cause[at] = w.Name
		}
	})
}

func (a *application[S]) isStopped(ctx context.Context) bool {
	return ctx.Err() != nil || a.StopEarly && a.failed.Load()
}

func (a *application[S]) step(ctx context.Context, w *Work[S]) {
	started := false
	err := a.try(ctx, w, func(ctx context.Context, w Work[S]) error {
		if !started && a.isStopped(ctx) {
			return nil
		}
		started = true
		defer a.Log.Start(fmt.Sprint(w.Action, " ", w.Name))()
		return a.driver.Do(ctx, w)
	})
	switch {
	case !started:
		w.block("the apply stopped before it")
	case err != nil:
		a.fail(w, err)
	}
}

// await follows the step, if there was one. needed says that an object without a step must be ready too.
func (a *application[S]) await(ctx context.Context, w *Work[S], needed bool) {
	if w.Action == "" && (!needed || a.isStopped(ctx)) {
		return
	}
	var err error
	if waiter, can := a.driver.(Waiter[S]); can && w.Action != Delete {
		err = waiter.Await(ctx, *w)
	}
	if err != nil {
		a.fail(w, err)
	} else if w.Action != "" {
		w.Status = Done
	}
}

func (a *application[S]) verify(ctx context.Context, list []Work[S]) {
	verifier, can := a.driver.(Verifier[S])
	done := slices.DeleteFunc(slices.Clone(list), func(w Work[S]) bool { return w.Status != Done })
	if !can || len(done) == 0 || a.StopEarly && a.failed.Load() {
		return
	}
	faults := verifier.Verify(ctx, done)
	for i := range list {
		if err := faults[list[i].ID]; err != nil {
			a.fail(&list[i], err)
		}
	}
}
