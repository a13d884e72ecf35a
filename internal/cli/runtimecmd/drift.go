package runtimecmd

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"mothership/internal/cli"
	"mothership/internal/component/observe"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
)

func (h Host) driftCommand() *cli.Command {
	return &cli.Command{
		Name: "drift", Summary: "Compare each topology that was applied from a file with its containers", Example: h.On.Controller() + " drift", Run: h.drift,
	}
}

func (h Host) drift(ctx context.Context, call *cli.Call) error {
	names, err := h.On.Applied(call.Env.Config)
	if err != nil {
		return err
	}
	names = h.On.AtHome(call.Env.Config, names)
	list := make([]observe.TopologyDrift, len(names))
	var group errgroup.Group
	group.SetLimit(8)
	for i, name := range names {
		group.Go(func() error {
			list[i].Topology = name
			if err := h.compare(ctx, call.Env, &list[i]); err != nil {
				list[i].Error = err.Error()
			}
			return nil
		})
	}
	_ = group.Wait() // each entry has its own error
	if err := call.PrintAs(list, func(w io.Writer) { writeDrift(w, list) }); err != nil {
		return err
	}
	pending := false
	for _, entry := range list {
		if entry.Error != "" {
			return cli.Exit(cli.ExitFailed)
		}
		pending = pending || len(entry.Steps) > 0
	}
	return cli.Exit(cli.PendingIf(pending))
}

// compare leaves a module's topology to the module's plan, which knows the module's config.
func (h Host) compare(ctx context.Context, env local.Env, entry *observe.TopologyDrift) error {
	record, err := store.Read(env.Config, h.On, entry.Topology)
	if err != nil {
		return err
	}
	entry.Module, entry.Stopped = record.Module, record.Stopped
	if entry.Module != "" || entry.Stopped != nil {
		return nil
	}
	return h.Open.With(ctx, env, entry.Topology, runner.Look, func(t *runner.Topology) error {
		result, err := t.Drift(ctx)
		entry.Steps = result.Steps
		return err
	})
}

func writeDrift(w io.Writer, list []observe.TopologyDrift) {
	if len(list) == 0 {
		fmt.Fprintln(w, "No topology has been applied.")
	}
	for _, entry := range list {
		switch {
		case entry.Error != "":
			fmt.Fprintf(w, "%s: FAILED: %s\n", entry.Topology, entry.Error)
		case entry.Stopped != nil:
			fmt.Fprintf(w, "%s: %s\n", entry.Topology, entry.Stopped)
		case entry.Module != "":
			fmt.Fprintf(w, "%s: see 'mothership module drift %s'\n", entry.Topology, entry.Module)
		default:
			engine.Result{Graph: entry.Topology, Steps: entry.Steps}.Text(w)
		}
	}
}
