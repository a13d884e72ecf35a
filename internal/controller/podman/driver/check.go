package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"mothership/internal/controller/podman/api"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/module/storeapp"
	"mothership/internal/workload/topology"
)

// Check finds, before any container is stopped, what would keep a new one from starting: its image, its data and its ports.
func (d *Driver) Check(ctx context.Context, w Work) error {
	if w.Kind != topology.KindContainer {
		return nil
	}
	spec := d.Specs[w.Name]
	if err := cmp.Or(d.checkFolders(spec), d.checkSoleServer(ctx, w.Name, spec)); err != nil || w.Action != engine.Create && w.Action != engine.Replace {
		return err
	}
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

// checkFolders makes none: on a disk that is not mounted, an empty folder would stand in for the data.
func (d *Driver) checkFolders(spec *topology.Container) error {
	for target, bind := range spec.Binds {
		if _, err := os.Stat(bind.Source); d.Client.Local && errors.Is(err, fs.ErrNotExist) {
			return engine.FinalFault("folder-missing", fmt.Errorf("%s, which it mounts at %s, is not on the host: mount its disk, or make it", bind.Source, target))
		}
	}
	return nil
}

// checkLinks comes just before a start, when the container's earlier self can change no folder any more.
func (d *Driver) checkLinks(spec *topology.Container) error {
	if d.Record.Module == "" || len(spec.Binds) == 0 || !d.Client.Local {
		return nil
	}
	m, err := module.Read(d.Env.Config, d.Record.Module)
	if err != nil {
		return nil //nolint:nilerr // a damaged config has its own fault, and must not keep a module from being healed
	}
	if err := storeapp.CheckLinks(m, spec); err != nil {
		return engine.FinalFault("folder-changed", err)
	}
	return nil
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

func (d *Driver) checkPort(ctx context.Context, port topology.Port) error {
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
	if !d.Client.Local {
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
