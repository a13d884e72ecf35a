package compose

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/workload/carry"
	"mothership/internal/workload/topology"
)

func (s *service) storage() {
	var volumes, binds, tmpfs mapping
	for _, mount := range carry.Take(&s.config.Tmpfs) {
		target, options, _ := strings.Cut(mount, ":")
		tmpfs.put(target, options)
	}
	for _, mount := range carry.Take(&s.config.Volumes) {
		at := s.at + ".volumes." + mount.Target
		switch mount.Type {
		case types.VolumeTypeVolume:
			volumes.put(mount.Target+map[bool]string{true: ":ro"}[mount.ReadOnly], s.volume(at, mount))
			s.rest(at, mount.Volume)
		case types.VolumeTypeBind:
			binds.put(mount.Target, s.bind(at, mount))
		case types.VolumeTypeTmpfs:
			tmpfs.put(mount.Target, tmpfsOptions(mount))
		default:
			s.refuse(at, "a topology cannot mount a "+mount.Type)
		}
	}
	s.spec.set("volumeMounts", volumes)
	s.spec.set("bindMounts", binds)
	s.spec.set("tmpfs", tmpfs)
	s.files()
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// volume declares a volume under Compose's name for it, once, and returns that name.
func (s *service) volume(at string, mount types.ServiceVolumeConfig) string {
	volume, named := s.project.Volumes[mount.Source]
	if !named {
		volume.Name = s.project.Name + "_" + s.id + notInName.ReplaceAllString(path.Clean(mount.Target), "_")
		s.check(at, "its volume had no name, and is now "+volume.Name+": copy into it what the old one holds")
	}
	name := carry.Take(&volume.Name)
	if s.nodes.has("volume/" + name) {
		return name
	}
	if named && len(volume.DriverOpts) == 0 && cmp.Or(volume.Driver, "local") == "local" {
		s.Volumes = append(s.Volumes, name)
	}
	spec := mapping{{"name", name}}
	spec.set("driver", carry.Take(&volume.Driver))
	s.inTheOpen("volumes."+mount.Target, volume.DriverOpts["o"])
	spec.set("options", mappingOf(carry.Take(&volume.DriverOpts)))
	if carry.Take(&volume.External) {
		s.check("volumes."+mount.Source, "it is external: apply makes it, empty, if Podman lacks it")
	}
	s.rest("volumes."+mount.Source, volume)
	s.nodes.put("volume/"+name, mapping{{"type", "container:volume"}, {"spec", spec}})
	return name
}

// bind keeps the whole path, so that the topology finds the data wherever it is moved.
func (s *service) bind(at string, mount types.ServiceVolumeConfig) string {
	_, err := os.Stat(mount.Source)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case path.Base(mount.Source) == "docker.sock":
		s.check(at, "it is Docker's socket, which gives control of the host; Podman's is at /run/podman/podman.sock")
	case missing && path.Ext(strings.TrimPrefix(path.Base(mount.Source), ".")) != "" || missing && strings.HasPrefix(mount.Source, "/etc/"):
		s.check(at, mount.Source+" is missing, and apply needs it")
	case missing:
		s.prepare("mkdir", "-p", mount.Source)
	}
	var options []string
	switch {
	case mount.ReadOnly:
		options = []string{"ro"}
	case mount.Source != s.project.WorkingDir && topology.Within(mount.Source, s.project.WorkingDir):
		options = []string{topology.OptionSnapshot} // what lies inside the project is the app's alone
	}
	if bind := mount.Bind; bind != nil {
		options, bind.CreateHostPath = append(options, carry.Take(&bind.SELinux), carry.Take(&bind.Propagation)), false
		s.rest(at, bind)
	}
	return strings.TrimSuffix(mount.Source+":"+joinOptions(options), ":")
}

func joinOptions(options []string) string {
	return strings.Join(slices.DeleteFunc(options, func(option string) bool { return option == "" }), ",")
}

func tmpfsOptions(mount types.ServiceVolumeConfig) string {
	options, settings := []string{map[bool]string{true: "ro"}[mount.ReadOnly]}, cmp.Or(mount.Tmpfs, &types.ServiceVolumeTmpfs{})
	if settings.Size > 0 {
		options = append(options, "size="+size(settings.Size))
	}
	if settings.Mode != 0 {
		options = append(options, fmt.Sprintf("mode=%o", settings.Mode))
	}
	return joinOptions(options)
}
