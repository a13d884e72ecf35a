package podman

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/topology"
)

// withOwnSocket mounts the socket of the Podman that runs a converted topology, where its release asks for Docker's.
func (c moduleCall) withOwnSocket(t *driver.Topology, g engine.Graph) (engine.Graph, error) {
	if c.detail.Files.Converted == "" || !t.Client.Local {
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

// checkNeeds refuses a converted release whose local images or external volumes are missing. It asks nothing about those in use.
func (c moduleCall) checkNeeds(ctx context.Context, t *driver.Topology) error {
	running, err := store.Specs(t.Record.Graph)
	if err != nil {
		return err
	}
	images := maps.Clone(c.needs.Images)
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
	for _, name := range c.needs.Volumes {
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

// explainEnded adds the way out for a service that Compose would have let end.
func (c moduleCall) explainEnded(result engine.Result) engine.Result {
	for i, step := range result.Steps {
		if service := c.needs.MayEnd[step.Name]; service != "" && step.Fault != nil && step.Fault.Reason == "stopped" {
			result.Steps[i].Error += fmt.Sprintf(`. If the service %s is meant to end, give it restart: "no" and no ports or health check, `+
				"and let others wait for it with condition: service_completed_successfully", service)
		}
	}
	return result
}
