package api

import (
	"context"
	"net"
	"net/netip"
	"strings"

	"github.com/containers/podman/v5/pkg/bindings/network"
	"github.com/containers/podman/v5/pkg/bindings/secrets"
	"github.com/containers/podman/v5/pkg/bindings/volumes"
	"github.com/containers/podman/v5/pkg/domain/entities/types"
	networks "go.podman.io/common/libnetwork/types"
)

// Network is Podman's description of one.
type Network = networks.Network

// Volume is Podman's description of one.
type Volume = types.VolumeConfigResponse

// Networks lists every network. The caller must not change the list.
func (c *Client) Networks(ctx context.Context) ([]Network, error) {
	return c.networks.Get(0, func() ([]Network, error) {
		return ask(ctx, c, callLimit, func(ctx context.Context) ([]Network, error) { return network.List(ctx, nil) })
	})
}

// NetworkOptions say how a network is made.
type NetworkOptions struct {
	Internal, Isolated bool
	Subnets            []netip.Prefix
	Labels             map[string]string
}

// strictIsolation blocks the way to every other network. The value "true" would block only the way to other isolated ones.
const strictIsolation = "strict"

// IsIsolated reports whether a network leads to no other network of Podman's.
func IsIsolated(n Network) bool { return n.Options[networks.IsolateOption] == strictIsolation }

// CreateNetwork makes a network on which names resolve, unless it exists. Without subnets, Podman picks one.
func (c *Client) CreateNetwork(ctx context.Context, name string, options NetworkOptions) (Network, error) {
	wanted := Network{Name: name, Driver: "bridge", DNSEnabled: true, Internal: options.Internal, Labels: options.Labels}
	if options.Isolated {
		wanted.Options = map[string]string{networks.IsolateOption: strictIsolation}
	}
	for _, subnet := range options.Subnets {
		block := net.IPNet{IP: subnet.Addr().AsSlice(), Mask: net.CIDRMask(subnet.Bits(), subnet.Addr().BitLen())}
		wanted.Subnets = append(wanted.Subnets, networks.Subnet{Subnet: networks.IPNet{IPNet: block}})
	}
	var made Network
	err := c.change(ctx, callLimit, func(ctx context.Context) (err error) {
		made, err = network.CreateWithOptions(ctx, &wanted, new(network.ExtraCreateOptions).WithIgnoreIfExists(true))
		return err
	})
	return made, rejected(err)
}

// SubnetsOf lists the subnets of a network.
func SubnetsOf(n Network) (subnets []netip.Prefix) {
	for _, subnet := range n.Subnets {
		if prefix, err := netip.ParsePrefix(subnet.Subnet.String()); err == nil {
			subnets = append(subnets, prefix)
		}
	}
	return subnets
}

// Disconnect takes a container off a network, if it is on it.
func (c *Client) Disconnect(ctx context.Context, id, name string) error {
	err := c.change(ctx, callLimit, func(ctx context.Context) error { return network.Disconnect(ctx, name, id, nil) })
	if mentions(err, "is not connected") {
		return nil
	}
	return err
}

// Reconnect puts a container on a network with the given options, in place of those that it has there.
func (c *Client) Reconnect(ctx context.Context, id, name string, options networks.PerNetworkOptions) error {
	if err := c.Disconnect(ctx, id, name); err != nil {
		return err
	}
	return c.change(ctx, callLimit, func(ctx context.Context) error { return network.Connect(ctx, name, id, &options) })
}

// RemoveNetwork removes a network that may be gone. It fails if a container is on it.
func (c *Client) RemoveNetwork(ctx context.Context, name string) error {
	return UnlessMissing(c.change(ctx, callLimit, func(ctx context.Context) error {
		reports, err := network.Remove(ctx, name, nil)
		if err == nil && len(reports) > 0 {
			return reports[0].Err
		}
		return err
	}))
}

// Volumes lists every volume, by name. The caller must not change the map.
func (c *Client) Volumes(ctx context.Context) (map[string]*Volume, error) {
	return c.volumes.Get(0, func() (map[string]*Volume, error) {
		rows, err := ask(ctx, c, callLimit, func(ctx context.Context) ([]*types.VolumeListReport, error) { return volumes.List(ctx, nil) })
		byName := make(map[string]*Volume, len(rows))
		for _, row := range rows {
			byName[row.Name] = &row.VolumeConfigResponse
		}
		return byName, err
	})
}

// Volume describes one volume.
func (c *Client) Volume(ctx context.Context, name string) (*Volume, error) {
	return ask(ctx, c, callLimit, func(ctx context.Context) (*Volume, error) { return volumes.Inspect(ctx, name, nil) })
}

// CreateVolume makes a volume, unless it exists.
func (c *Client) CreateVolume(ctx context.Context, name, driver string, options, labels map[string]string) (volume *Volume, err error) {
	err = c.change(ctx, callLimit, func(ctx context.Context) (err error) {
		volume, err = volumes.Create(ctx, types.VolumeCreateOptions{Name: name, Driver: driver, Options: options, Labels: labels, IgnoreIfExists: true}, nil)
		return err
	})
	return volume, rejected(err)
}

// RemoveVolume deletes a volume that may be gone, with its data. It fails if a container uses it.
func (c *Client) RemoveVolume(ctx context.Context, name string) error {
	return UnlessMissing(c.change(ctx, callLimit, func(ctx context.Context) error { return volumes.Remove(ctx, name, nil) }))
}

// Secrets returns the labels of every secret, by its name.
func (c *Client) Secrets(ctx context.Context) (map[string]map[string]string, error) {
	rows, err := ask(ctx, c, callLimit, func(ctx context.Context) ([]*types.SecretInfoReport, error) { return secrets.List(ctx, nil) })
	labels := make(map[string]map[string]string, len(rows))
	for _, row := range rows {
		labels[row.Spec.Name] = row.Spec.Labels
	}
	return labels, err
}

// CreateSecret stores a secret.
func (c *Client) CreateSecret(ctx context.Context, name, content string, labels map[string]string) error {
	err := c.change(ctx, callLimit, func(ctx context.Context) error {
		_, err := secrets.Create(ctx, strings.NewReader(content), new(secrets.CreateOptions).WithName(name).WithLabels(labels))
		return err
	})
	if mentions(err, "name in use") { // the name stands for the content
		return nil
	}
	return rejected(err)
}

// RemoveSecret removes a secret that may be gone.
func (c *Client) RemoveSecret(ctx context.Context, name string) error {
	return UnlessMissing(c.change(ctx, callLimit, func(ctx context.Context) error { return secrets.Remove(ctx, name) }))
}

// SecretValue returns what a secret holds.
func (c *Client) SecretValue(ctx context.Context, name string) (string, error) {
	report, err := ask(ctx, c, callLimit, func(ctx context.Context) (*types.SecretInfoReport, error) {
		return secrets.Inspect(ctx, name, new(secrets.InspectOptions).WithShowSecret(true))
	})
	if err != nil {
		return "", err
	}
	return report.SecretData, nil
}
