package api

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/containers/podman/v5/libpod/define"
	"github.com/containers/podman/v5/pkg/bindings/containers"
	"github.com/containers/podman/v5/pkg/domain/entities/types"
	"github.com/containers/podman/v5/pkg/specgen"

	"mothership/internal/engine"
)

// Container is a row of Podman's list of containers.
type Container struct{ types.ListContainer }

// Name is the container's name.
func (c Container) Name() string {
	if len(c.Names) == 0 {
		return c.ID
	}
	return c.Names[0]
}

// Running reports whether it runs.
func (c Container) Running() bool { return c.State == "running" }

// Containers lists every container. The caller must not change the list.
func (c *Client) Containers(ctx context.Context) ([]Container, error) {
	return c.containers.Get(0, func() ([]Container, error) { return c.list(ctx, new(containers.ListOptions).WithAll(true)) })
}

// Labelled lists the containers that have a label. On a full host, Podman is much quicker with that than with all.
func (c *Client) Labelled(ctx context.Context, label, value string) ([]Container, error) {
	return c.list(ctx, new(containers.ListOptions).WithAll(true).WithFilters(map[string][]string{"label": {label + "=" + value}}))
}

// RunningOn lists the running containers that mount a volume.
func (c *Client) RunningOn(ctx context.Context, volume string) ([]Container, error) {
	return c.list(ctx, new(containers.ListOptions).WithFilters(map[string][]string{"volume": {volume}}))
}

func (c *Client) list(ctx context.Context, options *containers.ListOptions) ([]Container, error) {
	rows, err := ask(ctx, c, callLimit, func(ctx context.Context) ([]types.ListContainer, error) {
		return containers.List(ctx, options)
	})
	list := make([]Container, len(rows))
	for i, row := range rows {
		list[i] = Container{row}
	}
	return list, err
}

// Inspect returns all that Podman knows of a container.
func (c *Client) Inspect(ctx context.Context, id string) (*define.InspectContainerData, error) {
	data, err := ask(ctx, c, callLimit, func(ctx context.Context) (*define.InspectContainerData, error) {
		return containers.Inspect(ctx, id, nil)
	})
	if err == nil && (data.State == nil || data.Config == nil) {
		err = fmt.Errorf("podman's description of container %s is incomplete", id)
	}
	return data, err
}

// AddressOf returns a running container's IP address, or "".
func AddressOf(data *define.InspectContainerData) (address string) {
	if data.NetworkSettings != nil {
		for _, network := range data.NetworkSettings.Networks {
			address = max(address, network.IPAddress)
		}
	}
	return address
}

// WritesTo reports whether a container has mounted a volume for writing.
func WritesTo(data *define.InspectContainerData, volume string) bool {
	return slices.ContainsFunc(data.Mounts, func(m define.InspectMount) bool { return m.Name == volume && m.RW })
}

// Create makes a container, and returns its id.
func (c *Client) Create(ctx context.Context, spec *specgen.SpecGenerator) (id string, err error) {
	err = c.change(ctx, 10*time.Minute, func(ctx context.Context) error {
		reply, err := containers.CreateWithSpec(ctx, spec, nil)
		id = reply.ID
		return err
	})
	if err != nil && (status(err) == 0 || mentions(err, "already in use")) {
		// The request may have arrived, although its answer did not.
		if data, _ := c.Inspect(context.WithoutCancel(ctx), spec.Name); data != nil && data.Config != nil && hasLabels(data.Config.Labels, spec.Labels) {
			return data.ID, nil
		}
	}
	return id, rejected(err)
}

func hasLabels(have, want map[string]string) bool {
	for key, value := range want {
		if have[key] != value {
			return false
		}
	}
	return true
}

// Start starts a container, unless it runs.
func (c *Client) Start(ctx context.Context, id string) error {
	err := c.change(ctx, 10*time.Minute, func(ctx context.Context) error { return containers.Start(ctx, id, nil) })
	switch {
	case mentions(err, "address already in use"):
		return engine.FinalFault("port-in-use", err)
	case mentions(err, "is already allocated to container"):
		return engine.TransientFault(addressInUse, err)
	case mentions(err, "unresolvable cdi devices"):
		return engine.FinalFault("device-missing", err)
	case mentions(err, "executable file", "command that was not found", "unable to find user", "unable to find group", "exec format error"):
		return rejected(err)
	}
	return err
}

const addressInUse = "address-in-use"

// IsTaken reports whether Start has failed because another container has an address.
func IsTaken(err error, address netip.Addr) bool {
	return err != nil && engine.FaultOf(err).Reason == addressInUse && mentions(err, " "+address.String()+" ")
}

// Stop stops a container that may be gone, and gives it the time that it was created with.
func (c *Client) Stop(ctx context.Context, id string) error {
	return UnlessMissing(c.change(ctx, time.Hour, func(ctx context.Context) error { return containers.Stop(ctx, id, nil) }))
}

// Unpause lets a frozen container go on.
func (c *Client) Unpause(ctx context.Context, id string) error {
	return c.change(ctx, callLimit, func(ctx context.Context) error { return containers.Unpause(ctx, id, nil) })
}

// Rename gives a container another name. DNS follows only if it is stopped.
func (c *Client) Rename(ctx context.Context, id, name string) error {
	return c.change(ctx, callLimit, func(ctx context.Context) error {
		return containers.Rename(ctx, id, new(containers.RenameOptions).WithName(name))
	})
}

// Remove stops and removes a container that may be gone. Its volumes stay.
func (c *Client) Remove(ctx context.Context, id string) error {
	return UnlessMissing(c.change(ctx, time.Hour, func(ctx context.Context) error {
		_, err := containers.Remove(ctx, id, new(containers.RemoveOptions).WithForce(true))
		return err
	}))
}

// Healthy runs a container's health command once. Unlike an exec, that leaves no process behind.
func (c *Client) Healthy(ctx context.Context, id string) (bool, error) {
	result, err := ask(ctx, c, 30*time.Second, func(ctx context.Context) (*define.HealthCheckResults, error) {
		return containers.RunHealthCheck(ctx, id, nil)
	})
	return err == nil && result.Status == define.HealthCheckHealthy, err
}

// LacksHealthCheck reports whether Healthy has failed because the container has no command for that.
func LacksHealthCheck(err error) bool { return mentions(err, "has no defined healthcheck") }

// ReadFile returns a small file of a container, which need not run, or "" if there is none.
func (c *Client) ReadFile(ctx context.Context, id, path string) (string, error) {
	text, err := ask(ctx, c, callLimit, func(ctx context.Context) ([]byte, error) {
		var archive bytes.Buffer
		download, err := containers.CopyToArchive(ctx, id, path, &archive)
		if err == nil {
			err = download()
		}
		if err != nil {
			return nil, err
		}
		reader := tar.NewReader(&archive)
		if _, err := reader.Next(); err != nil {
			return nil, err
		}
		return io.ReadAll(reader)
	})
	return string(text), UnlessMissing(err)
}
