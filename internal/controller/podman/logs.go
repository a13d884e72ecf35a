package podman

import (
	"context"
	"errors"

	"mothership/internal/cli/runtimecmd"
	"mothership/internal/controller/podman/adapter"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/workload/runner"
)

func logs(ctx context.Context, opened *runner.Topology, request runtimecmd.LogRequest) error {
	t := adapter.Unwrap(opened)
	if !request.Follow {
		return showLogs(ctx, t, request.Chosen, request.Tail, request.Print)
	}
	f := &follower{topology: t, tail: request.Tail, print: request.Print}
	if !request.All {
		f.chosen = request.Chosen
	}
	f.run(ctx)
	return nil
}

func showLogs(ctx context.Context, t *driver.Topology, containers []string, tail int, show func(container, text string)) (problems error) {
	for _, name := range containers {
		id := t.Record.Containers[name].ID
		if id == "" {
			t.Env.Log.Warnf("%s has never started, so it has no log", name)
			continue
		}
		err := t.Client.Logs(ctx, id, tail, func(text string) { show(name, text) })
		if api.IsMissing(err) {
			t.Env.Log.Warnf("%s is gone, and its log with it", name)
		} else if ctx.Err() == nil {
			problems = errors.Join(problems, err)
		}
	}
	return problems
}
