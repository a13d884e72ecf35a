package driver

import (
	"context"
	"errors"
	"maps"
	"slices"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/engine/dag"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// Own lists the containers of the topology, with those that a killed apply has left.
func (t *Topology) Own(ctx context.Context) ([]api.Container, error) {
	labelled, err := t.Client.Labelled(ctx, label.Topology, t.Record.Name)
	return slices.DeleteFunc(labelled, func(c api.Container) bool { return label.ContainerOwner(t.Key, c) != t.Record.Name }), err
}

// Stop stops the chosen containers and all that depend on them, in the order of stopOrder.
// chosen gets a container with its name in the topology.
func (t *Topology) Stop(ctx context.Context, chosen func(name string, c api.Container) bool) error {
	own, err := t.Own(ctx)
	if err != nil {
		return err
	}
	nodes, needs, err := t.Record.Graph.Sorted()
	if err != nil {
		return err
	}
	position := map[string]int{}
	for i, node := range nodes {
		if node.Kind == topology.KindContainer {
			position[node.Name] = i
		}
	}
	// The last entry stands for the containers that the graph does not know. It needs all others, and so is stopped first.
	unknown := len(nodes)
	containers, stops := make([][]api.Container, unknown+1), make([]bool, unknown+1)
	for _, c := range own {
		name := c.Labels[label.Name]
		i, known := position[name]
		if !known {
			i = unknown
		}
		containers[i], stops[i] = append(containers[i], c), stops[i] || !known || chosen(name, c)
	}
	for i, list := range needs {
		stops[i] = stops[i] || slices.ContainsFunc(list, func(need int) bool { return stops[need] })
	}
	order, err := t.stopOrder(nodes, needs)
	if err != nil {
		return err
	}
	problems := make([]error, unknown+1)
	dag.Run(dag.Reverse(append(order, slices.Collect(maps.Values(position)))), 8, func(i int) {
		if stops[i] {
			problems[i] = t.stopAll(ctx, containers[i])
		}
	})
	return errors.Join(problems...)
}

// stopOrder keeps those needs of a sorted graph that must outlast their dependant. Where no data is at risk, containers stop side by side.
// Data is at risk if the need writes some, or leads to a container that does; and if the dependant does, or serves one that does.
func (t *Topology) stopOrder(nodes []engine.Node, needs [][]int) ([][]int, error) {
	specs, err := store.Specs(t.Record.Graph)
	if err != nil {
		return nil, err
	}
	leadsToWriter, servesWriter, owners := make([]bool, len(nodes)), make([]bool, len(nodes)), make([]string, len(nodes))
	for i, node := range nodes {
		if node.Kind == topology.KindContainer {
			servesWriter[i] = len(store.WrittenBy(specs[node.Name], t.Record.Containers[node.Name].Carried)) > 0
			owners[i] = specs[node.Name].NetworkOwner()
		}
		leadsToWriter[i] = servesWriter[i] || slices.ContainsFunc(needs[i], func(need int) bool { return leadsToWriter[need] })
	}
	order := make([][]int, len(nodes))
	for i, list := range slices.Backward(needs) {
		for _, need := range list {
			servesWriter[need] = servesWriter[need] || servesWriter[i]
			if servesWriter[i] || leadsToWriter[need] || nodes[need].Name == owners[i] {
				order[i] = append(order[i], need)
			}
		}
	}
	return order, nil
}

func (t *Topology) stopAll(ctx context.Context, containers []api.Container) (err error) {
	for _, c := range containers {
		if c.State == "paused" {
			_ = t.Client.Unpause(ctx, c.ID) // if that matters, Stop says so
		}
		t.holdFor(ctx, c)
		err = errors.Join(err, t.Client.Stop(ctx, c.ID))
	}
	return err
}
