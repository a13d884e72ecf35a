package converge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// Options steer an apply.
type Options struct {
	topology.Options
	Adopt bool
	// Release marks a module's update. It takes moved tags where that is safe, and new containers must settle too.
	Release bool
}

// Apply reaches a graph, and records it for the watcher. If that fails, the previous containers are put back and the
// previous graph stands. Where there is nothing to go back to, what came up stays, and the watcher goes on from there.
func (t *Topology) Apply(ctx context.Context, g engine.Graph, options Options) (engine.Result, error) {
	d, err := t.prepare(ctx, g, true)
	if err != nil {
		return engine.Result{}, err
	}
	d.settle, d.settleNew = options.Settle, options.Release
	if err := d.takeMovedTags(ctx, options); err != nil {
		return engine.Result{}, err
	}
	p, err := d.plan(ctx, options.Adopt)
	if err != nil {
		return engine.Result{}, err
	}
	notes := d.notes()
	allOrNothing := slices.ContainsFunc(p.Work(), func(w work) bool {
		return w.Destroys() || w.Action == engine.Manual || w.Action == engine.Create && t.Record.Proven
	})
	result := p.Apply(ctx, engine.Options{Log: t.env.Log, StopEarly: allOrNothing, AwaitAll: true})
	result.Deferred = d.deferred
	result.Notes, ctx = notes, context.WithoutCancel(ctx)
	// A deletion that fails is no reason to undo the rest.
	reached := !slices.ContainsFunc(result.Steps, func(s engine.Step) bool { return s.Action != engine.Delete && s.Status != engine.Done })

	if !reached && allOrNothing {
		if err := d.undo(ctx); err != nil {
			result.Notes = append(result.Notes, "Putting the previous containers back failed: "+err.Error())
		} else {
			result.RolledBack = true
		}
	} else {
		if reached || !t.Record.Proven {
			err = d.recordGraph(reached)
		}
		err = errors.Join(err, d.keep(ctx))
	}
	if len(t.Record.Graph.Nodes) == 0 {
		return result, err // a first apply that was refused leaves nothing to remember
	}
	t.noteApply(result)
	if err = errors.Join(err, t.Record.Save()); err == nil && d.usesSecrets() {
		err = t.TidySecrets(ctx)
	}
	return result, err
}

func (d *driver) takeMovedTags(ctx context.Context, options Options) error {
	if options.Pull {
		return d.refreshImages(ctx, func(string) bool { return true }, 6, func(err error, _ []string) error { return err })
	}
	if !options.Release {
		return nil
	}
	for name, spec := range d.specs {
		if !d.follows(name) {
			spec.ImageID = d.unchangedPin(name)
		}
	}
	// A registry that is down costs tonight's newer image, and not the update. An image that is missing fails its own step.
	return d.refreshImages(ctx, d.follows, 2, func(err error, names []string) error {
		if d.unchangedPin(names[0]) != "" {
			d.locked(func() {
				d.deferred = append(d.deferred, fmt.Sprintf("%s: could not check for a newer image: %s", d.Record.Name, err))
			})
		}
		return nil
	})
}

// ImageDigests identifies the images that a module's update would use for a graph.
func (t *Topology) ImageDigests(ctx context.Context, g engine.Graph) (string, error) {
	d, err := t.newDriver(g)
	if err != nil {
		return "", err
	}
	err = d.refreshImages(ctx, d.follows, 1, func(err error, _ []string) error {
		if engine.FaultOf(err).Class == engine.Permanent {
			return nil // that it is missing is worth knowing too
		}
		return err
	})
	if err == nil {
		err = d.chooseImages(ctx)
	}
	var ids []string
	for _, name := range slices.Sorted(maps.Keys(d.specs)) {
		if d.follows(name) {
			ids = append(ids, fmt.Sprintf("%s=%.12s", name, d.specs[name].ImageID))
		}
	}
	return "images: " + strings.Join(ids, " "), err
}

// recordGraph makes the driver's graph the recorded one, with its images pinned and its secrets as digests.
func (d *driver) recordGraph(proven bool) (err error) {
	g := d.graph
	g.Nodes = slices.Clone(g.Nodes)
	declared := map[string]bool{}
	for i, node := range g.Nodes {
		if declared[store.TroubleKey(node.Kind, node.Name)] = true; node.Kind == topology.KindContainer {
			if g.Nodes[i].Spec, err = json.Marshal(d.specs[node.Name]); err != nil {
				return err
			}
		}
	}
	r := d.Record
	r.Graph, r.Proven = g, proven
	maps.DeleteFunc(r.Troubles, func(key string, _ *store.Trouble) bool { return !declared[key] })
	maps.DeleteFunc(r.Containers, func(name string, c store.Container) bool { return d.specs[name] == nil && len(c.Carried) == 0 })
	return nil
}

// keep makes the pass's changes final. They are on record before the old containers go.
func (d *driver) keep(ctx context.Context) error {
	d.recordObjects()
	if !slices.ContainsFunc(slices.Collect(maps.Values(d.swaps)), func(s *swap) bool { return s.old != nil }) {
		return nil
	}
	if err := d.Record.Save(); err != nil {
		return err
	}
	if err := d.discardOld(ctx); err != nil {
		d.env.Log.Warnf("a replaced container remains until the next pass: %s", err)
	}
	return nil
}

// undo goes back to the recorded graph, by the very containers that were there, and starts them in order.
func (d *driver) undo(ctx context.Context) error {
	err := engine.Retry(ctx, 6, nil, func() error { return d.putBack(ctx) })
	if len(d.swaps) == 0 && !d.disturbed {
		return err
	}
	back, problem := d.newDriver(engine.Graph{Name: d.Record.Name, Labels: d.Record.Graph.Labels, Nodes: d.Record.Graph.Nodes})
	if problem != nil {
		return errors.Join(err, problem)
	}
	p, problem := back.plan(ctx, false)
	if problem != nil {
		return errors.Join(err, problem)
	}
	if len(d.Record.Graph.Nodes) == 0 { // containers of an apply that was killed, and so not recorded, are left as found
		p.Block(func(w work) string { return map[bool]string{true: "left as found"}[w.Kind == topology.KindContainer] })
	}
	if problems := p.Apply(ctx, engine.Options{Log: d.env.Log}).Problems(); len(problems) > 0 {
		err = errors.Join(err, errors.New(strings.Join(problems, "; ")))
	}
	return errors.Join(err, back.keep(ctx))
}

// usesSecrets holds also for an apply without steps, which may follow one that was killed before it had tidied up.
func (d *driver) usesSecrets() bool {
	for _, specs := range []map[string]*topology.Container{d.specs, d.previous} {
		for _, spec := range specs {
			for range secretsOf(spec) {
				return true
			}
		}
	}
	return false
}

// noteApply records the faults of an operator's or an update's apply. Whoever ran it has been told, so no notice is due.
// An apply that succeeds gives what it mended a fresh start.
func (t *Topology) noteApply(result engine.Result) {
	now, stepped := time.Now(), map[string]bool{}
	for _, step := range result.Steps {
		if stepped[store.TroubleKey(step.Kind, step.Name)] = true; step.Fault == nil || step.Action == engine.Delete {
			if step.Status == engine.Done && !result.RolledBack {
				t.Record.Trouble(step.Kind, step.Name).Mend(now)
			}
			continue
		}
		if result.RolledBack && t.Record.Trouble(step.Kind, step.Name).Down {
			continue // what ails the container that is there matters more
		}
		trouble := t.Record.Fail(step.Kind, step.Name, step.Fault, step.Problem(), now)
		if trouble.Reported = trouble.Fault.Count; result.RolledBack && step.Fault.Reason != VolumeMissing {
			trouble.Mend(now) // the fault was the new spec's, and must not keep the old one from being healed
		} else {
			trouble.Observed = step.Action == engine.Manual
		}
	}
	for key, trouble := range t.Record.Troubles {
		if f := trouble.Fault; result.OK() && f != nil && (stepped[key] || trouble.Down || f.Class == engine.Permanent) {
			*trouble = store.Trouble{History: trouble.History, Mailed: trouble.Mailed}
		}
	}
}
