package podman

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"mothership/internal/cli"
	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

func driftCommand() *cli.Command {
	return &cli.Command{
		Name: "drift", Summary: "Compare each topology that was applied from a file with its containers", Example: program + " drift", Run: drift,
	}
}

func drift(ctx context.Context, call *cli.Call) error {
	names, err := topology.Applied(call.Env.Config)
	if err != nil {
		return err
	}
	list := make([]observe.TopologyDrift, len(names))
	var group errgroup.Group
	group.SetLimit(8)
	for i, name := range names {
		group.Go(func() error {
			list[i].Topology = name
			if err := compare(ctx, call.Env, &list[i]); err != nil {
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
func compare(ctx context.Context, env local.Env, entry *observe.TopologyDrift) error {
	record, err := store.Read(env.Config, entry.Topology)
	if err != nil {
		return err
	}
	entry.Module, entry.Stopped = record.Module, record.Stopped
	if entry.Module != "" || entry.Stopped != nil {
		return nil
	}
	return opener(driver.Look).with(ctx, env, entry.Topology, func(t *driver.Topology) error {
		d, err := t.NewDriver(t.Record.Graph)
		if err != nil {
			return err
		}
		result, err := engine.Preview[api.Container](ctx, d, engine.Request{Graph: t.Record.Graph})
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
