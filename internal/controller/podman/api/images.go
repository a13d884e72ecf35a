package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containers/podman/v5/pkg/bindings/images"
	"github.com/containers/podman/v5/pkg/domain/entities/types"
	"go.podman.io/image/v5/manifest"

	"mothership/internal/engine"
	"mothership/internal/site/settings"
)

// An Image is what the controller needs to know of one.
type Image struct {
	ID      string
	Names   []string
	Volumes []string
	Env     map[string]string
	// Digests are its names in registries, which never move.
	Digests []string
	Bytes   int64
	// Health is its HEALTHCHECK, or nil.
	Health *manifest.Schema2HealthConfig
}

// Image looks an image up by name or id, and returns nil if Podman does not have it.
func (c *Client) Image(ctx context.Context, reference string) (*Image, error) {
	report, err := ask(ctx, c, callLimit, func(ctx context.Context) (*types.ImageInspectReport, error) {
		return images.GetImage(ctx, reference, nil)
	})
	if err != nil {
		return nil, UnlessMissing(err)
	}
	if report.ImageData == nil || report.ID == "" {
		return nil, fmt.Errorf("podman's description of image %s is incomplete", reference)
	}
	image := &Image{ID: report.ID, Names: report.RepoTags, Digests: report.RepoDigests, Bytes: report.Size, Env: map[string]string{}}
	image.Health = report.HealthCheck
	if config := report.Config; config != nil {
		for _, volume := range slices.Sorted(maps.Keys(config.Volumes)) {
			image.Volumes = append(image.Volumes, path.Clean(volume))
		}
		for _, pair := range config.Env {
			name, value, _ := strings.Cut(pair, "=")
			image.Env[name] = value
		}
	}
	return image, nil
}

// IsLocal reports whether an image exists on this machine alone, and is never pulled.
func IsLocal(reference string) bool { return strings.HasPrefix(reference, "localhost/") }

// ErrShortName means that Podman knows no registry for a name without one.
var ErrShortName = errors.New("write its registry in front, such as docker.io/library/")

// Pull fetches an image. A registry's refusal arrives as text in a successful reply, so that is what classifies it.
func (c *Client) Pull(ctx context.Context, reference string) error {
	if IsLocal(reference) {
		return engine.PermanentFault("image-missing", fmt.Errorf("image %s does not exist, and one under localhost/ is never pulled: build it", reference))
	}
	ids, err := ask(ctx, c, time.Hour, func(ctx context.Context) ([]string, error) {
		return images.Pull(ctx, reference, new(images.PullOptions).WithQuiet(true).WithRetry(0).WithAuthfile(AuthFile()))
	})
	if err == nil && len(ids) == 0 {
		err = errors.New("the pull was cut short")
	}
	switch {
	case err == nil || errors.As(err, new(*engine.Fault)):
		return err
	case mentions(err, "short-name"):
		return engine.PermanentFault("image-missing", fmt.Errorf("image %s names no registry: %w", reference, ErrShortName))
	case mentions(err, "manifest unknown", "name unknown", "statuscode: 404", "404 not found", "no image found in", "invalid reference"):
		return engine.PermanentFault("image-missing", fmt.Errorf("image %s does not exist: %w", reference, err))
	case mentions(err, "unauthorized", "authentication required", "access to the resource is denied", "invalid username/password", "403 forbidden", "denied: "):
		return engine.PermanentFault("login-refused", fmt.Errorf("the registry of %s refuses the login (%w): as this user, run 'podman login --authfile %s REGISTRY'",
			reference, err, AuthFile()))
	}
	return engine.TransientFault("registry", fmt.Errorf("pull %s: %w", reference, err))
}

// AuthFile is the file that holds the logins for registries. Podman's default is of no use in a unit:
// it lies in a runtime folder that only root can read, and a reboot empties that folder.
func AuthFile() string {
	return cmp.Or(os.Getenv("REGISTRY_AUTH_FILE"), filepath.Join(settings.Home(), ".config/containers/auth.json"))
}

// Import makes an image of a tar archive.
func (c *Client) Import(ctx context.Context, reference string, archive io.Reader) error {
	return c.change(ctx, 10*time.Minute, func(ctx context.Context) error {
		_, err := images.Import(ctx, archive, new(images.ImportOptions).WithReference(reference))
		return err
	})
}

// Tags lists the names of the images in a repository.
func (c *Client) Tags(ctx context.Context, repository string) (names []string, err error) {
	rows, err := ask(ctx, c, callLimit, func(ctx context.Context) ([]*types.ImageSummary, error) {
		return images.List(ctx, new(images.ListOptions).WithFilters(map[string][]string{"reference": {repository}}))
	})
	for _, row := range rows {
		names = append(names, row.RepoTags...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, repository+":") }), err
}

// Tag gives an image one more name.
func (c *Client) Tag(ctx context.Context, id, repository, tag string) error {
	return c.change(ctx, callLimit, func(ctx context.Context) error { return images.Tag(ctx, id, tag, repository, nil) })
}

// Untag takes a name off an image that may be gone. The image stays.
func (c *Client) Untag(ctx context.Context, id, repository, tag string) error {
	return UnlessMissing(c.change(ctx, callLimit, func(ctx context.Context) error { return images.Untag(ctx, id, tag, repository, nil) }))
}

// RemoveImage removes an image that may be gone. It fails if a container uses the image.
func (c *Client) RemoveImage(ctx context.Context, reference string) error {
	return c.change(ctx, callLimit, func(ctx context.Context) error {
		_, problems := images.Remove(ctx, []string{reference}, new(images.RemoveOptions).WithIgnore(true))
		return errors.Join(problems...)
	})
}
