package module

import (
	"context"
	"fmt"
	"strings"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/workload/topology"
)

func deleteCommand() *cli.Command {
	return &cli.Command{
		Name: "delete", Args: "MODULE", Summary: "Archive a module, or with --remove destroy it", Complete: installedNames,
		Example: "module-manager delete website\nmodule-manager delete website --remove",
		Flags: append(outputFlags(), environmentFlag(),
			cli.Bool("archive", "stop it, and keep its config and data; this is the default"),
			cli.Bool("remove", "run its delete scripts, destroy its guest and drop its config"),
			cli.Bool("yes", "do not ask before --remove"),
			cli.Bool("force", "go on even if others depend on it, it is a foundation module, or a step fails; does not imply --remove or --yes")),
		Run: func(ctx context.Context, call *cli.Call) error {
			if call.Bool("archive") && call.Bool("remove") {
				return cli.Usagef("give only one of --archive and --remove")
			}
			if !call.Bool("remove") {
				backUpLast(ctx, call)
			}
			return change(ctx, call, func(session *lifecycle.Session, m module.Module) error { return deleteModule(ctx, call, session, m) })
		},
	}
}

// backUpLast backs up a module that is about to be archived, since no night does that afterwards.
func backUpLast(ctx context.Context, call *cli.Call) {
	_, m, err := named(call)
	if err != nil || !m.Managed() || !m.Requires(topology.Service) || !files.Exists(backup.SetupFile(call.Env.Config)) {
		return
	}
	if status, _ := control.Run(ctx, call.Env, call.Env.Log.Writer(), "backup-manager", "run", m.Name); status != cli.ExitOK {
		call.Env.Log.Warnf("its last backup has failed, and an archived module gets no other: its newest data is on this machine only")
	}
}

func deleteModule(ctx context.Context, call *cli.Call, session *lifecycle.Session, m module.Module) error {
	if err := mayDelete(call, m); err != nil {
		return err
	}
	if call.Bool("remove") {
		if err := call.Confirm(fmt.Sprintf("Remove %s, and destroy its data?", m.Name)); err != nil {
			return err
		}
		kept, err := session.Remove(ctx, m)
		if err != nil {
			return err
		}
		return call.Printf("removed %s; a copy of its config is in %s", m.Name, kept)
	}
	if !m.Managed() {
		return call.Printf("%s is left as it is, since %s; --remove drops it", m.Name, m.Dormant())
	}
	left, err := session.Archive(ctx, m)
	if err != nil {
		return err
	}
	done := fmt.Sprintf("archived %s: its config and data are kept, and 'mothership add %[1]s' brings it back", m.Name)
	return call.Printf("%s", strings.Join(append([]string{done}, left...), "\n"))
}

func mayDelete(call *cli.Call, m module.Module) error {
	c, err := newChecker(call.Env, true)
	switch other, dependants := c.sharing(m.Name, m.VMID()), module.Dependants(c.modules, m.Name, call.Bool("remove")); {
	case err != nil:
		return err
	case m.Name == module.ControlPlane:
		return fmt.Errorf("%s is this machine, and cannot be deleted", m.Name)
	case other != "" && m.HasGuest() && (call.Bool("remove") || c.byName[other].Managed()):
		return fmt.Errorf("guest %d also belongs to module %q: correct vmid in one of them first", m.VMID(), other)
	case call.Bool("force"):
	case dependants != nil:
		return fmt.Errorf("other modules depend on %q: %s. Delete them first, or pass --force", m.Name, finding.Some(dependants))
	case c.unreadable != nil:
		return fmt.Errorf("a module that may depend on %q cannot be read: %w\nCorrect that file, or pass --force", m.Name, c.unreadable[0].Err)
	case m.IsFoundation():
		return fmt.Errorf("%q is a foundation module: pass --force to delete it", m.Name)
	}
	return nil
}
