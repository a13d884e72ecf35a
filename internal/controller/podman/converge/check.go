package converge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"

	"mothership/internal/controller/podman/api"
	"mothership/internal/engine"
	"mothership/internal/topology"
)

// Check finds, before any container is stopped, what would keep a new one from starting: its image, its data and its ports.
func (d *driver) Check(ctx context.Context, w work) error {
	if w.Kind != topology.KindContainer || w.Action != engine.Create && w.Action != engine.Replace {
		return nil
	}
	spec := d.specs[w.Name]
	for _, port := range spec.Ports {
		if err := d.checkPort(ctx, port); err != nil {
			return engine.FinalFault("port-in-use", err)
		}
	}
	image, err := d.obtainImage(ctx, spec)
	if err == nil {
		d.locked(func() { err = d.checkData(w.Name, spec, image) })
	}
	return err
}

// publishes reports whether a container holds a port on the host.
func publishes(c api.Container, port topology.Port) bool {
	for _, mapping := range c.Ports {
		inRange := port.Host >= mapping.HostPort && port.Host-mapping.HostPort < max(mapping.Range, 1)
		if inRange && strings.Contains(mapping.Protocol, port.Protocol) && port.Clashes(topology.Port{Address: mapping.HostIP, Host: port.Host, Protocol: port.Protocol}) {
			return c.Running() || c.State == "paused"
		}
	}
	return false
}

func (d *driver) checkPort(ctx context.Context, port topology.Port) error {
	for _, w := range d.outgoing {
		if publishes(w.Live.State, port) {
			return nil // it makes way
		}
	}
	for _, c := range d.containers {
		if publishes(c, port) {
			return fmt.Errorf("host port %s is taken by container %s", port.HostSide(), c.Name())
		}
	}
	if !d.client.Local {
		return nil
	}
	var listener io.Closer
	var err error
	if address := net.JoinHostPort(port.Address, strconv.Itoa(int(port.Host))); port.Protocol == "udp" {
		listener, err = new(net.ListenConfig).ListenPacket(ctx, "udp", address)
	} else {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
	}
	switch {
	case err == nil:
		return listener.Close()
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("host port %s is taken by another program", port.HostSide())
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return fmt.Errorf("host port %s is on an address that this machine does not have", port.HostSide())
	}
	return nil // Podman may be allowed a port that this user is not
}
