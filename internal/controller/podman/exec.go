package podman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/containers/podman/v5/libpod/define"
	"golang.org/x/term"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/store"
)

// exitInterrupted is the status that a shell gives a command which Ctrl-C has ended.
const exitInterrupted = 130

// exec takes no lock: an open shell must not keep healing or the night's update away.
func exec(ctx context.Context, call *cli.Call) error {
	target, command, err := topologycmd.ExecArgs(call)
	if err != nil {
		return err
	}
	name, given, err := selection(call, target)
	if err != nil {
		return err
	}
	return opener(driver.Look).with(ctx, call.Env, name, func(t *driver.Topology) error {
		names, err := t.Record.Choose(given)
		if err != nil {
			return err
		}
		if apps := onlyApps(t, names); len(given) == 0 && len(apps) == 1 {
			names = apps
		}
		if len(names) != 1 {
			return cli.Usagef("%s has %d containers: name one of them after %[1]q: %[3]s", target[0], len(names), strings.Join(names, ", "))
		}
		id, err := runningContainer(ctx, t, names[0])
		if err != nil {
			return err
		}
		return runCommand(ctx, call, t.Client, id, command)
	})
}

// runningContainer finds the container that runs under a name of the topology.
func runningContainer(ctx context.Context, t *driver.Topology, name string) (id string, err error) {
	own, err := t.Own(ctx)
	if err != nil {
		return "", err
	}
	for _, c := range own {
		if c.Labels[store.LabelName] == name && c.Running() {
			return c.ID, nil
		}
	}
	if err := t.Record.RequireStarted(); err != nil {
		return "", err
	}
	return "", fmt.Errorf("container %q is not running: see why with 'mothership container logs %s %[1]s'", name, t.Record.Name)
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
		return cli.WithCode(exitInterrupted, errors.New("interrupted; the command may still run in the container"))
	case err != nil:
		return cli.WithCode(define.ExitCode(err), fmt.Errorf("cannot run %q: %w", command[0], err))
	}
	return cli.Exit(status)
}

// onlyApps leaves out databases and jobs.
func onlyApps(t *driver.Topology, names []string) []string {
	specs, _ := store.Specs(t.Record.Graph) // Choose has read them
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return specs[name].Postgres || specs[name].Job != nil })
}
