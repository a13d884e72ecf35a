// Package probe asks a running container whether it works.
package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"mothership/internal/controller/podman/api"
	"mothership/internal/workload/topology"
)

// A Probe asks one running container whether it works.
type Probe struct {
	client *api.Client
	id     string
	spec   *topology.Container
	// endpoint is found at the first run.
	endpoint string
}

// Published returns where this machine reaches a container's TCP port through the host, or "".
func Published(client *api.Client, spec *topology.Container, port uint16) string {
	if spec.NetworkMode == topology.HostNetwork {
		return net.JoinHostPort(client.Host, strconv.Itoa(int(port)))
	}
	for _, p := range spec.Ports {
		everywhere := p.Address == "" || net.ParseIP(p.Address).IsUnspecified()
		switch {
		case p.Container != port || p.Protocol != "tcp":
		case everywhere:
			return net.JoinHostPort(client.Host, strconv.Itoa(int(p.Host)))
		case client.Local || !net.ParseIP(p.Address).IsLoopback():
			return net.JoinHostPort(p.Address, strconv.Itoa(int(p.Host)))
		}
	}
	return ""
}

// Unreachable reports whether a container has a probe that cannot be made from here.
func Unreachable(client *api.Client, spec *topology.Container) bool {
	return spec.Health != nil && !spec.HasHealthCommand() && !client.Direct && Published(client, spec, spec.Health.Port) == ""
}

// New returns nil for a container that has none that can be made.
func New(client *api.Client, id string, spec *topology.Container) *Probe {
	if spec.Health == nil || Unreachable(client, spec) {
		return nil
	}
	return &Probe{client: client, id: id, spec: spec}
}

// Run returns why the container is not healthy, or nil.
func (p *Probe) Run(ctx context.Context) error {
	if p.spec.HasHealthCommand() {
		healthy, err := p.client.Healthy(ctx, p.id)
		if p.spec.ImageHealth && api.LacksHealthCheck(err) {
			return nil // an image without a check is ready once it runs
		}
		if err == nil && !healthy {
			err = errors.New("its health command fails")
		}
		return err
	}
	if err := p.locate(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, topology.ProbeLimit)
	defer cancel()
	if p.spec.Health.Path != "" {
		return p.get(ctx)
	}
	return p.connect(ctx)
}

func (p *Probe) locate(ctx context.Context) error {
	switch {
	case p.endpoint != "":
		return nil
	case !p.client.Direct || p.spec.NetworkMode == topology.HostNetwork:
		p.endpoint = Published(p.client, p.spec, p.spec.Health.Port)
		return nil
	}
	data, err := p.client.Inspect(ctx, p.id)
	if err != nil {
		return err
	}
	if api.AddressOf(data) == "" {
		return errors.New("it has no address")
	}
	p.endpoint = net.JoinHostPort(api.AddressOf(data), strconv.Itoa(int(p.spec.Health.Port)))
	return nil
}

func (p *Probe) connect(ctx context.Context) error {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", p.endpoint)
	if err != nil {
		return err
	}
	defer connection.Close()
	if p.client.Direct {
		return nil
	}
	// A rootless port forwarder takes every connection, and hangs up if nothing listens behind it.
	_ = connection.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if _, err := connection.Read(make([]byte, 1)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("nothing listens behind %s", p.endpoint)
	}
	return nil
}

// prober uses no proxy, and follows no redirect to wherever a container points.
var prober = http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (p *Probe) get(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.endpoint+p.spec.Health.Path, nil)
	if err != nil {
		return err
	}
	reply, err := prober.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, 4096)
	if reply.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("it answers its probe with status %d", reply.StatusCode)
	}
	return nil
}
