package compose

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/workload/carry"
	"mothership/internal/workload/topology"
)

func (s *service) network(name string) {
	config := &s.config
	s.spec.set("hostname", carry.Take(&config.Hostname))
	s.spec.set("dns", []string(carry.Take(&config.DNS)))
	hosts := map[string]string{}
	for host, addresses := range carry.Take(&config.ExtraHosts) {
		if hosts[host] = addresses[0]; len(addresses) > 1 {
			s.drop(s.at+".extra_hosts."+host, "only its first address is kept")
		}
	}
	s.spec.set("extraHosts", mappingOf(hosts))
	config.Links = nil // they give an order, and names to other services

	if s.networkMode() {
		return
	}
	aliases, networks := append(s.linkedAs(), s.id), carry.Take(&config.Networks)
	var addresses []string
	for _, key := range slices.Sorted(maps.Keys(networks)) {
		s.dependsOn = append(s.dependsOn, s.networkNode(key))
		if joined := networks[key]; joined != nil {
			aliases = append(aliases, carry.Take(&joined.Aliases)...)
			addresses = append(addresses, carry.Take(&joined.Ipv4Address), carry.Take(&joined.Ipv6Address))
			s.rest(s.at+".networks."+key, joined)
		}
	}
	s.spec.set("address", slices.DeleteFunc(addresses, func(address string) bool { return address == "" }))
	slices.Sort(aliases)
	s.spec.set("aliases", slices.DeleteFunc(slices.Compact(aliases), func(alias string) bool { return alias == name }))
	s.ports()
}

// networkMode carries that key over, and reports whether the container joins no network of its own.
func (s *service) networkMode() bool {
	mode := carry.Take(&s.config.NetworkMode)
	switch owner := s.networkOwner(mode); {
	case mode == "" || mode == "bridge" || mode == "default":
		return false
	case mode == topology.HostNetwork || mode == topology.NoNetwork:
		s.spec.put("networkMode", mode)
		s.config.Ports = nil // Docker ignores them too
	case owner != "":
		s.spec.put("networkMode", topology.ContainerNetwork+owner)
	default:
		// Not even --drop lets it run in the open: the other container may be its VPN.
		s.refusals.Errorf(s.shownFile(), s.at+".network_mode", "%q is no service of this project: make it one, and write service:NAME", mode)
	}
	return true
}

// networkOwner is the service whose network stack a network mode names, or "".
func (s *service) networkOwner(mode string) string {
	for name, other := range s.project.Services {
		if mode == types.ServicePrefix+name || mode == types.ContainerPrefix+s.containerName(other) {
			return name
		}
	}
	return ""
}

// linkedAs lists the names that other services' links give this one.
func (s *service) linkedAs() (aliases []string) {
	for _, other := range s.project.Services {
		for _, link := range other.Links {
			if alias, ok := strings.CutPrefix(link, s.id+":"); ok {
				aliases = append(aliases, alias)
			}
		}
	}
	return aliases
}

// networkNode declares a network under Compose's name for it, once, and returns its id.
func (c *converter) networkNode(key string) string {
	network := c.project.Networks[key]
	id := "network/" + network.Name
	if c.nodes.has(id) {
		return id
	}
	spec := mapping{{"name", carry.Take(&network.Name)}}
	spec.set("internal", carry.Take(&network.Internal))
	spec.set("external", bool(carry.Take(&network.External)))
	spec.set("subnet", c.subnets("networks."+key+".ipam", carry.Take(&network.Ipam)))
	if network.Driver == "bridge" {
		network.Driver = ""
	}
	if network.EnableIPv4 != nil && *network.EnableIPv4 {
		network.EnableIPv4 = nil
	}
	hasIPv6 := slices.ContainsFunc(c.project.Networks[key].Ipam.Config, func(pool *types.IPAMPool) bool { return strings.Contains(pool.Subnet, ":") })
	if network.EnableIPv6 != nil && *network.EnableIPv6 == hasIPv6 {
		network.EnableIPv6 = nil
	}
	network.DriverOpts = maps.Clone(network.DriverOpts)
	if name := "com.docker.network.bridge.name"; network.DriverOpts[name] != "" {
		c.drop("networks."+key+".driver_opts", "Podman names the bridge, so firewall rules for the old name do not apply")
		delete(network.DriverOpts, name)
	}
	c.rest("networks."+key, network)
	c.nodes.put(id, mapping{{"type", "container:network"}, {"spec", spec}})
	return id
}

// subnets reads ipam. Podman takes the first address of a subnet for the gateway, as Docker does by default.
func (c *converter) subnets(at string, ipam types.IPAMConfig) (subnets []string) {
	for _, given := range carry.Take(&ipam.Config) {
		pool := *given
		if subnet, err := netip.ParsePrefix(pool.Subnet); err == nil { // validation names a mistake
			pool.Subnet = subnet.Masked().String()
			if pool.Gateway == subnet.Masked().Addr().Next().String() {
				pool.Gateway = ""
			}
		}
		if pool.Subnet != "" {
			subnets = append(subnets, carry.Take(&pool.Subnet))
		}
		c.rest(at+".config", pool)
	}
	if ipam.Driver == "default" {
		ipam.Driver = ""
	}
	c.rest(at, ipam)
	return subnets
}

func (s *service) ports() {
	var order []string
	hosts := map[string][]string{}
	for _, port := range carry.Take(&s.config.Ports) {
		inside := strings.TrimSuffix(fmt.Sprint(port.Target, "/", cmp.Or(port.Protocol, "tcp")), "/tcp")
		host, _, isRange := strings.Cut(port.Published, "-")
		switch key := s.at + ".ports." + inside; {
		case host == "" || host == "0":
			s.drop(key, "it is not published, since it has no fixed port on the host: give it one")
			continue
		case isRange:
			s.check(key, "it takes the first host port of "+port.Published)
		}
		if port.HostIP != "" {
			host = net.JoinHostPort(strings.Trim(port.HostIP, "[]"), host)
		}
		if hosts[inside] == nil {
			order = append(order, inside)
		}
		hosts[inside] = append(hosts[inside], host)
	}
	var ports mapping
	for _, inside := range order {
		if len(hosts[inside]) == 1 {
			ports.put(inside, hosts[inside][0])
		} else {
			ports.put(inside, hosts[inside])
		}
	}
	s.spec.set("ports", ports)
}
