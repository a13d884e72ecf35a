package compose

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/files"
	"mothership/internal/workload/carry"
	"mothership/internal/workload/conversion"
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
			volumes.put(s.volumeTarget(mount), s.volume(at, mount))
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

// volumeTarget is the path of a volume in the container, with its options.
func (s *service) volumeTarget(mount types.ServiceVolumeConfig) string {
	options := s.marksOf(mount)
	if mount.ReadOnly {
		options = append(options, "ro")
	}
	return strings.TrimSuffix(mount.Target+":"+joinOptions(options), ":")
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// volume declares a volume under Compose's name for it, once, and returns that name.
func (s *service) volume(at string, mount types.ServiceVolumeConfig) string {
	volume, named := s.project.Volumes[mount.Source]
	if !named {
		volume.Name = s.project.Name + "_" + s.id + notInName.ReplaceAllString(path.Clean(mount.Target), "_")
		s.needs.Nameless = append(s.needs.Nameless, volume.Name)
		if s.Module == nil { // for a module, the takeover finds out
			s.check(at, "its volume had no name, and is now "+volume.Name+": copy into it what the old one holds")
		}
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
		s.needs.Volumes = append(s.needs.Volumes, name)
		if s.Module == nil {
			s.check("volumes."+mount.Source, "it is external: apply makes it, empty, if Podman lacks it")
		}
	}
	s.rest("volumes."+mount.Source, volume)
	s.nodes.put("volume/"+name, mapping{{"type", "container:volume"}, {"spec", spec}})
	return name
}

// bind keeps the whole path, so that the topology finds the data wherever it is moved.
func (s *service) bind(at string, mount types.ServiceVolumeConfig) string {
	mount.Source = s.onHost(mount.Source)
	inProject := mount.Source != s.onHost(s.project.WorkingDir) && topology.Within(mount.Source, s.onHost(s.project.WorkingDir))
	if path.Base(mount.Source) == "docker.sock" {
		mount.Source, inProject = s.socket(at, mount.Source), false
	} else {
		s.expect(at, mount, inProject)
	}
	options := s.marksOf(mount)
	switch {
	case mount.ReadOnly:
		options = append(options, "ro")
	case inProject && !slices.Contains(options, topology.OptionSnapshot) && !slices.Contains(options, topology.OptionNoSnapshot):
		options = append(options, topology.OptionSnapshot) // what lies inside the project is the app's alone
	}
	if bind := mount.Bind; bind != nil {
		options, bind.CreateHostPath = append(options, carry.Take(&bind.SELinux), carry.Take(&bind.Propagation)), false
		s.rest(at, bind)
	}
	return strings.TrimSuffix(mount.Source+":"+joinOptions(options), ":")
}

// socket returns what is mounted for Docker's socket. Podman's gives control of the host, also if it is read-only.
func (s *service) socket(at, source string) string {
	switch {
	case s.Module == nil:
		s.check(at, "it is Docker's socket, which gives control of the host; Podman's is at "+conversion.PodmanSocket)
		return source
	case !slices.Contains(s.Module.Allow, conversion.AllowSocket):
		s.refusals.Errorf(s.shownFile(), at, "it mounts Docker's socket. Podman's would give it control of this host and of all containers: "+
			"if you trust it with that, pass --allow %s to 'mothership add' or 'mothership set'", conversion.AllowSocket)
	}
	return conversion.PodmanSocket
}

// expect sees to a path of the host that may be missing. Compose would make a folder there, also for a file or on a disk that is not mounted.
func (s *service) expect(at string, mount types.ServiceVolumeConfig, inProject bool) {
	extension := path.Ext(strings.TrimPrefix(path.Base(mount.Source), "."))
	isFolder := (extension == "" || extension == ".d") && !strings.HasPrefix(mount.Source, "/etc/")
	switch {
	case s.Module != nil: // podman-controller names any other path that is missing
		if isFolder && inProject && (mount.Bind == nil || bool(mount.Bind.CreateHostPath)) {
			s.needs.Folders = append(s.needs.Folders, mount.Source)
		}
	case files.Exists(mount.Source):
	case isFolder:
		s.prepare("mkdir", "-p", mount.Source)
	default:
		s.check(at, mount.Source+" is missing, and apply needs it")
	}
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
