package driver

import (
	"context"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// Observe takes three lists and a look at each image, all at once, however many containers there are.
func (d *Driver) Observe(ctx context.Context, _ engine.Graph) (objects []object, err error) {
	var networks []api.Network
	var group errgroup.Group
	list := d.ownContainers
	if d.SharedList {
		list = d.Client.Containers
	}
	group.Go(func() (err error) { d.containers, err = list(ctx); return err })
	group.Go(func() (err error) { networks, err = d.Client.Networks(ctx); return err })
	group.Go(func() (err error) { d.volumes, err = d.Client.Volumes(ctx); return err })
	group.Go(func() error { return d.chooseImages(ctx) })
	d.hashes = make(map[string]map[string]string, len(d.Specs))
	for name, spec := range d.Specs { // while Podman works
		d.hashes[name] = fieldHashes(d.Key, spec)
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	d.listsAll = d.SharedList || d.othersMatter(networks)
	if d.listsAll && !d.SharedList {
		if d.containers, err = d.Client.Containers(ctx); err != nil {
			return nil, err
		}
	}
	d.forgetVanished()
	d.examineSuspects(ctx)
	objects = slices.Concat(d.containerObjects(), d.networkObjects(networks), d.volumeObjects())
	d.indexContainers(objects)
	d.findStaleFollowers(ctx)
	d.findDueJobs()
	if d.lock != nil {
		d.learnAddresses(ctx)
	}
	return objects, nil
}

func (d *Driver) indexContainers(objects []object) {
	d.live, d.starts = map[string]*object{}, map[string]bool{}
	for i, o := range objects {
		if o.Kind == topology.KindContainer && d.Specs[o.Name] != nil {
			d.live[o.Name] = &objects[i]
		}
		d.sharesStacks = d.sharesStacks || o.State.Labels[label.NetworkOf] != ""
	}
	for _, spec := range d.Specs {
		d.sharesStacks = d.sharesStacks || spec.NetworkOwner() != ""
	}
}

func (d *Driver) ownContainers(ctx context.Context) ([]api.Container, error) {
	return d.Client.Labelled(ctx, label.Topology, d.Record.Name)
}

// othersMatter reports whether a container outside the topology could have one of its names or ports,
// or be on a network that is to go.
func (d *Driver) othersMatter(networks []api.Network) bool {
	settled := 0
	for _, c := range d.containers {
		if spec := d.Specs[c.Name()]; spec != nil && !slices.ContainsFunc(spec.Ports, func(port topology.Port) bool { return !publishes(c, port) }) {
			settled++
		}
	}
	return settled < len(d.Specs) || slices.ContainsFunc(networks, func(network api.Network) bool {
		_, declared := d.networkSpecs[network.Name]
		return !declared && label.Owner(d.Key, network.Labels) == d.Record.Name
	})
}

func (d *Driver) containerObjects() (objects []object) {
	needs := d.recordedNeeds()
	for _, c := range d.containers {
		if d.Specs[c.Name()] == nil && c.Labels[label.Topology] != d.Record.Name {
			continue
		}
		o := object{Key: engine.Key{Kind: topology.KindContainer, Name: c.Name()}, Owner: label.ContainerOwner(d.Key, c), State: c}
		if serial, _ := strconv.Atoi(c.Labels[label.Serial]); o.Owner == d.Record.Name {
			d.NewestSerial = max(d.NewestSerial, serial)
		}
		o.Needs, o.Removal = needs[o.Key], engine.Undeclared(engine.Interrupts, o.Kind)
		for _, network := range c.Networks {
			o.Needs = append(o.Needs, engine.Key{Kind: topology.KindNetwork, Name: network})
		}
		objects = append(objects, o)
	}
	return objects
}

func (d *Driver) volumeObjects() (objects []object) {
	for name, volume := range d.volumes {
		o := object{Key: engine.Key{Kind: topology.KindVolume, Name: name}, Owner: label.Owner(d.Key, volume.Labels), Keep: true, Shared: true}
		if d.ownsVolume(volume) {
			o.Owner = d.Record.Name
		}
		objects = append(objects, o)
	}
	return objects
}

// recordedNeeds is the order in which the containers were started, which is what their removal reverses.
func (d *Driver) recordedNeeds() map[engine.Key][]engine.Key {
	keys, needs := map[string]engine.Key{}, map[engine.Key][]engine.Key{}
	for _, node := range d.Record.Graph.Nodes {
		keys[node.ID] = node.Key()
	}
	for _, node := range d.Record.Graph.Nodes {
		for _, id := range node.Needs {
			needs[node.Key()] = append(needs[node.Key()], keys[id])
		}
	}
	return needs
}
