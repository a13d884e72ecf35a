package driver

import (
	"context"
	"maps"
	"net/netip"
	"slices"

	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/proxy"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// RecordGraph makes the driver's graph the recorded one, with its images pinned and its secrets as digests.
// proven says that the graph has been reached.
func (d *Driver) RecordGraph(proven bool) error {
	g, err := topology.WithContainers(d.graph, d.Specs)
	if err != nil {
		return err
	}
	declared := map[string]bool{}
	for _, node := range g.Nodes {
		declared[store.FaultKey(node.Kind, node.Name)] = true
	}
	r := d.Record
	r.Graph, r.Proven = g, proven
	maps.DeleteFunc(r.Faults, func(key string, _ *store.FaultState) bool { return !declared[key] })
	maps.DeleteFunc(r.Containers, func(name string, c store.Container) bool { return d.Specs[name] == nil && len(c.Carried) == 0 })
	maps.DeleteFunc(r.Addresses, func(name string, _ map[string]netip.Addr) bool { return d.Specs[name] == nil })
	d.recordJobs()
	d.recordExternalNetworks()
	return nil
}

// Commit makes the changes of the pass final. They are on record before the old containers go.
func (d *Driver) Commit(ctx context.Context) error {
	d.recordObjects()
	if !slices.ContainsFunc(slices.Collect(maps.Values(d.swaps)), func(s *swap) bool { return s.old != nil }) {
		return nil
	}
	if err := d.Record.Save(); err != nil {
		return err
	}
	if err := d.discardOld(ctx); err != nil {
		d.Env.Log.Warnf("a replaced container remains until the next pass: %s", err)
	}
	return nil
}

// recordObjects notes the containers and volumes that now stand for the graph.
func (d *Driver) recordObjects() {
	for name := range d.volumeSpecs {
		if volume := d.volumes[name]; volume != nil && d.ownsVolume(volume) {
			d.recordVolume(volume)
		}
	}
	for _, c := range d.containers {
		if known := d.Record.Containers[c.Name()]; known.ID == "" && d.Specs[c.Name()] != nil && label.ContainerOwner(d.Key, c) == d.Record.Name {
			d.Record.Containers[c.Name()] = store.Container{ID: c.ID, Carried: known.Carried}
		}
	}
	for name, s := range d.swaps {
		if !s.inPlace {
			continue
		}
		d.Record.Containers[name] = store.Container{ID: s.newID, Carried: s.carried}
		if volume, known := d.Record.Volumes[s.dataVolume]; known && s.major != 0 {
			volume.Postgres = s.major
			d.Record.Volumes[s.dataVolume] = volume
		}
	}
}

// Pin returns the graph with its images by id and its secrets as digests. Podman then has all that the graph needs,
// so another process can apply it without a pull, and whatever becomes of the secrets' files. It follows the plan's Check.
func (d *Driver) Pin(ctx context.Context) (engine.Graph, error) {
	for _, spec := range d.Specs {
		if err := d.ensureSecrets(ctx, spec); err != nil {
			return engine.Graph{}, err
		}
	}
	return topology.WithContainers(d.graph, d.Specs)
}

// Differs reports whether the graph has other objects than the recorded graph, or a container that would be replaced.
func (d *Driver) Differs() bool {
	keys := func(g engine.Graph) map[engine.Key]bool {
		set := map[engine.Key]bool{}
		for _, node := range g.Nodes {
			set[node.Key()] = true
		}
		return set
	}
	if !slices.EqualFunc(d.routesOf(d.graph), d.routesOf(d.Record.Graph), proxy.Route.Equal) {
		return true
	}
	return !maps.Equal(keys(d.graph), keys(d.Record.Graph)) || slices.ContainsFunc(slices.Collect(maps.Keys(d.Specs)), d.hasChanged)
}

// Graph is the graph of the pass.
func (d *Driver) Graph() engine.Graph { return d.graph }
