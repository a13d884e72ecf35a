package module

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site/runlog"
)

func historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Args: "MODULE", Summary: "List a module's generations, their snapshots, and data that was set aside",
		Example: "module-manager history website", Complete: installedNames, Flags: []cli.Flag{environmentFlag()},
		Run: func(_ context.Context, call *cli.Call) error {
			_, m, err := named(call)
			if err != nil {
				return err
			}
			listing, err := lifecycle.History(call.Env.Config, m.Name)
			if err != nil {
				return err
			}
			return call.Print(listing)
		},
	}
}

func rollbackCommand() *cli.Command {
	return &cli.Command{
		Name: "rollback", Args: "MODULE", Summary: "Roll back to an earlier generation with its data, and hold the newer release",
		Example: "module-manager rollback website --to 1", Complete: installedNames,
		Flags: slices.Concat(outputFlags(), []cli.Flag{environmentFlag(), cli.Bool("allow-disruption", "permit downtime")}, topologycmd.RollbackFlags(),
			[]cli.Flag{cli.Bool("dry-run", "show what would go back, and change nothing")}),
		Run: rollback,
	}
}

func rollback(ctx context.Context, call *cli.Call) error {
	choice, err := topologycmd.Choice(call)
	if err != nil {
		return err
	}
	return change(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		var effects []string
		result, refusal := session.GoBack(ctx, m.Name, choice, func(generation int, sentences []string) error {
			if call.Bool("dry-run") {
				effects = sentences
				return errors.New("nothing was changed")
			}
			return topologycmd.Ask(call, m.Name, generation, sentences)
		})
		switch {
		case effects != nil:
			return call.PrintAs(map[string]any{"effects": effects}, func(w io.Writer) { fmt.Fprintln(w, strings.Join(effects, "\n")) })
		case refusal != nil:
			return refusal
		case result.Action == runlog.Skipped:
			return fmt.Errorf(unmanaged, m.Name, result.Reason)
		case result.IsFailure():
			return finishUpdate(call, result)
		}
		return call.PrintAs(result, func(w io.Writer) {
			fmt.Fprintf(w, "%s: generation %d runs: %s\n", m.Name, result.Generation, result.Detail())
			if result.NowHeld {
				fmt.Fprintf(w, "The release in its checkout is held, until it changes or you run 'mothership update %s --force'.\n", m.Name)
			}
			fmt.Fprintln(w, strings.Join(result.Data, "\n"))
		})
	})
}

func recoverCommand() *cli.Command {
	return &cli.Command{
		Name: "recover", Args: "MODULE", Summary: "Finish or undo an update that was killed; the watcher and the next update do this too",
		Example: "module-manager recover website", Complete: installedNames, Flags: append(outputFlags(), environmentFlag()),
		Run: func(ctx context.Context, call *cli.Call) error {
			s, m, err := named(call)
			if err != nil {
				return err
			}
			session := open(ctx, call, s)
			defer session.Close()
			result := session.Recover(ctx, m.Name)
			return call.Finish(result, cli.FailedUnless(!result.Broken && !lifecycle.HasAttempt(call.Env.Config, m.Name)))
		},
	}
}
