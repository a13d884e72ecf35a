package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"mothership/internal/engine/dag"
)

// A Plan is the steps that take what a driver observed to a graph. It is applied once.
type Plan[S any] struct {
	driver Driver[S]
	name   string
	// work has an entry for every node, with or without an action, and after those one for each deletion.
	work  []Work[S]
	needs [][]int
	nodes int

	warnings, deferred []string
}

// NewPlan observes and compares, for a caller that holds the driver's locks until it has applied the plan.
func NewPlan[S any](ctx context.Context, lock *Lock, driver Driver[S], request Request) (*Plan[S], error) {
	if err := lock.require(driver.Locks(request.Graph)); err != nil {
		return nil, err
	}
	return newPlan(ctx, driver, request)
}

func newPlan[S any](ctx context.Context, driver Driver[S], request Request) (*Plan[S], error) {
	g := request.Graph
	nodes, needs, err := g.Sorted()
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if !slices.Contains(driver.Kinds(), node.Kind) {
			return nil, fmt.Errorf("node %q is of kind %q, and this controller knows only %v", node.ID, node.Kind, driver.Kinds())
		}
	}
	objects, err := driver.Observe(ctx, g)
	if err != nil {
		return nil, err
	}
	unclaimed := make(map[Key]*Object[S], len(objects))
	for i := range objects {
		unclaimed[objects[i].Key] = &objects[i]
	}
	p := &Plan[S]{driver: driver, name: g.Name, needs: needs, nodes: len(nodes)}
	for _, node := range nodes {
		node.Owner = cmp.Or(node.Owner, g.Name)
		p.work = append(p.work, p.compare(node, unclaimed[node.Key()], request.Adopt))
		delete(unclaimed, node.Key())
	}
	rest := slices.SortedFunc(maps.Values(unclaimed), func(a, b *Object[S]) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	if !request.AddOnly {
		p.addDeletions(surplusOf(g, rest))
	}
	p.addUnwanted(rest)
	return p, nil
}

// surplusOf picks, from the objects that a graph does not name, those that it prunes.
func surplusOf[S any](g Graph, objects []*Object[S]) (surplus []*Object[S]) {
	ours := map[string]bool{}
	for _, owner := range append([]string{g.Name}, g.Owners...) {
		ours[owner] = owner != ""
	}
	for _, object := range objects {
		if ours[object.Owner] && !object.Keep && object.Unwanted == "" {
			surplus = append(surplus, object)
		}
	}
	return surplus
}

// addUnwanted adds a manual step for each object that asks for one. No other step waits for these.
func (p *Plan[S]) addUnwanted(objects []*Object[S]) {
	for _, object := range objects {
		if object.Unwanted != "" {
			p.work = append(p.work, Work[S]{Live: object, Step: NewStep(object.Key, Manual, Describe(Harmless, "%s", object.Unwanted))})
			p.needs = append(p.needs, nil)
		}
	}
}

func (p *Plan[S]) compare(node Node, live *Object[S], adopt bool) Work[S] {
	work := Work[S]{Step: Step{ID: node.ID, Kind: node.Kind, Name: node.Name}, Node: node, Live: live}
	var diff Diff
	switch {
	case live == nil || live.Owner == node.Owner:
		diff = p.driver.Diff(node, live)
	case live.Owner != "" && !live.Shared:
		diff = Alarm(FaultForeign, "this %s belongs to %q: choose another name, or remove it there", node.Kind, live.Owner)
	case !adopt && live.Owner != "":
		diff = Alarm(FaultForeign, "this %s belongs to %q: choose another name, or share it with --adopt", node.Kind, live.Owner)
	case !adopt:
		diff = Alarm(FaultForeign, "a %s of this name exists and is not ours: choose another name, or take it over with --adopt", node.Kind)
	default:
		diff = p.driver.Diff(node, live)
		work.Adopt = diff.Action != Manual
	}
	if work.Adopt {
		diff.Action = cmp.Or(diff.Action, Update)
		diff.Changes = append([]Change{Describe(Harmless, "adopted")}, diff.Changes...)
	}
	work.Action = diff.Action
	work.SetChanges(diff.Changes...)
	p.warnings = append(p.warnings, diff.Warnings...)
	p.deferred = append(p.deferred, diff.Deferred...)
	if diff.Fault != "" {
		work.Fault = &Fault{Class: Permanent, Reason: diff.Fault, Consent: diff.Consent}
	}
	return work
}

// addDeletions orders them in reverse: an object goes once all that needed it have gone.
func (p *Plan[S]) addDeletions(surplus []*Object[S]) {

	index := map[Key]int{}
	for i, object := range surplus {
		index[object.Key] = i
	}
	users := make([][]int, len(surplus))
	for i, object := range surplus {
		for _, key := range object.Needs {
			if need, ok := index[key]; ok {
				users[need] = append(users[need], i)
			}
		}
	}
	order, _ := dag.Order(users) // objects that need each other go in any order
	position := map[int]int{}
	for _, i := range order {
		var after []int
		for _, user := range users[i] {
			if at, ok := position[user]; ok {
				after = append(after, at)
			}
		}
		object := surplus[i]
		position[i], p.needs = len(p.work)-p.nodes, append(p.needs, after)
		removal := object.Removal
		if removal.Op == "" {
			removal = Undeclared("", object.Kind)
		}
		p.work = append(p.work, Work[S]{Live: object, Step: NewStep(object.Key, Delete, removal)})
	}
}

// Work lists the steps, with their nodes and objects.
func (p *Plan[S]) Work() []Work[S] {
	return slices.DeleteFunc(slices.Clone(p.work), func(w Work[S]) bool { return w.Action == "" })
}

// Block keeps the steps that why gives a reason for, and all that need them, from being applied.
func (p *Plan[S]) Block(why func(Work[S]) string) {
	for i := range p.work {
		work := &p.work[i]
		if work.Action == "" {
			continue
		}
		if reason := why(*work); reason != "" {
			work.block(reason)
		}
	}
}

// result is the plan as data.
func (p *Plan[S]) result() Result {
	result := Result{Version: Protocol, Graph: p.name, Steps: []Step{}, Warnings: p.warnings, Deferred: p.deferred}
	for _, work := range p.Work() {
		result.Steps = append(result.Steps, work.Step)
	}
	return result
}
