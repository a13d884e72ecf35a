// Package health is health-manager: it sets what runs beside what the config says. It owns only the acknowledgements.
package health

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"time"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/hook"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
)

// Component declares health-manager.
func Component() cli.Component {
	return cli.Component{
		Name: "health-manager", Summary: "Compare guests and containers with the config, and check the site's health",
		Commands: []*cli.Command{
			statusCommand(), ackCommand(),
			{Name: "list", Summary: "List what runs", Commands: []*cli.Command{{
				Name: "vm", Summary: "List the guests and containers, and the modules that lack theirs", Example: "health-manager list vm", Run: list,
				Flags: []cli.Flag{cli.Bool("diff", "show the fields in which release, config and guest differ")},
			}}},
			{Name: "show", Summary: "Show one thing that runs", Commands: []*cli.Command{{
				Name: "vm", Args: "MODULE", Summary: "Show a module as released, configured and running", Example: "health-manager show vm website", Run: show,
			}}},
			{
				Name: "validate", Summary: "Check the gates service-liveness, disk-threshold and backup-status", Example: "health-manager validate --threshold 90",
				Flags: []cli.Flag{cli.Int("threshold", "a disk fails from `PERCENT` full (default: 80)")}, Run: validate,
			},
			{
				Name: "update-os", Args: "NAME VMID NODE", Summary: "Update a guest's operating system, with the update-os.sh in bin_dir",
				Example: "health-manager update-os website 310 tappaas1", Run: updateOS,
			},
		},
	}
}

func updateOS(ctx context.Context, call *cli.Call) error {
	env, name := call.Env, call.Arg(0)
	if module.CheckName(name) != nil || !regexp.MustCompile(`^[0-9]+$`).MatchString(call.Arg(1)) || site.CheckName("node", call.Arg(2)) != nil {
		return cli.Usagef("give a module's name, its guest's number and a node's name")
	}
	path := filepath.Join(env.Settings.BinDir, "update-os.sh")
	if !files.Exists(path) {
		return fmt.Errorf("%s is missing: add a repository that ships it, and run 'update-tappaas refresh'", path)
	}
	dir, err := filepath.Abs(".") // the script looks for the module's files in the working folder
	if err != nil {
		return err
	}
	runner := hook.NewRunner(env, runlog.NewID(time.Now()))
	defer runner.Close()
	runner.Echo = true
	if output := runner.Run(ctx, hook.Script{Owner: name, Name: "update-os.sh", Path: path, Args: call.Args().Slice(), Dir: dir}); output.Status != 0 {
		return cli.WithCode(output.Status, output.Err())
	}
	return call.Printf("updated the system of %s", name)
}
