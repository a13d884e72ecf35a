package driver

import (
	"cmp"
	"encoding/json"
	"maps"
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/containers/podman/v5/libpod/define"
	"github.com/containers/podman/v5/pkg/specgen"
	"github.com/opencontainers/runtime-spec/specs-go"
	networks "go.podman.io/common/libnetwork/types"
	"go.podman.io/image/v5/manifest"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/workload/topology"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.]+`)

// generator is Podman's form of a container.
func (d *Driver) generator(name string, spec *topology.Container, image *api.Image, mounts []topology.Mount) *specgen.SpecGenerator {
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

	hashes, _ := json.Marshal(d.hashes[name]) // a map of strings
	s.Labels = label.Of(d.Key, d.Record.Name)
	s.Labels[label.Name], s.Labels[label.Spec] = name, string(hashes)
	s.Labels[label.Serial] = strconv.Itoa(d.Journal.Serial)
	maps.Copy(s.Labels, spec.Labels)

	s.Env, s.EnvSecrets = map[string]string{}, map[string]string{}
	for variable, value := range spec.Env {
		if value.Secret {
			s.EnvSecrets[variable] = secretName(value)
		} else {
			s.Env[variable] = value.Text
		}
	}
	for target, value := range spec.Files {
		s.Secrets = append(s.Secrets, specgen.Secret{Source: secretName(value), Target: target, Mode: 0o444})
	}
	for _, mount := range mounts {
		volume := &specgen.NamedVolume{Name: mount.Volume, Dest: mount.Path}
		if mount.ReadOnly {
			volume.Options = []string{"ro"}
		}
		s.Volumes = append(s.Volumes, volume)
	}

	for target, bind := range spec.Binds {
		s.Mounts = append(s.Mounts, specs.Mount{Type: "bind", Source: bind.Source, Destination: target, Options: append([]string{"rbind"}, bind.Options...)})
	}
	for target, options := range spec.Tmpfs {
		s.Mounts = append(s.Mounts, specs.Mount{Type: "tmpfs", Source: "tmpfs", Destination: target, Options: options})
	}
	// Podman makes its own /run/secrets read-only with the rest, and runc can then put no file there.
	const secrets = "/run/secrets"
	if spec.ReadOnly && !spec.Covers(secrets) && slices.ContainsFunc(s.Secrets, func(f specgen.Secret) bool { return topology.Within(path.Dir(f.Target), secrets) }) {
		s.Mounts = append(s.Mounts, specs.Mount{Type: "tmpfs", Source: "tmpfs", Destination: secrets, Options: []string{"mode=755", "size=64k", "noexec"}})
	}
	setProcess(s, spec)
	setNetwork(s, spec)
	s.HealthConfig, s.LogConfiguration, s.ResourceLimits = healthCheck(spec, image), logConfig(spec), limits(spec)
	if spec.Job != nil { // Podman's monitor ends a job that nobody has stopped in time
		s.Timeout = uint((spec.Job.Timeout + time.Minute).Seconds()) + *s.StopTimeout
	}
	return s
}

// healthCheck has no interval, so Podman sets no timer, and the controller runs the command.
func healthCheck(spec *topology.Container, image *api.Image) *manifest.Schema2HealthConfig {
	const longest = 25 * time.Second // the controller waits 30 s for Podman's answer
	switch {
	case spec.HealthCommand != nil:
		return &manifest.Schema2HealthConfig{Test: append([]string{"CMD"}, spec.HealthCommand...), Timeout: topology.ProbeLimit, Retries: 1}
	case spec.ImageHealth && image.Health != nil:
		return &manifest.Schema2HealthConfig{Test: image.Health.Test, Timeout: min(cmp.Or(image.Health.Timeout, longest), longest), Retries: 1}
	}
	return nil
}

// logConfig leaves the kind of log to Podman's settings, unless a cap is declared: only a file can have one. The journal has its own.
func logConfig(spec *topology.Container) *specgen.LogConfig {
	if spec.LogSize == 0 {
		return &specgen.LogConfig{Size: topology.DefaultLogSize}
	}
	return &specgen.LogConfig{Driver: define.KubernetesLogging, Size: spec.LogSize}
}

// connect gives a container of the topology its addresses, or the network stack that it shares.
func (d *Driver) connect(s *specgen.SpecGenerator, name string) {
	spec := d.Specs[name]
	if owner := spec.NetworkOwner(); owner != "" {
		s.NetNS = specgen.Namespace{NSMode: specgen.FromContainer, Value: d.networkOwnerID(owner)}
		s.Labels[label.NetworkOf] = s.NetNS.Value
	}
	kept := d.reserveAddresses(name)
	s.Labels[label.Addresses] = addressLabel(kept)
	s.Networks = map[string]networks.PerNetworkOptions{}
	for _, network := range spec.Networks {
		s.Networks[network] = connection(spec, network, kept[network])
	}
}

func setProcess(s *specgen.SpecGenerator, spec *topology.Container) {
	s.Entrypoint, s.WorkDir, s.Groups, s.Sysctl = spec.Entrypoint, spec.WorkingDir, spec.GroupAdd, spec.Sysctls
	s.Init, s.StopSignal, s.ShmSize, s.CreateWorkingDir = ifSet(spec.Init), ifSet(spec.StopSignal), ifSet(spec.ShmSize), ifSet(spec.WorkingDir != "")
	s.Privileged, s.NoNewPrivileges = ifSet(spec.Privileged), ifSet(spec.NoNewPrivileges)
	s.SeccompProfilePath, s.ApparmorProfile, s.SelinuxOpts = spec.Seccomp, spec.AppArmor, spec.SELinux
	if spec.Unmasked {
		s.Unmask = []string{"ALL"}
	}
	for name, limit := range spec.Ulimits {
		s.Rlimits = append(s.Rlimits, specs.POSIXRlimit{Type: name, Soft: uint64(limit.Soft), Hard: uint64(limit.Hard)})
	}
	for _, device := range spec.Devices {
		s.Devices = append(s.Devices, specs.LinuxDevice{Path: device})
	}
}

// ifSet leaves a zero value to Podman's default.
func ifSet[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func setNetwork(s *specgen.SpecGenerator, spec *topology.Container) {
	s.NetNS, s.Hostname = specgen.Namespace{NSMode: cmp.Or(specgen.NamespaceMode(spec.NetworkMode), specgen.Bridge)}, spec.Hostname
	for _, port := range spec.Ports {
		s.PortMappings = append(s.PortMappings, networks.PortMapping{HostIP: port.Address, HostPort: port.Host, ContainerPort: port.Container, Protocol: port.Protocol})
	}
	for _, server := range spec.DNS {
		s.DNSServers = append(s.DNSServers, net.ParseIP(server))
	}
	for name, address := range spec.ExtraHosts {
		s.HostAdd = append(s.HostAdd, name+":"+address)
	}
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
	if spec.PidsLimit != 0 {
		resources.Pids = &specs.LinuxPids{Limit: spec.PidsLimit}
	}
	if resources.Memory == nil && resources.CPU == nil && resources.Pids == nil {
		return nil
	}
	return &resources
}
