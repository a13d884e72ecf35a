package runtimecmd

import (
	"context"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/workload/attempt"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
)

func (h Host) listHistory(_ context.Context, call *cli.Call) error {
	j, err := history.ReadOn(call.Env.Config, h.On, call.Arg(0))
	if err != nil {
		return err
	}
	if len(j.Generations)+len(j.Copies) == 0 {
		if _, err := store.ReadApplied(call.Env.Config, h.On, call.Arg(0)); err != nil {
			return err
		}
	}
	return call.Print(j.Listing())
}

func (h Host) rollback(ctx context.Context, call *cli.Call) error {
	choice, sentences, err := topologycmd.ChooseRollback(call)
	if err == nil && !call.Bool("yes") {
		err = topologycmd.Ask(call, call.Arg(0), choice.To, sentences)
	}
	if err != nil {
		return err
	}
	return h.Open.With(ctx, call.Env, call.Arg(0), runner.Idle, func(t *runner.Topology) error {
		if err := t.RequireHome(false); err != nil {
			return err
		}
		left := t.Journal.Current
		result, err := attempt.Run(ctx, t, func() (attempt.Goal, error) {
			goal, err := attempt.Back(t, choice)
			goal.Options.Settle, goal.Options.SettleAll = topologycmd.Settle, true
			goal.Options.Consent = topologycmd.Consent(call)
			return goal, err
		})
		if err == nil && result.OK() {
			result.Notes = append(result.Notes,
				fmt.Sprintf("Generation %d runs. %s", t.Journal.Current, choice.UndoAdvice("mothership container", t.Record.Name, left)))
		}
		return call.Converged(result, err)
	})
}

func (h Host) discard(ctx context.Context, call *cli.Call) error {
	if err := call.Confirm(topologycmd.DiscardQuestion(call.Arg(0), call.Arg(1))); err != nil {
		return err
	}
	err := h.Open.With(ctx, call.Env, call.Arg(0), runner.Lock, func(t *runner.Topology) error { return attempt.Discard(ctx, t, call.Arg(1)) })
	if err != nil {
		return err
	}
	return call.Printf("the data %s of %s is deleted", call.Arg(1), call.Arg(0))
}
