package podman

import (
	"context"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/controller/podman/attempt"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/store"
	"mothership/internal/workload/history"
)

func listHistory(_ context.Context, call *cli.Call) error {
	j, err := history.Read(call.Env.Config, call.Arg(0))
	if err != nil {
		return err
	}
	if len(j.Generations)+len(j.Copies) == 0 {
		if _, err := store.ReadApplied(call.Env.Config, call.Arg(0)); err != nil {
			return err
		}
	}
	return call.Print(j.Listing())
}

func rollback(ctx context.Context, call *cli.Call) error {
	choice, sentences, err := topologycmd.ChooseRollback(call)
	if err == nil && !call.Bool("yes") {
		err = topologycmd.Ask(call, call.Arg(0), choice.To, sentences)
	}
	if err != nil {
		return err
	}
	return opener(driver.OpenIdle).with(ctx, call.Env, call.Arg(0), func(t *driver.Topology) error {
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

func discard(ctx context.Context, call *cli.Call) error {
	if err := call.Confirm(topologycmd.DiscardQuestion(call.Arg(0), call.Arg(1))); err != nil {
		return err
	}
	err := with(ctx, call.Env, call.Arg(0), func(t *driver.Topology) error { return attempt.Discard(ctx, t, call.Arg(1)) })
	if err != nil {
		return err
	}
	return call.Printf("the data %s of %s is deleted", call.Arg(1), call.Arg(0))
}
