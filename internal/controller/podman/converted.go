package podman

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mothership/internal/controller/podman/adapter"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/engine"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/service"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// conversions is Podman's service.Conversions.
type conversions struct{}

// Adapt mounts the socket of the Podman that runs a converted topology, where its release asks for Docker's.
func (conversions) Adapt(c service.Call, opened *runner.Topology, g engine.Graph) (engine.Graph, error) {
	t := adapter.Unwrap(opened)
	if c.Asked.Files.Converted == "" || !t.Client.Local {
		return g, nil
	}
	return topology.EditContainers(g, func(_ string, spec *topology.Container) {
		for target, bind := range spec.Binds {
			if bind.Source == conversion.PodmanSocket {
				bind.Source = strings.TrimPrefix(t.Client.Runtime(), "unix://")
				spec.Binds[target] = bind
			}
		}
	})
}

// CheckNeeds asks nothing about the images and volumes that are in use.
func (conversions) CheckNeeds(ctx context.Context, c service.Call, opened *runner.Topology) error {
	t := adapter.Unwrap(opened)
	running, err := store.Specs(t.Record.Graph)
	if err != nil {
		return err
	}
	images := maps.Clone(c.Needs.Images)
	for _, spec := range running {
		delete(images, spec.Image)
	}
	for _, name := range slices.Sorted(maps.Keys(images)) {
		image, problem := t.Client.Image(ctx, name)
		if problem == nil && image == nil {
			problem = missingImage(t, name, images[name])
		}
		err = errors.Join(err, problem)
	}
	for _, name := range c.Needs.Volumes {
		if _, inUse := t.Record.Volumes[name]; inUse {
			continue
		}
		volumes, problem := t.Client.Volumes(ctx)
		if problem == nil && volumes[name] == nil {
			problem = fmt.Errorf("the external volume %s does not exist: copy it into Podman, or make it with: %s", name, podmanCommand(t, "volume", "create", name))
		}
		err = errors.Join(err, problem)
	}
	return err
}

func missingImage(t *driver.Topology, name string, arguments []string) error {
	if len(arguments) == 0 {
		return fmt.Errorf("its image %s is missing, and is never pulled: build it or load it", name)
	}
	return fmt.Errorf("its image %s is missing, and is never pulled. Make it with: %s", name, podmanCommand(t, arguments...))
}

// podmanCommand names the socket, since the owner's own podman may keep its images elsewhere.
func podmanCommand(t *driver.Topology, arguments ...string) string {
	return conversion.CommandLine(append([]string{"podman", "--url", t.Client.Runtime()}, arguments...)...)
}
