package update

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"mothership/internal/cli"
	"mothership/internal/site/runlog"
	"mothership/internal/tool/update/pipeline"
	"mothership/internal/tool/update/privilege"
	"mothership/internal/tool/update/rebuild"
)

func sweepFlags() []cli.Flag {
	return []cli.Flag{
		cli.Int("jobs", "update up to `N` modules at a time (default: update.jobs in the settings, or 4)"),
		cli.Bool("dry-run", "show what would happen, and change nothing"),
		cli.Bool("force", "try held releases, and modules whose tests are fatal beforehand; never permits downtime"),
		cli.Bool("allow-disruption", "permit downtime for modules that say rebootOk"),
	}
}

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Summary: "Do the whole update: refresh, migrate, rebuild, sweep and report",
		Example: "update-tappaas run --dry-run\nupdate-tappaas run",
		Flags:   append(sweepFlags(), cli.Bool("no-git-pull", "work from the checkouts as they are")), Tolerant: true,
		Run: func(ctx context.Context, call *cli.Call) error {
			if call.Bool("dry-run") {
				return preview(ctx, call, true)
			}
			return withRun(ctx, call, func(run *pipeline.Run) error {
				if run.Begin(ctx, request(call)); run.OffSchedule {
					return offSchedule(call, run.Forget())
				}
				err := run.Prepare(ctx)
				if err == nil {
					err = rebuildStage(ctx, call, run)
				}
				if err != nil {
					return finish(ctx, call, run, err)
				}
				return sweepStage(ctx, call, run)
			})
		},
	}
}

func selfPrepareCommand() *cli.Command {
	return &cli.Command{
		Name: "self-prepare", Summary: "Begin a run with refresh and migrate, and leave it for self-rebuild and sweep",
		Example: "update-tappaas self-prepare", Tolerant: true,
		Run: func(ctx context.Context, call *cli.Call) error {
			return withRun(ctx, call, func(run *pipeline.Run) error {
				if run.Begin(ctx, nil); run.OffSchedule {
					return offSchedule(call, run.Pause(runlog.Prepare))
				}
				err := run.Prepare(ctx)
				if err == nil {
					err = run.Pause(runlog.Rebuild)
				}
				if err != nil {
					return finish(ctx, call, run, err)
				}
				return call.Printf("prepared; control plane: %s", run.Result.ControlPlane)
			})
		},
	}
}

func selfRebuildCommand() *cli.Command {
	return &cli.Command{
		Name: "self-rebuild", Summary: "Switch the host to the pulled commit",
		Example: "sudo update-tappaas self-rebuild", Tolerant: true,
		Flags: []cli.Flag{cli.Bool("force", "try a system that is held")},
		Run: func(ctx context.Context, call *cli.Call) error {
			if err := privilege.Lower(call.Env.Config.Dir); err != nil {
				return err
			}
			return withRun(ctx, call, func(run *pipeline.Run) error {
				switch {
				case !run.Continue():
					return rebuildAlone(ctx, call)
				case run.OffSchedule:
					return offSchedule(call, nil)
				}
				err := run.Rebuild(ctx)
				if err == nil {
					err = run.Pause(runlog.Sweep)
				}
				if err != nil {
					return finish(ctx, call, run, err)
				}
				return call.Print(run.Result.Rebuild)
			})
		},
	}
}

func rebuildAlone(ctx context.Context, call *cli.Call) error {
	if call.SettingsErr != nil {
		return call.SettingsErr
	}
	s, err := call.Env.Config.SiteIfAny()
	if err != nil {
		return err
	}
	result, err := rebuild.Run(ctx, call.Env, s, rebuild.Options{Force: call.Bool("force")})
	return call.Finish(result, cli.FailedUnless(err == nil))
}

func sweepCommand() *cli.Command {
	return &cli.Command{
		Name: "sweep", Summary: "Update every module from the checkouts as they are, and report",
		Example: "update-tappaas sweep --jobs 1", Flags: sweepFlags(), Tolerant: true,
		Run: func(ctx context.Context, call *cli.Call) error {
			if call.Bool("dry-run") {
				return preview(ctx, call, false)
			}
			return withRun(ctx, call, func(run *pipeline.Run) error {
				if asked := request(call); !run.Continue() {
					run.Begin(ctx, asked)
				} else {
					run.Result.Request = asked.Or(run.Result.Request)
				}
				if run.OffSchedule {
					return offSchedule(call, run.Forget())
				}
				return sweepStage(ctx, call, run)
			})
		},
	}
}

func withRun(ctx context.Context, call *cli.Call, do func(*pipeline.Run) error) error {
	if call.IsSet("jobs") && call.Int("jobs") < 1 {
		return cli.Usagef("--jobs must be 1 or more")
	}
	run, err := pipeline.Open(ctx, call.Env, call.SettingsErr)
	if err != nil {
		return err
	}
	defer run.Close()
	return do(run)
}

// request is what the flags ask of the run, or nil.
func request(call *cli.Call) *runlog.Request { return runlog.NewRequest(call.Bool, cli.UserName()) }

func offSchedule(call *cli.Call, err error) error {
	if err != nil {
		return err
	}
	return call.Printf("skipped: the timer fired outside the hours of updateSchedule")
}

func rebuildStage(ctx context.Context, call *cli.Call, run *pipeline.Run) error {
	err := run.Rebuild(ctx)
	if err == nil && run.Result.Rebuild.Commit == "" { // any other outcome is part of the result
		run.Result.Rebuild.Text(call.Env.Log.Writer())
	}
	return err
}

func sweepStage(ctx context.Context, call *cli.Call, run *pipeline.Run) error {
	args := []string{fmt.Sprint("--json=", call.Bool("json"))}
	if call.IsSet("jobs") {
		args = append(args, "--jobs", strconv.Itoa(call.Int("jobs")))
	}
	status, ended, err := run.HandOver(ctx, call.Stdout, args...)
	if ended {
		return cli.Exit(cli.FailedUnless(status == 0))
	}
	if err == nil {
		err = run.Sweep(ctx, call.Int("jobs"))
	}
	return finish(ctx, call, run, err)
}

func finish(ctx context.Context, call *cli.Call, run *pipeline.Run, cause error) error {
	result := run.Finish(ctx, cause)
	return call.Finish(result, cli.FailedUnless(result.OK))
}

func preview(ctx context.Context, call *cli.Call, whole bool) error {
	s, err := call.Env.Config.Site()
	if call.SettingsErr != nil {
		err = call.SettingsErr
	}
	var p *pipeline.Preview
	switch {
	case err != nil:
	case whole:
		p, err = pipeline.PreviewRun(ctx, call.Env, s, call.Bool("no-git-pull") || os.Getenv(runlog.NoPullVariable) == "1")
	default:
		p, err = pipeline.PreviewSweep(call.Env, s)
	}
	if err != nil {
		return err
	}
	return call.Finish(p, cli.FailedUnless(len(p.Problems) == 0))
}
