package podmansim

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"

	"github.com/containers/podman/v5/pkg/domain/entities/types"
	networks "go.podman.io/common/libnetwork/types"
)

// A network that names no subnet gets one on loopback, where its containers really listen. A container in any other subnet
// is shown at a stand-in on loopback, so that nothing ever dials that subnet.

func (p *podman) networkRoutes() map[string]handler {
	return map[string]handler{
		"GET /networks/json":    func(*http.Request) (int, any) { return http.StatusOK, slices.Collect(maps.Values(p.networks)) },
		"POST /networks/create": p.createNetwork,
		"DELETE /networks/{name}": func(r *http.Request) (int, any) {
			name := r.PathValue("name")
			if _, exists := p.networks[name]; !exists {
				return missing("network", name)
			}
			if !p.release(r, func(c *container) bool { _, on := c.spec.Networks[name]; return on }) {
				return refuse("%q has associated containers with it", name)
			}
			delete(p.networks, name)
			p.emit("network", "remove", name, nil)
			return http.StatusOK, []types.NetworkRmReport{{Name: name}}
		},
		"POST /networks/{name}/connect": p.connecting("connect", func(c *container, name string, options networks.PerNetworkOptions) {
			c.spec.Networks[name] = options
		}),
		"POST /networks/{name}/disconnect": p.connecting("disconnect", func(c *container, name string, _ networks.PerNetworkOptions) {
			delete(c.spec.Networks, name)
		}),
	}
}

func (p *podman) connecting(action string, change func(c *container, name string, options networks.PerNetworkOptions)) handler {
	return func(r *http.Request) (int, any) {
		var body types.NetworkConnectOptions
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			return http.StatusBadRequest, err
		}
		c := p.container(body.Container)
		if c == nil {
			return missing("container", body.Container)
		}
		change(c, r.PathValue("name"), body.PerNetworkOptions)
		p.emit("network", action, r.PathValue("name"), nil)
		return http.StatusOK, nil
	}
}

func (p *podman) createNetwork(r *http.Request) (int, any) {
	var network networks.Network
	if err := json.NewDecoder(r.Body).Decode(&network); err != nil {
		return http.StatusBadRequest, err
	}
	if existing, exists := p.networks[network.Name]; exists && r.URL.Query().Get("ignoreifexists") == "true" {
		return http.StatusOK, existing
	} else if exists {
		return http.StatusConflict, fmt.Errorf("network name %s already used", network.Name)
	}
	if len(network.Subnets) == 0 {
		subnet, _ := networks.ParseCIDR(p.reserveSubnet().String())
		network.Subnets = []networks.Subnet{{Subnet: subnet}}
	}
	for _, other := range p.networks {
		if subnetOf(other).Overlaps(subnetOf(network)) {
			return refuse("subnet %s is already used on the host or by another config", subnetOf(network))
		}
	}
	network.ID, network.Subnets[0].Gateway = newID(), subnetOf(network).Addr().Next().AsSlice()
	p.networks[network.Name] = network
	return http.StatusOK, network
}

// subnetOf is a network's first subnet, which is the only one that is simulated.
func subnetOf(network networks.Network) netip.Prefix {
	return netip.MustParsePrefix(network.Subnets[0].Subnet.String())
}

// reserveSubnet picks a subnet on loopback. A port on its gateway keeps the tests that run beside this one out of it.
func (p *podman) reserveSubnet() netip.Prefix {
	for {
		subnet := netip.PrefixFrom(netip.AddrFrom4([4]byte{127, byte(1 + rand.N(125)), byte(rand.N(256)), 0}), 24)
		if listener, err := net.Listen("tcp", subnet.Addr().Next().String()+":8079"); err == nil {
			p.reserved = append(p.reserved, listener)
			return subnet
		}
	}
}

// FreeSubnet returns a subnet on loopback that a topology may declare.
func (s Sim) FreeSubnet() netip.Prefix {
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	return s.p.reserveSubnet()
}

// allocate gives a container that starts an address on each network: the one that it asks for, or else, as Podman does, a new one.
func (p *podman) allocate(c *container) (map[string]netip.Addr, error) {
	addresses := map[string]netip.Addr{}
	for name, options := range c.spec.Networks {
		address := p.nextAddress(name)
		if len(options.StaticIPs) > 0 {
			address = netip.MustParseAddr(options.StaticIPs[0].String())
		}
		if holder := p.holderOf(address); holder != nil {
			return nil, fmt.Errorf("IPAM error: requested ip address %s is already allocated to container ID %s", address, holder.id)
		}
		addresses[name] = address
	}
	return addresses, nil
}

func (p *podman) nextAddress(network string) netip.Addr {
	subnet := subnetOf(p.networks[network])
	address := p.lastAddress[subnet]
	for range 256 {
		if address = address.Next(); !subnet.Contains(address.Next()) {
			address = subnet.Addr().Next().Next()
		}
		if p.holderOf(address) == nil {
			break
		}
	}
	p.lastAddress[subnet] = address
	return address
}

func (p *podman) holderOf(address netip.Addr) *container {
	for _, c := range p.containers {
		if c.process != nil && slices.Contains(slices.Collect(maps.Values(c.process.addresses)), address) {
			return c
		}
	}
	return nil
}

// shownAt is where a run is reached on a network.
func (r *process) shownAt(network string) string {
	if address := r.addresses[network]; address.IsLoopback() {
		return address.String()
	}
	return r.standIn
}

// networkOwner is the container whose network stack a container shares, or nil.
func (p *podman) networkOwner(c *container) *container {
	if !c.spec.NetNS.IsContainer() {
		return nil
	}
	return p.container(c.spec.NetNS.Value)
}
