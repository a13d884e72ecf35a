// Package module is module-manager: it owns the deployed modules' files, and takes one module at a time through its life.
package module

import (
	"context"
	"os"
	"time"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/module/hook"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/runlog"
)

// Component declares module-manager.
func Component() cli.Component {
	return cli.Component{
		Name: "module-manager", Summary: "Install, update and test the site's modules",
		Commands: cli.WithOptionalNoun("module", func() []*cli.Command {
			return []*cli.Command{
				listCommand(), showCommand(), resolveCommand(), searchCommand(), graphCommand(), validateCommand(),
				addCommand(), updateCommand(), modifyCommand(), pinCommand(), unpinCommand(), deleteCommand(),
				logsCommand(), execCommand(), jobsCommand(), runCommand(), stopCommand(), startCommand(), restartCommand(),
				driftCommand(), reconcileCommand(), testCommand(), snapshotCommand(), historyCommand(), rollbackCommand(), tryCommand(),
				moveCommand(), recoverCommand(),
				secretCommand(),
			}
		}),
		Validate: func(ctx context.Context, env local.Env) finding.List { return validateSite(ctx, env, true) },
		Checks: []cli.Check{{Name: "lists the modules", Run: func(_ context.Context, env local.Env) error {
			_, _, err := module.List(env.Config)
			return err
		}}},
	}
}

func installedNames(env local.Env) []string { return module.Names(env.Config) }

func outputFlags() []cli.Flag {
	return []cli.Flag{cli.Bool("debug", "ask the scripts for more output"), cli.Bool("silent", "write the scripts' output only to their logs")}
}

// dataFlags are the owner's answers to a change that is refused for the sake of data.
func dataFlags() []cli.Flag {
	return append(topologycmd.ConsentFlags(), cli.Bool("adopt", "take over volumes, containers and networks that are not ours, such as a restored volume"))
}

// open starts a session for a command.
func open(ctx context.Context, call *cli.Call, s site.Site) *lifecycle.Session {
	options := lifecycle.Options{
		Force: call.Bool("force"), AllowDisruption: call.Bool("allow-disruption"), NoSnapshot: call.Bool("no-snapshot"),
		ScheduledPass: os.Getenv("TAPPAAS_SCHEDULED_PASS") == "1", Echo: !call.Bool("silent"),
		Adopt: call.Bool("adopt"), Consent: topologycmd.Consent(call),
	}
	for flag, variable := range map[string]string{"debug": "TAPPAAS_DEBUG", "silent": "TAPPAAS_SILENT"} {
		if call.Bool(flag) {
			options.Env = append(options.Env, variable+"=1")
		}
	}
	for flag, variable := range map[string]string{"vmid": "TAPPAAS_VMID_OVERRIDE", "zone0": "TAPPAAS_ZONE0_OVERRIDE"} {
		if value := call.String(flag); value != "" {
			options.Env = append(options.Env, variable+"="+value)
		}
	}
	return lifecycle.Open(ctx, call.Env, s, runlog.NewID(time.Now()), options)
}

// lockOutRuns keeps update runs away while a command works on a module.
func lockOutRuns(env local.Env, name string) (files.Lock, error) {
	if err := module.CheckName(name); err != nil {
		return files.Lock{}, err
	}
	if os.Getenv(hook.OwnerVariable) != "" {
		return files.Lock{}, nil // a module's script may work on another module, under the lock of whatever runs that script
	}
	return runlog.LockOutRuns(env)
}

// lock keeps update runs and other commands away from a module, until release is called.
func lock(ctx context.Context, env local.Env, name string) (release func(), err error) {
	runs, err := lockOutRuns(env, name)
	if err != nil {
		return nil, err
	}
	own, err := lifecycle.Lock(ctx, env.Config, name)
	if err != nil {
		runs.Release()
		return nil, err
	}
	return func() { own.Release(); runs.Release() }, nil
}

func environmentFlag() cli.Flag {
	return cli.String("environment", "the instance in environment `NAME`")
}

// named reads the module that the first argument and --environment name.
func named(call *cli.Call) (site.Site, module.Module, error) {
	s, err := call.Env.Config.SiteIfAny()
	if err != nil {
		return s, module.Module{}, err
	}
	m, err := module.Read(call.Env.Config, module.InstanceName(s, call.Arg(0), call.String("environment")))
	return s, m, err
}

// change runs do on the named module, under its lock.
func change(ctx context.Context, call *cli.Call, do func(*lifecycle.Session, module.Module) error) error {
	_, m, err := named(call)
	if err != nil {
		return err
	}
	return changeInstance(ctx, call, m.Name, do)
}

func changeInstance(ctx context.Context, call *cli.Call, name string, do func(*lifecycle.Session, module.Module) error) error {
	s, err := call.Env.Config.SiteIfAny()
	if err != nil {
		return err
	}
	release, err := lock(ctx, call.Env, name)
	if err != nil {
		return err
	}
	defer release()
	m, err := module.Read(call.Env.Config, name)
	if err != nil {
		return err
	}
	session := open(ctx, call, s)
	defer session.Close()
	return do(session, m)
}
