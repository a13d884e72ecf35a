package converge

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/containers/podman/v5/pkg/specgen"
	"github.com/opencontainers/runtime-spec/specs-go"
	networks "go.podman.io/common/libnetwork/types"
	"go.podman.io/image/v5/manifest"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/store"
	"mothership/internal/topology"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.]+`)

// generator is Podman's form of a container.
func (d *driver) generator(name string, spec *topology.Container, image *api.Image, mounts []topology.Mount) *specgen.SpecGenerator {
	s := specgen.NewSpecGenerator(image.ID, false)
	if slices.Contains(image.Names, spec.Image) { // so that `podman ps` shows the name
		s.Image = spec.Image
	}
	s.Name, s.RawImageName, s.Command, s.User = name, spec.Image, spec.Command, spec.User
	s.CapAdd, s.CapDrop, s.StopTimeout = spec.CapAdd, spec.CapDrop, new(uint(topology.DefaultStopTimeout))
	if spec.StopTimeout != nil {
		s.StopTimeout = spec.StopTimeout
	}
	// The watcher restarts it, in order. Podman would not wait for its database, and would hide why it died.
	s.RestartPolicy = "no"
	// The proxy of Podman's own environment is no part of the topology, and may hold a password.
	s.HTTPProxy = new(false)
	if spec.ReadOnly {
		s.ReadOnlyFilesystem, s.ReadWriteTmpfs = new(true), new(true)
	}

	hashes, _ := json.Marshal(fieldHashes(d.key, spec.Definition)) // a map of strings
	s.Labels = d.key.Labels(d.Record.Name)
	s.Labels[store.LabelName], s.Labels[store.LabelSpec] = name, string(hashes)
	maps.Copy(s.Labels, spec.Labels)

	s.Env, s.EnvSecrets = map[string]string{}, map[string]string{}
	for variable, value := range spec.Env {
		if value.Secret {
			s.EnvSecrets[variable] = secretName(value)
		} else {
			s.Env[variable] = value.Text
		}
	}
	for path, value := range spec.Files {
		s.Secrets = append(s.Secrets, specgen.Secret{Source: secretName(value), Target: path, Mode: 0o444})
	}
	for _, mount := range mounts {
		volume := &specgen.NamedVolume{Name: mount.Volume, Dest: mount.Path}
		if mount.ReadOnly {
			volume.Options = []string{"ro"}
		}
		s.Volumes = append(s.Volumes, volume)
	}

	s.NetNS, s.Networks = specgen.Namespace{NSMode: specgen.Bridge}, map[string]networks.PerNetworkOptions{}
	for _, network := range spec.Networks {
		s.Networks[network] = networks.PerNetworkOptions{}
	}
	for _, port := range spec.Ports {
		s.PortMappings = append(s.PortMappings, networks.PortMapping{HostIP: port.Address, HostPort: port.Host, ContainerPort: port.Container, Protocol: port.Protocol})
	}
	if spec.HealthCommand != nil { // with no interval, Podman sets no timer, and the controller runs it
		s.HealthConfig = &manifest.Schema2HealthConfig{Test: append([]string{"CMD"}, spec.HealthCommand...), Timeout: probeLimit, Retries: 1}
	}
	s.ResourceLimits = limits(spec)
	return s
}

func limits(spec *topology.Container) *specs.LinuxResources {
	const period = 100_000 // microseconds
	var resources specs.LinuxResources
	if spec.Memory > 0 {
		resources.Memory = &specs.LinuxMemory{Limit: &spec.Memory}
	}
	if spec.CPUs > 0 {
		resources.CPU = &specs.LinuxCPU{Period: new(uint64(period)), Quota: new(int64(spec.CPUs * period))}
	}
	if resources.Memory == nil && resources.CPU == nil {
		return nil
	}
	return &resources
}
