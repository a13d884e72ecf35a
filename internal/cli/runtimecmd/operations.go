package runtimecmd

import (
	"context"
	"fmt"
	"os"
	"time"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/hook"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/workload/attempt"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
)

func (h Host) setPaused(paused bool, message string) func(context.Context, *cli.Call) error {
	return func(ctx context.Context, call *cli.Call) error {
		err := store.Edit(ctx, call.Env, h.On, call.Arg(0), func(r *store.Record) error {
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
	j, err := history.ReadOn(root, r.On, r.Name)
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

func (h Host) stop(ctx context.Context, call *cli.Call) error {
	return h.withFileTopology(ctx, call, func(t *runner.Topology) error {
		if err := t.Stop(ctx, &site.Stop{By: cli.UserName(), At: time.Now()}); err != nil {
			return err
		}
		return call.Printf("%s is stopped, and stays stopped until '%s'", t.Record.Name, t.Record.StartCommand())
	})
}

func (h Host) start(ctx context.Context, call *cli.Call) error {
	return h.withFileTopology(ctx, call, func(t *runner.Topology) error { return call.Converged(t.Start(ctx)) })
}

// withFileTopology opens the named topology for stop or start. A module's topology is refused: the sweep must know of its stop.
func (h Host) withFileTopology(ctx context.Context, call *cli.Call, do func(*runner.Topology) error) error {
	return h.Open.With(ctx, call.Env, call.Arg(0), runner.Lock, func(t *runner.Topology) error {
		r := t.Record
		if !r.Exists() {
			return store.NotApplied(call.Env.Config, h.On, r.Name)
		}
		if err := t.RequireHome(false); err != nil {
			return err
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

func (h Host) restart(ctx context.Context, call *cli.Call) error {
	name, containers, err := h.Selection(call, call.Args().Slice())
	if err != nil {
		return err
	}
	return h.Open.With(ctx, call.Env, name, runner.Lock, func(t *runner.Topology) error {
		if err := t.RequireHome(false); err != nil {
			return err
		}
		if IsBeingUpdated(t.State) {
			return fmt.Errorf("topology %q is being updated, and a restart would fail that update: try again when it has ended", name)
		}
		return call.Converged(t.Restart(ctx, containers))
	})
}

// IsBeingUpdated is false for the module's own scripts.
func IsBeingUpdated(t *store.State) bool {
	owner := t.Record.Module
	ownScript := owner != "" && os.Getenv(hook.OwnerVariable) != ""
	return !ownScript && (t.Journal.Attempt != nil || owner != "" && module.IsBusy(t.Env.Config, owner))
}

// Selection reads NAME [CONTAINER...]. A container's name alone will do, where no topology has that name.
func (h Host) Selection(call *cli.Call, args []string) (name string, containers []string, err error) {
	if call.Bool(topologycmd.ModuleFlag) {
		name, err = store.OfModule(call.Env.Config, h.On, args[0])
		if err == nil && name == "" {
			err = fmt.Errorf("the containers of module %q have not been created: run 'mothership update %[1]s'", args[0])
		}
		return name, args[1:], err
	}
	records, err := store.All(call.Env.Config, h.On)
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
	return "", nil, store.NotApplied(call.Env.Config, h.On, args[0])
}

func (h Host) remove(ctx context.Context, call *cli.Call) error {
	name := call.Arg(0)
	err := h.Open.With(ctx, call.Env, name, runner.Lock, func(t *runner.Topology) error {
		if !t.IsAtHome() && lifecycle.IsAtWork(call.Env.Config, t.Record.Module) && !call.Bool("force") {
			return fmt.Errorf("a move or an update of module %q has not ended, and may need this copy: see 'mothership status'", t.Record.Module)
		}
		inUse := t.Record.Module != "" && t.IsAtHome()
		if inUse && !call.Bool("force") {
			return fmt.Errorf("topology %q belongs to module %q, whose next update would bring it back: delete the module, or pass --force",
				t.Record.Name, t.Record.Module)
		}
		if a := t.Journal.Attempt; a != nil && t.Journal.Copy(a.Snapshot) != nil {
			t.Journal.Copy(a.Snapshot).Aside = true // the data may be half restored
		}
		result, err := t.Remove(ctx)
		if err == nil && result.OK() && !inUse {
			err = attempt.Forget(ctx, t)
		}
		return call.Converged(result, err)
	})
	if err == nil || engine.FaultOf(err).Reason != runner.OtherRuntime || !call.Bool("force") {
		return err
	}
	if err := store.Abandon(ctx, call.Env, h.On, name); err != nil {
		return err
	}
	return call.Printf("topology %s is forgotten; what runs on the other %s is left as it is", name, h.On.Title())
}

func (h Host) purge(ctx context.Context, call *cli.Call) error {
	name := call.Arg(0)
	if err := call.Confirm(topologycmd.PurgeQuestion(name)); err != nil {
		return err
	}
	remove := func(users []*store.Record) (bool, error) { return h.DeleteVolume(ctx, call.Env, name, users) }
	switch deleted, err := store.Purge(ctx, call.Env, h.On, name, remove); {
	case err != nil:
		return err
	case deleted:
		return call.Printf("volume %s is deleted", name)
	}
	return call.Printf("volume %s is forgotten; the next apply, or the watcher, makes an empty one", name)
}
