package cli

import (
	"context"

	"mothership/internal/engine"
	"mothership/internal/site/local"
)

// EngineCommands are the plan and apply of a controller: one request on standard input, one result out.
func EngineCommands(controller string, converge func(ctx context.Context, env local.Env, request engine.Request, apply bool) (engine.Result, error)) []*Command {
	verb := func(name, summary string) *Command {
		return &Command{
			Name: name, Summary: summary + "; a manager calls this", Example: controller + " " + name + " --json <request.json",
			Run: func(ctx context.Context, call *Call) error {
				request, err := engine.ReadRequest(call.Stdin)
				if err != nil {
					return err
				}
				return call.Converged(converge(ctx, call.Env, request, name == "apply"))
			},
		}
	}
	return []*Command{verb("plan", "Compare the graph on standard input with what exists"), verb("apply", "Apply the graph on standard input")}
}

// Converged prints a plan or the result of an apply, and ends the command with the code that it calls for.
func (c *Call) Converged(result engine.Result, err error) error {
	switch {
	case err != nil:
		return err
	case !result.Applied && !result.OK():
		return c.Finish(result, ExitPending)
	}
	return c.Finish(result, FailedUnless(result.OK()))
}
