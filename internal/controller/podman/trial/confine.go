package trial

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/containers/podman/v5/pkg/specgen"
	"github.com/opencontainers/runtime-spec/specs-go"

	"mothership/internal/backup"
	"mothership/internal/files"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

const (
	trialInterface = "eth0"
	// trialLife ends the containers of a trial that was killed.
	trialLife = time.Hour
)

// harmless are the capabilities that a trial copy may add. They are among those that Podman gives every container.
var harmless = strings.Fields("CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT")

// confined is a container of the graph with all taken away that leads outside the trial. It notes that in the outcome.
func (t *trial) confined(ctx context.Context, name string, o *runner.Outcome) (*specgen.SpecGenerator, error) {
	image, err := t.driver.ImageOf(ctx, name)
	if err != nil {
		return nil, err
	}
	asked := t.driver.Specs[name]
	spec := &topology.Container{Image: asked.Image, Postgres: asked.Postgres, Health: asked.Health, Definition: allowed(asked.Definition)}
	if asked.Privileged || len(spec.CapAdd) < len(asked.CapAdd) || len(asked.Devices) > 0 {
		o.Withheld = append(o.Withheld, "its privileges and devices")
	}
	s := t.driver.Generator(spec, image, t.Carried[name], t.name)
	s.Name, s.Timeout, s.ImageVolumeMode = t.name(name), uint(trialLife.Seconds()), "ignore"
	s.NetNS, s.Networks, s.HostAdd = specgen.Namespace{NSMode: specgen.Bridge}, t.networkOf(name), t.hosts()
	if files.Exists("/proc/sys/net/ipv6") { // the host has a link-local address on every bridge
		s.Sysctl = map[string]string{"net.ipv6.conf." + trialInterface + ".disable_ipv6": "1"}
		for key, value := range asked.Sysctls {
			if !strings.Contains(key, "ipv6") {
				s.Sysctl[key] = value
			}
		}
	}
	if owner := asked.NetworkOwner(); owner != "" {
		s.NetNS, s.Networks, s.HostAdd, s.Sysctl = specgen.Namespace{NSMode: specgen.FromContainer, Value: t.ids[owner]}, nil, nil, nil
	}
	s.CapDrop = append(slices.Clone(s.CapDrop), "NET_RAW")
	for i, mount := range s.Mounts {
		if mount.Type == "bind" {
			s.Mounts[i] = t.standIn(mount, o)
		}
	}
	return s, t.replaceVolumes(ctx, s)
}

// allowed copies the fields that cannot lead outside, so a field that is added later is withheld until it is listed here.
func allowed(d topology.Definition) topology.Definition {
	return topology.Definition{
		Command: d.Command, Entrypoint: d.Entrypoint, User: d.User, GroupAdd: d.GroupAdd, WorkingDir: d.WorkingDir, Init: d.Init, Hostname: d.Hostname,
		Env: d.Env, Files: d.Files, Mounts: d.Mounts, DataVolume: d.DataVolume, Binds: d.Binds, Tmpfs: d.Tmpfs, HealthCommand: d.HealthCommand,
		Memory: d.Memory, CPUs: d.CPUs, ShmSize: d.ShmSize, PidsLimit: d.PidsLimit, Ulimits: d.Ulimits, ReadOnly: d.ReadOnly,
		NoNewPrivileges: d.NoNewPrivileges, ImageHealth: d.ImageHealth, LogSize: d.LogSize, CapDrop: d.CapDrop,
		CapAdd: slices.DeleteFunc(slices.Clone(d.CapAdd), func(name string) bool { return !slices.Contains(harmless, name) }),
	}
}

// hosts gives each container's names the address of its trial copy.
func (t *trial) hosts() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(t.driver.Specs)) {
		for _, alias := range append([]string{name}, t.driver.Specs[name].Aliases...) {
			entries = append(entries, alias+":"+t.addressOf(name))
		}
	}
	return entries
}

// copyOf is where the trial's copy has a source, or "". A volume without files is made anew, so that Podman gives it its owner.
func (t *trial) copyOf(source string) string {
	var found *backup.Place
	for i, place := range t.Places {
		if topology.Within(source, place.Source) && (place.Files > 0 || !place.IsVolume()) && (found == nil || len(place.Source) > len(found.Source)) {
			found = &t.Places[i]
		}
	}
	// The copy lacks a folder that is left out of a place, and a link on the way there could lead to the real one.
	if found == nil || slices.ContainsFunc(t.LeftOut, func(p history.Place) bool {
		return topology.Within(source, p.Source) && len(p.Source) > len(found.Source)
	}) {
		return ""
	}
	return path.Join(copier.PathIn(t.StoreFolder, history.TrialCopy, found.Place), strings.TrimPrefix(source, found.Source))
}

// standIn replaces a mount of the host. Only plain files and the files of a release are still read: any other folder may hold a socket.
func (t *trial) standIn(mount specs.Mount, o *runner.Outcome) specs.Mount {
	readOnly := slices.Contains(mount.Options, "ro")
	if copied := t.copyOf(mount.Source); copied != "" {
		return bound(copied, mount.Destination, readOnly)
	}
	info, err := os.Stat(mount.Source)
	isFile := err == nil && !info.IsDir()
	ofRelease := topology.Within(mount.Source, t.Env.Config.State("generations", "files")) || t.Releases != "" && topology.Within(mount.Source, t.Releases)
	if readOnly && (ofRelease || isFile && info.Mode().IsRegular() && !store.IsSystemPath(mount.Source)) {
		return specs.Mount{Type: "bind", Source: mount.Source, Destination: mount.Destination, Options: []string{"bind", "ro"}}
	}
	o.Withheld = append(o.Withheld, mount.Source)
	if isFile {
		return specs.Mount{Type: "bind", Source: os.DevNull, Destination: mount.Destination, Options: []string{"bind"}}
	}
	return specs.Mount{Type: "tmpfs", Source: "tmpfs", Destination: mount.Destination, Options: []string{"mode=1777"}}
}

func bound(copied, at string, readOnly bool) specs.Mount {
	mount := specs.Mount{Type: "bind", Source: copied, Destination: at, Options: []string{"bind", "z"}}
	if readOnly {
		mount.Options = append(mount.Options, "ro")
	}
	return mount
}

// replaceVolumes mounts the copy of each volume, or else an empty volume of the trial's own.
func (t *trial) replaceVolumes(ctx context.Context, s *specgen.SpecGenerator) error {
	volumes := s.Volumes
	s.Volumes = nil
	for _, volume := range volumes {
		if copied := t.copyOf(volume.Name); copied != "" {
			s.Mounts = append(s.Mounts, bound(copied, volume.Dest, slices.Contains(volume.Options, "ro")))
			continue
		}
		volume.Name = t.name(volume.Name)
		if _, err := t.Client.CreateVolume(ctx, volume.Name, "", nil, t.labels()); err != nil {
			return err
		}
		s.Volumes = append(s.Volumes, volume)
	}
	return nil
}
