// Package module is module-manager: it owns the deployed modules' files, and takes one module at a time through its life.
package module

import (
	"context"
	"os"
	"time"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/finding"
	"mothership/internal/hook"
	"mothership/internal/host"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/runlog"
	"mothership/internal/site"
)

// Component declares module-manager.
func Component() cli.Component {
	return cli.Component{
		Name: "module-manager", Summary: "Install, update and test the site's modules",
		Commands: cli.WithOptionalNoun("module", func() []*cli.Command {
			return []*cli.Command{listCommand(), showCommand(), addCommand(), updateCommand(), testCommand(), validateCommand()}
		}),
		Validate: func(_ context.Context, h host.Host) finding.List { return validate(h, "") },
		Checks: []cli.Check{{Name: "lists the modules", Run: func(_ context.Context, h host.Host) error {
			_, _, err := module.List(h.Config)
			return err
		}}},
	}
}

func installedNames(h host.Host) []string { return module.Names(h.Config) }

func outputFlags() []cli.Flag {
	return []cli.Flag{cli.Bool("debug", "ask the scripts for more output"), cli.Bool("silent", "keep the scripts' output to their logs")}
}

// open starts a session for a command.
func open(ctx context.Context, call *cli.Call, s site.Site) *lifecycle.Session {
	options := lifecycle.Options{
		Force: call.Bool("force"), AllowDisruption: call.Bool("allow-disruption"), NoSnapshot: call.Bool("no-snapshot"),
		ScheduledPass: os.Getenv("TAPPAAS_SCHEDULED_PASS") == "1", Echo: !call.Bool("silent"),
	}
	for flag, variable := range map[string]string{"debug": "TAPPAAS_DEBUG", "silent": "TAPPAAS_SILENT"} {
		if call.Bool(flag) {
			options.Env = append(options.Env, variable+"=1")
		}
	}
	return lifecycle.Open(ctx, call.Host, s, runlog.NewID(time.Now()), options)
}

// lockOutRuns keeps update runs away while a command works on a module.
func lockOutRuns(h host.Host, name string) (files.Lock, error) {
	if err := module.CheckName(name); err != nil {
		return files.Lock{}, err
	}
	if os.Getenv(hook.OwnerVariable) != "" {
		return files.Lock{}, nil // a module's script may work on another module, under the lock of whatever runs that script
	}
	return runlog.LockOutRuns(h)
}
