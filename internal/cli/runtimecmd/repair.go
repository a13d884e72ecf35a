package runtimecmd

import (
	"context"
	"os"
	"time"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/workload/history"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

func (h Host) repairCommand() *cli.Command {
	return &cli.Command{
		Name: "repair", Args: "NAME", Summary: "Rebuild a topology's damaged or lost record from its current generation",
		Example: h.On.Controller() + " repair shop", Run: h.repair,
	}
}

// repair changes no container. The damaged file is kept beside the new record.
func (h Host) repair(ctx context.Context, call *cli.Call) error {
	env, name := call.Env, call.Arg(0)
	lock, err := store.Lock(ctx, env, name)
	if err != nil {
		return err
	}
	defer lock.Release()
	if r, err := store.Read(env.Config, h.On, name); err == nil && r.Graph.Name != "" {
		return call.Printf("the record of %s needs no repair", name)
	}
	journal, err := history.ReadOn(env.Config, h.On, name)
	if err != nil {
		return err
	}
	path, current := h.On.RecordFile(env.Config, name), journal.Generation(journal.Current)
	if !files.Exists(path) && (current == nil || journal.Removed != nil) {
		return store.NotApplied(env.Config, h.On, name)
	}
	volumes, err := h.Volumes(ctx, env)
	if err != nil {
		return err
	}
	if err := os.Rename(path, path+".damaged"); err != nil && files.Exists(path) {
		return err
	}
	if current == nil {
		return call.Printf("%s has no generation to rebuild the record from, so it is not healed until you apply its file again, or update its module", name)
	}
	r, err := store.Read(env.Config, h.On, name)
	if err != nil {
		return err
	}
	rebuildRecord(r, journal.Module, current, volumes)
	if r.Module != "" {
		r.Stopped, _ = module.ReadStop(env.Config, r.Module) // a record that cannot be read still gives a stop
		r.Paused = r.Stopped != nil
	}
	if err := r.Save(); err != nil {
		return err
	}
	return call.Printf("rebuilt the record of %s from generation %d; a pause, or the stop of a topology without a module, has ended", name, current.Number)
}

// rebuildRecord counts every volume of the generation as one that has held data, so that none starts empty.
func rebuildRecord(r *store.Record, owner string, g *history.Generation, created map[string]time.Time) {
	r.Module, r.Graph, r.Proven = owner, g.Graph, true
	note := func(name string) { r.Volumes[name] = store.Volume{Created: created[name]} }
	for _, node := range g.Graph.Nodes {
		if node.Kind == topology.KindVolume {
			note(node.Name)
		}
	}
	for name, carried := range g.Carried {
		r.Containers[name] = store.Container{Carried: carried}
		for _, volume := range carried {
			note(volume)
		}
	}
}
