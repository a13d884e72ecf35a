package podman

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/containers/podman/v5/libpod/define"
	"golang.org/x/term"

	"mothership/internal/cli"
	"mothership/internal/cli/runtimecmd"
	"mothership/internal/controller/podman/adapter"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/label"
	"mothership/internal/workload/runner"
)

func exec(ctx context.Context, call *cli.Call, opened *runner.Topology, container string, command []string) error {
	t := adapter.Unwrap(opened)
	id, err := runningContainer(ctx, t, container)
	if err != nil {
		return err
	}
	return runCommand(ctx, call, t.Client, id, command)
}

// runningContainer finds the container that runs under a name of the topology.
func runningContainer(ctx context.Context, t *driver.Topology, name string) (id string, err error) {
	own, err := t.Own(ctx)
	if err != nil {
		return "", err
	}
	for _, c := range own {
		if c.Labels[label.Name] == name && c.Running() {
			return c.ID, nil
		}
	}
	return "", runtimecmd.NotRunning(t.Record, name)
}

// runCommand gives the command a terminal only if both input and output are one, so that piped data stays as it is.
func runCommand(ctx context.Context, call *cli.Call, client *api.Client, id string, command []string) error {
	request := api.Exec{Command: command, Stdin: call.Stdin, Stdout: call.Stdout, Stderr: call.Root().ErrWriter}
	input := int(os.Stdin.Fd())
	if state, err := term.GetState(input); err == nil && term.IsTerminal(int(os.Stdout.Fd())) {
		request.Terminal, request.Env = true, []string{"TERM=" + cmp.Or(os.Getenv("TERM"), "xterm")}
		defer func() { _ = term.Restore(input, state) }() // after a signal, the bindings leave the terminal raw
	}
	status, err := client.Exec(ctx, id, request)
	switch {
	case ctx.Err() != nil:
		return runtimecmd.ErrInterrupted
	case err != nil:
		return cli.WithCode(define.ExitCode(err), fmt.Errorf("cannot run %q: %w", command[0], err))
	}
	return cli.Exit(status)
}
