package driver

import (
	"context"
	"net/netip"
	"slices"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

func (d *Driver) networkObjects(networks []api.Network) (objects []object) {
	usedByOthers := map[string]bool{}
	for _, c := range d.containers {
		for _, network := range c.Networks {
			usedByOthers[network] = usedByOthers[network] || label.ContainerOwner(d.Key, c) != d.Record.Name
		}
	}
	d.networks = map[string]api.Network{}
	for _, network := range networks {
		d.networks[network.Name] = network
		o := object{Key: engine.Key{Kind: topology.KindNetwork, Name: network.Name}, Owner: label.Owner(d.Key, network.Labels), Shared: true}
		o.Keep, o.Removal = usedByOthers[network.Name], engine.Undeclared(engine.Removes, o.Kind)
		isExternal := d.networkSpecs[network.Name].External || network.Labels[label.External] == d.Key.Digest("site")
		if isExternal || d.Record.AdoptedNetworks[network.Name] {
			o.Owner, o.Keep = d.Record.Name, true
		}
		objects = append(objects, o)
	}
	return objects
}

// diffNetwork asks of an external network only what the topology says about it.
func (d *Driver) diffNetwork(name string, live *object) engine.Diff {
	const unchangeable = "the existing network has %s: %v, which cannot be changed: declare the same value, or declare a network of another name"
	spec, network := d.networkSpecs[name], d.networks[name]
	subnets := api.SubnetsOf(network)
	switch {
	case live == nil:
		return engine.Missing(topology.KindNetwork)
	case network.Internal != spec.Internal && (spec.Internal || !spec.External):
		return engine.Alarm("network-changed", unchangeable, "internal", network.Internal)
	case slices.ContainsFunc(spec.Subnets, func(subnet netip.Prefix) bool { return !slices.Contains(subnets, subnet) }):
		return engine.Alarm("network-changed", unchangeable, "subnet", subnets)
	case d.changesIsolation(name):
		return engine.UpdateFor(engine.Set(engine.Interrupts, "isolated", !spec.Isolated, spec.Isolated))
	}
	return engine.Diff{}
}

func (d *Driver) doNetwork(ctx context.Context, w Work) error {
	if w.Adopt {
		d.locked(func() { d.Record.AdoptedNetworks[w.Name] = true })
		return nil
	}
	if w.Action == engine.Update {
		return d.remakeNetwork(ctx, w.Name)
	}
	spec, labels := d.networkSpecs[w.Name], label.Of(d.Key, d.Record.Name)
	if spec.External {
		labels = map[string]string{label.External: d.Key.Digest("site")}
	}
	return d.createNetwork(ctx, w.Name, spec, labels)
}

func (d *Driver) createNetwork(ctx context.Context, name string, spec topology.Network, labels map[string]string) error {
	made, err := d.Client.CreateNetwork(ctx, name, api.NetworkOptions{Internal: spec.Internal, Isolated: spec.Isolated, Subnets: spec.Subnets, Labels: labels})
	if err == nil {
		d.locked(func() { d.networks[name] = made })
	}
	return err
}

// recordExternalNetworks keeps a network that the topology has made, and now calls external, from ever being removed.
func (d *Driver) recordExternalNetworks() {
	for name, spec := range d.networkSpecs {
		if spec.External && label.Owner(d.Key, d.networks[name].Labels) == d.Record.Name {
			d.Record.AdoptedNetworks[name] = true
		}
	}
}
