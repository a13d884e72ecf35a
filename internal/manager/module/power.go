package module

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
)

func powerFlags() []cli.Flag { return append(outputFlags(), environmentFlag()) }

func foundationFlag() cli.Flag {
	return cli.Bool("force", "allow this for a foundation module, such as the firewall")
}

func stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Args: "MODULE", Summary: "Stop a module, and keep it stopped through nights and reboots until 'start'",
		Example: "module-manager stop shop", Complete: installedNames, Flags: append(powerFlags(), foundationFlag()), Run: stop,
	}
}

func startCommand() *cli.Command {
	return &cli.Command{
		Name: "start", Args: "MODULE", Summary: "Start a stopped module, and heal and update it again",
		Example: "module-manager start shop", Complete: installedNames, Flags: powerFlags(), Run: start,
	}
}

func restartCommand() *cli.Command {
	return &cli.Command{
		Name: "restart", Args: "MODULE [CONTAINER...]", Summary: "Restart a module, or some of its containers",
		Example: "module-manager restart shop", Complete: installedNames, Flags: append(powerFlags(), foundationFlag()), Run: restart,
		CompleteAfter: topologycmd.ContainersOfModule,
	}
}

func stop(ctx context.Context, call *cli.Call) error {
	return switchModule(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		if err := session.Stop(ctx, m, &site.Stop{By: cli.UserName(), At: time.Now()}); err != nil {
			return err
		}
		lines := []string{fmt.Sprintf("%s is stopped, and stays stopped until 'mothership start %[1]s'.", m.Name)}
		modules, stops := stopState(call)
		users := slices.DeleteFunc(module.Users(modules, m.Name), func(name string) bool { return stops[name] != nil })
		if len(users) > 0 {
			lines = append(lines, fmt.Sprintf("These modules use %s, and are left running: %s. They may not work, and are not updated or tested meanwhile.",
				m.Name, finding.Some(users)))
		}
		return call.Printf("%s", strings.Join(lines, "\n"))
	})
}

func start(ctx context.Context, call *cli.Call) error {
	return switchModule(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		modules, stops := stopState(call)
		for _, name := range slices.Sorted(maps.Keys(stops)) {
			if slices.Contains(module.Users(modules, name), m.Name) {
				call.Env.Log.Warnf("%s uses %s, which is stopped: start it with 'mothership start %[2]s'", m.Name, name)
			}
		}
		if err := session.Start(ctx, m); err != nil {
			return err
		}
		return call.Printf("%s is started.", m.Name)
	})
}

func restart(ctx context.Context, call *cli.Call) error {
	return switchModule(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		containers := call.Args().Tail()
		if err := session.Restart(ctx, m, containers); err != nil {
			return err
		}
		if len(containers) > 0 {
			return call.Printf("%s: restarted %s.", m.Name, strings.Join(containers, ", "))
		}
		return call.Printf("%s is restarted.", m.Name)
	})
}

// switchModule is change for stop, start and restart. It refuses what could lock the owner out.
func switchModule(ctx context.Context, call *cli.Call, do func(*lifecycle.Session, module.Module) error) error {
	if call.Arg(0) == module.ControlPlane {
		return fmt.Errorf("%s is this machine, so it has no %s: to keep updates away, run 'mothership pin --until 7d'", call.Arg(0), call.Name)
	}
	return change(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		if m.IsFoundation() && call.Name != "start" && !call.Bool("force") {
			return fmt.Errorf("%q is a foundation module, and you may lose access to the site while it is down: pass --force to %s it", m.Name, call.Name)
		}
		return do(session, m)
	})
}

// stopState reads the modules and their stops, for a hint. What cannot be read is left out; status reports it.
func stopState(call *cli.Call) ([]module.Module, map[string]*site.Stop) {
	modules, _, _ := module.List(call.Env.Config)
	stops, _ := module.ReadStops(call.Env.Config)
	return modules, stops
}

// requireStarted refuses a module that the owner has stopped.
func requireStarted(call *cli.Call, m module.Module) error {
	if why := module.WhyStopped(call.Env.Config, m.Name); why != "" {
		return fmt.Errorf(unmanaged, m.Name, why)
	}
	return nil
}
