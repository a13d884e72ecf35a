package module

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/component"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
)

func snapshotCommand() *cli.Command {
	return &cli.Command{
		Name: "snapshot-vm", Args: "MODULE", Summary: "Take, list, prune or restore snapshots of a module's guest", Complete: installedNames,
		Example: "module-manager snapshot-vm website\nmodule-manager snapshot-vm website --restore 1",
		Flags: []cli.Flag{
			environmentFlag(), cli.Bool("list", "list them, newest first"), cli.Int("cleanup", "keep only the newest `N`"),
			cli.Int("restore", "go back to number `N` of the list; 1 is the newest"), cli.Bool("yes", "do not ask before --restore"),
		},
		Run: func(ctx context.Context, call *cli.Call) error {
			switch restore, cleanup := call.IsSet("restore"), call.IsSet("cleanup"); {
			case call.Arg(0) == module.ControlPlane:
				return fmt.Errorf("%s is this machine, which a snapshot would freeze: take one from a node", module.ControlPlane)
			case restore && cleanup || call.Bool("list") && (restore || cleanup):
				return cli.Usagef("give only one of --list, --cleanup and --restore")
			case restore && call.Int("restore") < 1 || cleanup && call.Int("cleanup") < 1:
				return cli.Usagef("N is 1 or more")
			}
			return change(ctx, call, func(session *lifecycle.Session, m module.Module) error { return snapshot(ctx, call, session, m) })
		},
	}
}

func snapshot(ctx context.Context, call *cli.Call, session *lifecycle.Session, m module.Module) error {
	do := func(request component.SnapshotRequest, message string) error {
		if _, err := session.Snapshot(ctx, m, request); err != nil {
			return err
		}
		return call.Printf(message, m.Name, request.Args()[1])
	}
	if call.IsSet("cleanup") {
		return do(component.SnapshotRequest{Action: component.PruneSnapshots, Keep: call.Int("cleanup")}, "%s keeps its newest %s snapshots")
	}
	if !call.Bool("list") && !call.IsSet("restore") {
		created, err := session.Snapshot(ctx, m, component.SnapshotRequest{Action: component.CreateSnapshot})
		if err != nil {
			return err
		}
		return call.Printf("%s has the new snapshot %s", m.Name, created[0])
	}
	names, err := session.Snapshot(ctx, m, component.SnapshotRequest{Action: component.ListSnapshots})
	n := call.Int("restore")
	switch {
	case err != nil:
		return err
	case call.Bool("list"):
		return call.PrintAs(names, func(w io.Writer) {
			for i, name := range names {
				table.Row(w, strconv.Itoa(i+1), name)
			}
		})
	case n > len(names):
		return fmt.Errorf("module %q has no snapshot number %d: see --list", m.Name, n)
	}
	if err := requireStarted(call, m); err != nil { // a restore starts the guest
		return err
	}
	if err := call.Confirm(fmt.Sprintf("Take %s back to %s, and lose what changed since?", m.Name, names[n-1])); err != nil {
		return err
	}
	return do(component.SnapshotRequest{Action: component.RestoreSnapshot, Name: names[n-1]}, "%s is back at %s")
}
