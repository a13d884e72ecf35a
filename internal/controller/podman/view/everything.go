package view

import (
	"context"
	"fmt"
	"net"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/workload/topology"
)

// Addresses saves inspecting a container again until it is restarted.
type Addresses map[string]string

// Complete adds the foreign containers, and every container's address. It returns the addresses for the next call.
func (v *View) Complete(ctx context.Context, client *api.Client, known Addresses, exits *Exits) Addresses {
	v.addForeign(client, exits)
	current := Addresses{}
	for i, workload := range v.Workloads {
		if !client.Direct || workload.Kind != topology.KindContainer || !workload.Up() {
			continue
		}
		c := v.Containers[workload.Name]
		start := fmt.Sprint(c.ID, c.Pid, c.Networks)
		address, ok := known[start]
		if !ok {
			data, err := client.Inspect(ctx, c.ID)
			if err != nil {
				continue // it has just gone, which the next view shows
			}
			address = api.AddressOf(data)
		}
		v.Workloads[i].Address, current[start] = address, address
	}
	return current
}

// addForeign adds the containers that no topology declares.
func (v *View) addForeign(client *api.Client, exits *Exits) {
	declared := map[string]bool{}
	for _, w := range v.Workloads {
		declared[w.Name] = declared[w.Name] || w.Kind == topology.KindContainer
	}
	for name, c := range v.Containers {
		if declared[name] || declared[c.Labels[label.Name]] || c.IsInfra {
			continue
		}
		state := c.State
		if c.Running() && c.Status == observe.Unhealthy {
			state = observe.Unhealthy
		}
		v.Workloads = append(v.Workloads, observe.Workload{
			Name: name, Kind: topology.KindContainer, State: state, Image: c.Image, Labels: observe.PublicLabels(c.Labels),
			Published: foreignPorts(client, c), Fault: exits.faultOf(c),
		})
	}
	v.sort()
}

func foreignPorts(client *api.Client, c api.Container) map[uint16]string {
	endpoints := map[uint16]string{}
	for _, port := range c.Ports {
		host := port.HostIP
		if ip := net.ParseIP(host); ip == nil || ip.IsUnspecified() {
			host = client.Host
		} else if ip.IsLoopback() && !client.Local {
			continue
		}
		if port.Protocol == "tcp" {
			endpoints[port.ContainerPort] = net.JoinHostPort(host, fmt.Sprint(port.HostPort))
		}
	}
	return endpoints
}
