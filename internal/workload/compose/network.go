package compose

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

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

	switch config.NetworkMode {
	case topology.HostNetwork, topology.NoNetwork:
		s.spec.put("networkMode", carry.Take(&config.NetworkMode))
		return
	case "bridge", "default":
		s.check(s.at+".network_mode", "it gets a network of the topology's in place of Docker's "+carry.Take(&config.NetworkMode))
	}
	aliases, networks := append(s.linkedAs(), s.id), carry.Take(&config.Networks)
	for _, key := range slices.Sorted(maps.Keys(networks)) {
		s.dependsOn = append(s.dependsOn, s.networkNode(key))
		if joined := networks[key]; joined != nil {
			if len(joined.Aliases) > 0 && len(networks) > 1 {
				s.check(s.at+".networks."+key+".aliases", "they hold on all of the container's networks")
			}
			aliases = append(aliases, carry.Take(&joined.Aliases)...)
			s.rest(s.at+".networks."+key, joined)
		}
	}
	slices.Sort(aliases)
	s.spec.set("aliases", slices.DeleteFunc(slices.Compact(aliases), func(alias string) bool { return alias == name }))
	s.ports()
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
	if carry.Take(&network.External) {
		c.check("networks."+key, "it is external: apply makes it, as a plain network, if Podman lacks it")
	}
	if network.Attachable = false; network.Driver == "bridge" {
		network.Driver = ""
	}
	c.rest("networks."+key, network)
	c.nodes.put(id, mapping{{"type", "container:network"}, {"spec", spec}})
	return id
}

func (s *service) ports() {
	var order []string
	hosts := map[string][]string{}
	for _, port := range carry.Take(&s.config.Ports) {
		inside := strings.TrimSuffix(fmt.Sprint(port.Target, "/", cmp.Or(port.Protocol, "tcp")), "/tcp")
		host, _, isRange := strings.Cut(port.Published, "-")
		switch key := s.at + ".ports." + inside; {
		case host == "" || host == "0":
			s.drop(key, "it has no fixed port on the host: give it one")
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
