package api

import (
	"context"
	"io"
	"time"

	"github.com/containers/podman/v5/pkg/bindings/containers"
	"github.com/containers/podman/v5/pkg/bindings/images"
	"github.com/containers/podman/v5/pkg/bindings/network"
	"github.com/containers/podman/v5/pkg/domain/entities/types"
	"go.podman.io/image/v5/manifest"
)

// Pause freezes a container.
func (c *Client) Pause(ctx context.Context, id string) error {
	return c.change(ctx, callLimit, func(ctx context.Context) error { return containers.Pause(ctx, id, nil) })
}

// Destroy removes a container that may be gone, and gives it no time to stop.
func (c *Client) Destroy(ctx context.Context, id string) error {
	return UnlessMissing(c.change(ctx, callLimit, func(ctx context.Context) error {
		_, err := containers.Remove(ctx, id, new(containers.RemoveOptions).WithForce(true).WithTimeout(0))
		return err
	}))
}

// Export writes an image as an archive, in the image's own format: another would give it another id.
func (c *Client) Export(ctx context.Context, id string, to io.Writer) error {
	_, err := ask(ctx, c, time.Hour, func(ctx context.Context) (*types.ImageInspectReport, error) {
		report, err := images.GetImage(ctx, id, nil)
		if err != nil {
			return nil, err
		}
		options := new(images.ExportOptions).WithFormat("oci-archive").WithOciAcceptUncompressedLayers(true)
		if report.ManifestType == manifest.DockerV2Schema2MediaType {
			options = new(images.ExportOptions).WithFormat("docker-archive")
		}
		return report, images.Export(ctx, []string{id}, to, options)
	})
	return err
}

// Load takes an archive of Export.
func (c *Client) Load(ctx context.Context, archive io.Reader) error {
	return c.change(ctx, time.Hour, func(ctx context.Context) error {
		_, err := images.Load(ctx, archive)
		return err
	})
}

// CreateClosedNetwork makes a network on which the host has no address. Podman gives it none where no names are to be resolved.
func (c *Client) CreateClosedNetwork(ctx context.Context, name string, labels map[string]string) (made Network, err error) {
	err = c.change(ctx, callLimit, func(ctx context.Context) (err error) {
		made, err = network.Create(ctx, &Network{Name: name, Driver: "bridge", Internal: true, Labels: labels})
		return err
	})
	return made, err
}
