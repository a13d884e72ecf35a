package topology

import (
	"net/netip"
	"slices"
	"strings"

	"mothership/internal/engine"
)

// ContainerNetwork starts the network mode of a container that shares the network stack of another.
// A file has a node's id after it, and a compiled spec has that container's name.
const ContainerNetwork = "container:"

// NetworkOwner is the name of the container whose network stack this one shares, or "".
func (d Definition) NetworkOwner() string {
	if owner, shares := strings.CutPrefix(d.NetworkMode, ContainerNetwork); shares {
		return owner
	}
	return ""
}

func readNetworkMode(d *draft, s *Container, v value) {
	s.NetworkMode, d.networkModeAt = v.text(), v
	if s.NetworkOwner() == "" {
		v.oneOf("network mode", []string{HostNetwork, NoNetwork, ContainerNetwork + "NODE"})
	}
	switch {
	case len(s.Ports) > 0 || len(s.Aliases) > 0:
		v.errorf("a container with it is on no network of the topology, so it can have neither ports nor aliases")
	case len(d.addressesAt) > 0:
		v.errorf("a container with it is on no network of the topology, so it can have no address")
	case s.NetworkMode == NoNetwork && s.Health != nil && s.Health.Port != 0:
		v.errorf("a container without a network can be probed only by a command")
	case s.NetworkOwner() != "" && (len(s.DNS) > 0 || len(s.ExtraHosts) > 0):
		v.errorf("it gets dns and extraHosts from %q: put them there", s.NetworkOwner())
	}
}

// shareNetwork resolves `networkMode: container:NODE`. The container then needs that one, and waits for its health only if dependsOn says so.
func (l *linker) shareNetwork(d *draft) {
	container, at := d.spec.(*Container), d.networkModeAt
	if container.NetworkOwner() == "" {
		return
	}
	id := l.fullID(d, container.NetworkOwner())
	if t := l.templates[id]; t != nil && t.group != "" && t.group == d.template.group {
		id += "." + d.each
	}
	owner := l.byID[id]
	if owner == nil {
		at.errorf("no node %q%s", id, l.suggest(id, func() []string { return sortedKeys(l.byID) }))
		return
	}
	switch spec, isContainer := owner.spec.(*Container); {
	case owner.excluded:
		at.errorf("%q is left out by its condition, and this node is not", id)
	case !isContainer || spec.Job != nil:
		at.errorf("%q is not a container that keeps running, so it has no network stack to share", id)
	case spec.NetworkOwner() != "":
		at.errorf("%q shares the network stack of another container itself: name that one", id)
	default:
		container.NetworkMode = ContainerNetwork + owner.name
		if !slices.Contains(d.needs, owner) {
			d.need(owner)
			container.NoWait = append(container.NoWait, owner.name)
		}
	}
}

// assignAddresses gives each declared address to the network that it lies in.
func (l *linker) assignAddresses() {
	type place struct{ network, address string }
	holders := map[place]*draft{}
	for _, d := range l.containers() {
		container := d.spec.(*Container)
		for _, at := range d.addressesAt {
			address, err := netip.ParseAddr(at.address())
			if err != nil || container.NetworkMode != "" {
				continue // it is reported
			}
			key := place{l.networkOf(container, address, at), address.String()}
			if other := holders[key]; other != nil {
				at.errorf("node %q has the address %s too", other.id, address)
			}
			holders[key] = d
			if container.Addresses == nil {
				container.Addresses = map[string][]netip.Addr{}
			}
			container.Addresses[key.network] = append(container.Addresses[key.network], address)
		}
	}
}

// networkOf finds the network of a container whose subnet holds an address, or else its one external network that names no subnet.
func (l *linker) networkOf(container *Container, address netip.Addr, at value) string {
	var unknown []string
	for _, name := range container.Networks {
		network, declared := l.byName[engine.Key{Kind: KindNetwork, Name: strings.ToLower(name)}].spec.(*Network)
		if !declared {
			continue
		}
		if network.External && len(network.Subnets) == 0 {
			unknown = append(unknown, name)
		}
		for _, subnet := range network.Subnets {
			if address == subnet.Addr() || address == subnet.Addr().Next() {
				at.errorf("%s is taken by the network %q itself: the first free address is %s", address, name, subnet.Addr().Next().Next())
			}
			if subnet.Contains(address) {
				return name
			}
		}
	}
	if len(unknown) == 1 {
		return unknown[0]
	}
	at.errorf("%s is in no subnet of this container's networks: give a network a subnet that holds it, and name that network in dependsOn", address)
	return ""
}
