package driver

import (
	"context"
	"encoding/json"
	"maps"
	"net/netip"
	"slices"

	networks "go.podman.io/common/libnetwork/types"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine/dag"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// Podman gives a container a new address at each start, and a proxy that has resolved the old one then gets no answer.
// So each container is made with a fixed IPv4 address, which the record keeps for its successors. These are handed out
// from the top of the subnet, and Podman's own from the bottom. Only a declared address binds: any other gives way.

// ownSubnet returns the subnet in which this driver hands out addresses. A network with a pool of its own, or on a LAN, has none.
func ownSubnet(network api.Network) (subnet netip.Prefix, gateway netip.Addr, ok bool) {
	if network.Driver != networks.BridgeNetworkDriver || network.Options[networks.ModeOption] == "unmanaged" {
		return subnet, gateway, false
	}
	for _, candidate := range network.Subnets {
		subnet, _ = netip.ParsePrefix(candidate.Subnet.String())
		if subnet.Addr().Is4() && candidate.LeaseRange == nil {
			gateway, _ = netip.ParseAddr(candidate.Gateway.String())
			return subnet, gateway, true
		}
	}
	return subnet, gateway, false
}

// keepsAddressOn reports whether it is for this driver to choose a container's address on a network.
func (d *Driver) keepsAddressOn(spec *topology.Container, network string) bool {
	_, _, ok := ownSubnet(d.networks[network])
	return ok && !slices.ContainsFunc(spec.Addresses[network], netip.Addr.Is4)
}

// keptAddresses returns the recorded addresses of a container that are still of use. The caller holds the mutex.
func (d *Driver) keptAddresses(name string) map[string]netip.Addr {
	kept := map[string]netip.Addr{}
	for _, network := range d.Specs[name].Networks {
		subnet, _, _ := ownSubnet(d.networks[network])
		address := d.Record.Addresses[name][network]
		if d.keepsAddressOn(d.Specs[name], network) && subnet.Contains(address) && !d.declaredAddresses(network)[address] {
			kept[network] = address
		}
	}
	return kept
}

func (d *Driver) declaredAddresses(network string) map[netip.Addr]bool {
	declared := map[netip.Addr]bool{}
	for _, spec := range d.Specs {
		for _, address := range spec.Addresses[network] {
			declared[address] = true
		}
	}
	return declared
}

// reserveAddresses gives a container an address on each network on which it keeps none yet, and returns all that it keeps.
func (d *Driver) reserveAddresses(name string) (kept map[string]netip.Addr) {
	d.mu.Lock()
	defer d.mu.Unlock()
	kept = d.keptAddresses(name)
	for _, network := range d.Specs[name].Networks {
		if kept[network].IsValid() || !d.keepsAddressOn(d.Specs[name], network) {
			continue
		}
		if address, found := d.freeAddress(network); found {
			kept[network] = address
		}
	}
	if len(kept) > 0 {
		d.Record.Addresses[name] = maps.Clone(kept)
	}
	return kept
}

// freeAddress returns the highest address that no record has. The caller holds the mutex.
func (d *Driver) freeAddress(network string) (address netip.Addr, found bool) {
	subnet, gateway, _ := ownSubnet(d.networks[network])
	taken := d.declaredAddresses(network)
	taken[gateway] = true
	records := []*store.Record{d.Record}
	if label.Owner(d.Key, d.networks[network].Labels) != d.Record.Name {
		others, _ := store.All(d.Env.Config, topology.Podman) // the address of a record that cannot be read is found taken at the start
		records = append(records, others...)
	}
	for _, r := range records {
		for _, kept := range r.Addresses {
			taken[kept[network]] = true
		}
	}
	address = broadcastOf(subnet).Prev()
	for taken[address] && address.IsValid() {
		address = address.Prev()
	}
	return address, subnet.Contains(address) && address != subnet.Addr()
}

func broadcastOf(subnet netip.Prefix) netip.Addr {
	address := subnet.Addr().As4()
	for bit := subnet.Bits(); bit < 32; bit++ {
		address[bit/8] |= 0x80 >> (bit % 8)
	}
	return netip.AddrFrom4(address)
}

// connection is how a container joins a network. kept may be the zero address.
func connection(spec *topology.Container, network string, kept netip.Addr) networks.PerNetworkOptions {
	options := networks.PerNetworkOptions{Aliases: spec.Aliases}
	for _, address := range append(slices.Clone(spec.Addresses[network]), kept) {
		if address.IsValid() {
			options.StaticIPs = append(options.StaticIPs, address.AsSlice())
		}
		if address.Is4() { // with the same hardware address, its neighbours' ARP caches stay right
			options.StaticMAC = append(networks.HardwareAddr{0x02, 0x6d}, address.AsSlice()...)
		}
	}
	return options
}

func addressLabel(kept map[string]netip.Addr) string {
	text, _ := json.Marshal(kept) // it is plain data
	return string(text)
}

// learnAddresses records the addresses of running containers that keep none yet, such as those of an earlier release.
func (d *Driver) learnAddresses(ctx context.Context) {
	var unknown []api.Container
	for name, live := range d.live {
		spec := d.Specs[name]
		lacks := func(network string) bool {
			return d.keepsAddressOn(spec, network) && !d.Record.Addresses[name][network].IsValid() && slices.Contains(live.State.Networks, network)
		}
		if live.Owner == d.Record.Name && live.State.Running() && slices.ContainsFunc(spec.Networks, lacks) {
			unknown = append(unknown, live.State)
		}
	}
	dag.Each(len(unknown), 8, func(i int) { d.learnAddressesOf(ctx, unknown[i].Name(), unknown[i].ID) })
}

func (d *Driver) learnAddressesOf(ctx context.Context, name, id string) {
	data, err := d.Client.Inspect(ctx, id)
	if err != nil || data.NetworkSettings == nil {
		return // the next pass looks again
	}
	found := map[string]netip.Addr{}
	for network, settings := range data.NetworkSettings.Networks {
		if address, err := netip.ParseAddr(settings.IPAddress); err == nil {
			found[network] = address
		}
	}
	d.locked(func() { d.Record.Addresses[name] = found })
}

// pinAddresses gives a stopped container the addresses that it keeps, if it was made without them.
func (d *Driver) pinAddresses(ctx context.Context, name string, c api.Container) error {
	var kept map[string]netip.Addr
	d.locked(func() { kept = d.keptAddresses(name) })
	if c.Labels[label.Addresses] == addressLabel(kept) {
		return nil
	}
	for network, address := range kept {
		if err := d.Client.Reconnect(ctx, c.ID, network, connection(d.Specs[name], network, address)); err != nil {
			return err
		}
	}
	return nil
}

// startAtFreeAddress starts a container. Where another container has taken an address that it kept, Podman gives it a new one.
func (d *Driver) startAtFreeAddress(ctx context.Context, name, id string) error {
	err := d.Client.Start(ctx, id)
	if err == nil {
		return nil
	}
	var kept map[string]netip.Addr
	d.locked(func() { kept = maps.Clone(d.Record.Addresses[name]) })
	for network, address := range kept {
		if !api.IsTaken(err, address) || slices.Contains(d.Specs[name].Addresses[network], address) {
			continue
		}
		if err := d.Client.Reconnect(ctx, id, network, connection(d.Specs[name], network, netip.Addr{})); err != nil {
			return err
		}
		d.locked(func() { delete(d.Record.Addresses[name], network) })
		if err = d.startAtFreeAddress(ctx, name, id); err == nil {
			d.learnAddressesOf(ctx, name, id)
		}
		break
	}
	return err
}

// holdsAddressOf reports whether a container that is on its way out has an address that a spec declares.
func (d *Driver) holdsAddressOf(name string, spec *topology.Container) (holds bool) {
	for network, addresses := range spec.Addresses {
		var held []netip.Addr
		d.locked(func() { held = []netip.Addr{d.Record.Addresses[name][network]} })
		if was := d.previous[name]; was != nil {
			held = append(held, was.Addresses[network]...)
		}
		holds = holds || slices.ContainsFunc(addresses, func(address netip.Addr) bool { return slices.Contains(held, address) })
	}
	return holds
}
