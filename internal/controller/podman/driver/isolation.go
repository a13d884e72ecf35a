package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/workload/topology"
)

// changesIsolation reports whether a network that this topology has made must be isolated, or no longer be.
func (d *Driver) changesIsolation(name string) bool {
	network := d.networks[name]
	return label.Owner(d.Key, network.Labels) == d.Record.Name && api.IsIsolated(network) != d.networkSpecs[name].Isolated
}

// remakeNetwork makes a network anew, since Podman cannot change its options. Its containers run on, and keep their addresses.
// If this is cut short, the next pass finds them without their network, and replaces them.
func (d *Driver) remakeNetwork(ctx context.Context, name string) error {
	members, err := d.membersOf(ctx, name)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	var old api.Network
	d.locked(func() { old = d.networks[name] })
	for _, c := range members {
		err = errors.Join(err, d.Client.Disconnect(ctx, c.ID, name))
	}
	if err == nil {
		err = d.Client.RemoveNetwork(ctx, name)
	}
	if err == nil {
		spec := d.networkSpecs[name]
		spec.Subnets = api.SubnetsOf(old)
		err = d.createNetwork(ctx, name, spec, old.Labels)
	}
	for _, c := range members { // also after a failure, which may have left the old network
		err = errors.Join(err, d.rejoin(ctx, c, name))
	}
	return err
}

// membersOf lists the containers on a network, which must all be the topology's own.
func (d *Driver) membersOf(ctx context.Context, network string) (members []api.Container, err error) {
	all, err := d.Client.Containers(ctx)
	for _, c := range all {
		if !slices.Contains(c.Networks, network) {
			continue
		}
		if label.ContainerOwner(d.Key, c) != d.Record.Name {
			return nil, fmt.Errorf("the network must be made anew, but the container %s of someone else is on it. Take it off with: "+
				"podman network disconnect %s %[1]s", c.Name(), network)
		}
		members = append(members, c)
	}
	return members, err
}

// rejoin connects a container to a network as it was made.
func (d *Driver) rejoin(ctx context.Context, c api.Container, network string) error {
	name := c.Labels[label.Name]
	spec := cmp.Or(d.previous[name], d.Specs[name], &topology.Container{})
	d.mu.Lock()
	options := connection(spec, network, d.Record.Addresses[name][network])
	d.mu.Unlock()
	return d.Client.Reconnect(ctx, c.ID, network, options)
}
