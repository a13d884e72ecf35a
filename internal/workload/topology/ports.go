package topology

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"mothership/internal/engine"
)

func readPorts(d *draft, s *Container, v value) {
	if v.is(yaml.SequenceNode) {
		v.errorf("must be a map from container port to host port, such as {80: 8080}")
	}
	for key, item := range v.entries() {
		hosts := []value{item}
		if item.is(yaml.SequenceNode) {
			hosts = item.list()
		}
		for _, host := range hosts {
			port, err := ParsePort(key.text(), host.text())
			if err != nil {
				host.errorf("%s", err)
				continue
			}
			s.Ports, d.portsAt[port] = append(s.Ports, port), host
		}
	}
	slices.SortFunc(s.Ports, func(a, b Port) int {
		return cmp.Or(cmp.Compare(a.Container, b.Container), cmp.Compare(a.HostSide(), b.HostSide()))
	})
}

// ParsePort reads one entry of ports: a container port such as 53/udp, and a host port with or without an address.
func ParsePort(container, host string) (port Port, err error) {
	number, protocol, _ := strings.Cut(strings.ToLower(strings.TrimSpace(container)), "/")
	if port.Protocol = cmp.Or(protocol, "tcp"); port.Protocol != "tcp" && port.Protocol != "udp" {
		return port, fmt.Errorf("%q is neither tcp nor udp", protocol)
	}
	if port.Container, err = parsePortNumber(number); err != nil {
		return port, err
	}
	if host = strings.TrimSpace(host); !strings.Contains(host, ":") {
		port.Host, err = parsePortNumber(host)
		return port, err
	}
	endpoint, err := netip.ParseAddrPort(host)
	if err != nil || endpoint.Port() == 0 || endpoint.Addr().Zone() != "" {
		return port, fmt.Errorf("%q is not an IP address and a port, such as \"127.0.0.1:8080\" or \"[::1]:8080\"", host)
	}
	port.Address, port.Host = endpoint.Addr().String(), endpoint.Port()
	return port, nil
}

func parsePortNumber(text string) (uint16, error) {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return uint16(n), nil
}

func (v value) port() uint16 { return uint16(v.number(1, 65535)) }

// Publishes reports whether a container of any of the graphs can be reached at a port of the host.
func Publishes(graphs ...engine.Graph) bool {
	for _, g := range graphs {
		specs, _ := SpecsOf[Container](g, KindContainer) // the graph has been applied
		for _, spec := range specs {
			if len(spec.Ports) > 0 || spec.NetworkMode == HostNetwork {
				return true
			}
		}
	}
	return false
}
