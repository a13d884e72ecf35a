package control

import (
	"bytes"
	"context"
	"encoding/json"

	"mothership/internal/component/process"
	"mothership/internal/component/program"
	"mothership/internal/engine"
	"mothership/internal/site/local"
)

// Plan asks a controller what it would take to reach a graph.
func Plan(ctx context.Context, env local.Env, controller string, request engine.Request) (engine.Result, error) {
	return converge(ctx, env, controller, "plan", request)
}

// Apply has a controller reach a graph. Steps that fail are in the result; an error means that there is none.
func Apply(ctx context.Context, env local.Env, controller string, request engine.Request) (engine.Result, error) {
	return converge(ctx, env, controller, "apply", request)
}

func converge(ctx context.Context, env local.Env, controller, verb string, request engine.Request) (result engine.Result, err error) {
	path, err := program.Find(controller)
	if err != nil {
		return result, err
	}
	request.Version = engine.Protocol
	input, err := json.Marshal(request) // on standard input, since a graph may hold what no process list should show
	if err != nil {
		return result, err
	}
	call := process.Call{Path: path, Args: []string{verb, "--json"}, Stdin: bytes.NewReader(input)}
	if verb == "apply" { // a plan has no progress to show, so its error says why it failed
		call.Stderr = env.Log.Writer()
	}
	if err := process.Ask(ctx, env, call, &result); err != nil {
		return result, err
	}
	return result, engine.CheckProtocol(result.Version)
}
