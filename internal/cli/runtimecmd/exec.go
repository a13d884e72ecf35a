package runtimecmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
)

// ExitInterrupted is the status that a shell gives a command which Ctrl-C has ended.
const ExitInterrupted = 130

// Exec is the command exec. It takes no lock: an open shell must not keep healing or the night's update away.
func (h Host) Exec(run func(ctx context.Context, call *cli.Call, t *runner.Topology, container string, command []string) error) RunFunc {
	return func(ctx context.Context, call *cli.Call) error {
		target, command, err := topologycmd.ExecArgs(call)
		if err != nil {
			return err
		}
		name, given, err := h.Selection(call, target)
		if err != nil {
			return err
		}
		return h.Open.With(ctx, call.Env, name, runner.Look, func(t *runner.Topology) error {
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
			return run(ctx, call, t, names[0], command)
		})
	}
}

// NotRunning is the error for a container in which no command can run.
func NotRunning(r *store.Record, name string) error {
	if err := r.RequireStarted(); err != nil {
		return err
	}
	return fmt.Errorf("container %q is not running: see why with 'mothership container logs %s %[1]s'", name, r.Name)
}

// ErrInterrupted ends an exec that Ctrl-C has ended.
var ErrInterrupted = cli.WithCode(ExitInterrupted, errors.New("interrupted; the command may still run in the container"))

// onlyApps leaves out databases and jobs.
func onlyApps(t *runner.Topology, names []string) []string {
	specs, _ := store.Specs(t.Record.Graph) // Choose has read them
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return specs[name].Postgres || specs[name].Job != nil })
}
