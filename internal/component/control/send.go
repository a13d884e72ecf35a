package control

import (
	"bytes"
	"context"
	"encoding/json"

	"mothership/internal/component/process"
	"mothership/internal/component/program"
	"mothership/internal/site/local"
)

// Send gives a controller's verb a request on its standard input, where no process list shows it, and passes its progress on.
func Send(ctx context.Context, env local.Env, controller, verb string, request, reply any) error {
	path, err := program.Find(controller)
	if err != nil {
		return err
	}
	input, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return process.Ask(ctx, env, process.Call{Path: path, Args: []string{verb}, Stdin: bytes.NewReader(input), Stderr: env.Log.Writer()}, reply)
}
