package podman

import (
	"context"
	"fmt"
	"os"
	"time"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/attempt"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/hook"
	"mothership/internal/site"
	"mothership/internal/workload/history"
)

var operations = map[string]func(context.Context, *cli.Call) error{
	topologycmd.Logs: logs, topologycmd.Restart: restart, topologycmd.Remove: remove, topologycmd.Purge: purge,
	topologycmd.Exec: exec, topologycmd.Stop: stop, topologycmd.Start: start, topologycmd.Jobs: listJobs, topologycmd.Run: runJob,
	topologycmd.History: listHistory, topologycmd.Rollback: rollback, topologycmd.Discard: discard,
	topologycmd.Pause:  setPaused(true, "%s is not healed until it is resumed; its containers are left as they are"),
	topologycmd.Resume: setPaused(false, "%s is healed again"),
}

func setPaused(paused bool, message string) func(context.Context, *cli.Call) error {
	return func(ctx context.Context, call *cli.Call) error {
		err := store.Edit(ctx, call.Env, call.Arg(0), func(r *store.Record) error {
			if err := requireNoChange(call.Env.Config, r); err != nil {
				return err
			}
			if err := r.RequireStarted(); err != nil {
				return err
			}
			r.Paused = paused
			return nil
		})
		if err != nil {
			return err
		}
		return call.Printf(message, call.Arg(0))
	}
}

// requireNoChange refuses a pause, a resume, a stop or a start in the middle of a change, except from the module's own scripts.
// The change would start containers in spite of a pause, and its own pause keeps them off data that is half written.
func requireNoChange(root site.Root, r *store.Record) error {
	j, err := history.Read(root, r.Name)
	if err != nil {
		return err
	}
	a, ownScript := j.Attempt, r.Module != "" && os.Getenv(hook.OwnerVariable) != ""
	if a != nil && a.HalfWritten {
		return fmt.Errorf("the data of topology %q is half restored, so it stays paused: the watcher, or its next update or apply, finishes that", r.Name)
	}
	if a == nil || !a.Changed && !a.Stopped && !a.Guarded || ownScript {
		return nil
	}
	return fmt.Errorf("topology %q is being updated: try again when that has ended. If that update was killed, the watcher or the next update recovers it",
		r.Name)
}

func stop(ctx context.Context, call *cli.Call) error {
	return withFileTopology(ctx, call, func(t *driver.Topology) error {
		if err := rollout.Stop(ctx, t, &site.Stop{By: cli.UserName(), At: time.Now()}); err != nil {
			return err
		}
		return call.Printf("%s is stopped, and stays stopped until '%s'", t.Record.Name, t.Record.StartCommand())
	})
}

func start(ctx context.Context, call *cli.Call) error {
	return withFileTopology(ctx, call, func(t *driver.Topology) error { return call.Converged(rollout.Start(ctx, t)) })
}

// withFileTopology opens the named topology for stop or start. A module's topology is refused: the sweep must know of its stop.
func withFileTopology(ctx context.Context, call *cli.Call, do func(*driver.Topology) error) error {
	return with(ctx, call.Env, call.Arg(0), func(t *driver.Topology) error {
		r := t.Record
		if !r.Exists() {
			return store.NotApplied(call.Env.Config, r.Name)
		}
		if r.Module != "" && files.Exists(call.Env.Config.Path(module.File(r.Module))) {
			return fmt.Errorf("topology %q belongs to module %q: use 'mothership %s %[2]s'", r.Name, r.Module, call.Name)
		}
		if err := requireNoChange(call.Env.Config, r); err != nil {
			return err
		}
		return do(t)
	})
}

func restart(ctx context.Context, call *cli.Call) error {
	name, containers, err := selection(call, call.Args().Slice())
	if err != nil {
		return err
	}
	return with(ctx, call.Env, name, func(t *driver.Topology) error {
		if isBeingUpdated(t) {
			return fmt.Errorf("topology %q is being updated, and a restart would fail that update: try again when it has ended", name)
		}
		return call.Converged(rollout.Restart(ctx, t, containers))
	})
}

// isBeingUpdated is false for the module's own scripts.
func isBeingUpdated(t *driver.Topology) bool {
	owner := t.Record.Module
	ownScript := owner != "" && os.Getenv(hook.OwnerVariable) != ""
	return !ownScript && (t.Journal.Attempt != nil || owner != "" && module.IsBusy(t.Env.Config, owner))
}

// selection reads NAME [CONTAINER...]. A container's name alone will do, where no topology has that name.
func selection(call *cli.Call, args []string) (name string, containers []string, err error) {
	if call.Bool(topologycmd.ModuleFlag) {
		name, err = topologyOf(call.Env.Config, args[0])
		if err == nil && name == "" {
			err = fmt.Errorf("the containers of module %q have not been created: run 'mothership update %[1]s'", args[0])
		}
		return name, args[1:], err
	}
	records, err := store.All(call.Env.Config)
	for _, r := range records {
		if r.Name == args[0] {
			return r.Name, args[1:], nil
		}
		if _, has := r.Containers[args[0]]; has {
			name = r.Name
		}
	}
	if name != "" || err != nil {
		return name, args, err
	}
	return "", nil, store.NotApplied(call.Env.Config, args[0])
}

func remove(ctx context.Context, call *cli.Call) error {
	name := call.Arg(0)
	err := with(ctx, call.Env, name, func(t *driver.Topology) error {
		if t.Record.Module != "" && !call.Bool("force") {
			return fmt.Errorf("topology %q belongs to module %q, whose next update would bring it back: delete the module, or pass --force",
				t.Record.Name, t.Record.Module)
		}
		if a := t.Journal.Attempt; a != nil && t.Journal.Copy(a.Snapshot) != nil {
			t.Journal.Copy(a.Snapshot).Aside = true // the data may be half restored
		}
		result, err := rollout.Remove(ctx, t)
		if err == nil && result.OK() && t.Record.Module == "" {
			err = attempt.Forget(ctx, t)
		}
		return call.Converged(result, err)
	})
	if err == nil || engine.FaultOf(err).Reason != driver.OtherRuntime || !call.Bool("force") {
		return err
	}
	if err := store.Abandon(ctx, call.Env, name); err != nil {
		return err
	}
	return call.Printf("topology %s is forgotten; what runs on the other Podman is left as it is", name)
}

func purge(ctx context.Context, call *cli.Call) error {
	name := call.Arg(0)
	if err := call.Confirm(topologycmd.PurgeQuestion(name)); err != nil {
		return err
	}
	client, err := api.Connect(ctx, call.Env.Settings.Podman)
	if err != nil {
		return err
	}
	switch deleted, err := rollout.Purge(ctx, call.Env, client, name); {
	case err != nil:
		return err
	case deleted:
		return call.Printf("volume %s is deleted", name)
	}
	return call.Printf("volume %s is forgotten; the next apply, or the watcher, makes an empty one", name)
}
