package model

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/distribution/reference"

	"mothership/internal/appstore"
	"mothership/internal/workload/topology"
)

// Rewrite gives a project that was loaded from Confine's file its own names and data, and returns its route, or nil.
func (a *App) Rewrite(project *types.Project) (*Route, error) {
	route := a.takeRoute(project)
	folders := a.dataPaths(project)
	for _, name := range slices.Sorted(maps.Keys(project.Services)) {
		service := project.Services[name]
		at := "services." + name
		a.checkImage(at+".image", service.Image)
		a.checkConfinement(at, service)
		ownNames(&service)
		service.DNS = slices.DeleteFunc(service.DNS, func(server string) bool { return server == "" })
		a.takeTimeZone(&service)
		service.Volumes = a.mounts(at+".volumes", service.Volumes, folders)
		if service.Restart == "" || route != nil && route.Service == name {
			service.Restart = types.RestartPolicyUnlessStopped
		}
		project.Services[name] = service
	}
	project.WorkingDir = a.Values[appstore.DataVariable] // what lies in there is the app's alone, and gets snapshots
	slices.Sort(a.Notes)
	a.Notes = slices.Compact(a.Notes)
	return route, a.found.Err()
}

// ownImages starts the names of the images that Mothership builds or keeps for other modules.
const ownImages = "localhost/mothership"

func (a *App) checkImage(at, image string) {
	named, err := reference.ParseNormalizedNamed(image)
	switch {
	case err != nil:
		a.errorf(at, "%q is not the name of an image: %s", image, err)
	case strings.HasPrefix(named.Name(), ownImages):
		a.errorf(at, "an app from a store may not use %s, which is another module's", image)
	}
}

func (a *App) checkConfinement(at string, service types.ServiceConfig) {
	mode := service.NetworkMode
	if !slices.Contains([]string{"", "bridge", topology.HostNetwork, topology.NoNetwork}, mode) && !strings.HasPrefix(mode, types.ServicePrefix) {
		a.errorf(at+".network_mode", "an app from a store may not join %q, which could be another module's", mode)
	}
	for _, option := range service.SecurityOpt {
		if name, profile, _ := topology.SplitSecurityOption(option); name == "seccomp" && profile != "unconfined" {
			a.errorf(at+".security_opt", "%s", whyRefused["file"])
		}
	}
}

// ownNames leaves the container's name to us. Its neighbours still find it under the name that the store gave it.
// Labels go, since they speak to programs on the host.
func ownNames(service *types.ServiceConfig) {
	if name := service.ContainerName; name != "" && name != service.Name {
		for key, joined := range service.Networks {
			if joined == nil {
				joined = new(types.ServiceNetworkConfig)
			}
			joined.Aliases = append(joined.Aliases, name)
			service.Networks[key] = joined
		}
	}
	service.ContainerName, service.Labels, service.Annotations = "", nil, nil
}

// takeTimeZone gives the site's time zone by TZ, in place of files that a host need not have.
func (a *App) takeTimeZone(service *types.ServiceConfig) {
	count := len(service.Volumes)
	service.Volumes = slices.DeleteFunc(service.Volumes, func(mount types.ServiceVolumeConfig) bool {
		return mount.Source == "/etc/localtime" || mount.Source == "/etc/timezone"
	})
	if len(service.Volumes) < count && service.Environment[appstore.ZoneVariable] == nil {
		zone := types.MappingWithEquals{appstore.ZoneVariable: new(a.Values[appstore.ZoneVariable])}
		service.Environment = zone.OverrideBy(service.Environment)
	}
}

// within returns the path from the folder that a variable names to a mount's source.
func (a *App) within(variable string, mount types.ServiceVolumeConfig) (string, bool) {
	path, err := filepath.Rel(a.Values[variable], mount.Source)
	return path, err == nil && mount.Type == types.VolumeTypeBind && filepath.IsLocal(path)
}

// dataPaths lists the paths in the app's data that any service mounts.
func (a *App) dataPaths(project *types.Project) (paths []string) {
	for _, service := range project.Services {
		for _, mount := range service.Volumes {
			if path, ok := a.within(appstore.DataVariable, mount); ok {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// maxDataPaths bounds the mounts that nested paths multiply to.
const maxDataPaths = 100

// mounts gives each path of the app's data its own folder. A service that mounts a path also gets the folders of the paths below it.
func (a *App) mounts(at string, given []types.ServiceVolumeConfig, paths []string) (mounts []types.ServiceVolumeConfig) {
	if len(paths) > maxDataPaths || len(given) > maxDataPaths {
		a.errorf(at, "the app mounts more paths than the limit of %d", maxDataPaths)
		return nil
	}
	for _, mount := range given {
		if strings.Contains(mount.Source, ":") { // a topology would read options behind it
			a.errorf(at, "the source of %s has a colon", mount.Target)
		}
		path, isData := a.within(appstore.DataVariable, mount)
		if !isData {
			if a.mayMount(at, mount) {
				mounts = append(mounts, mount)
			}
			continue
		}
		mounts = append(mounts, a.dataMount(at, path, mount.Target, mount.ReadOnly))
		for _, inner := range paths {
			below, isBelow := appstore.Below(path, inner)
			target := filepath.Join(mount.Target, below)
			isAbove := func(other types.ServiceVolumeConfig) bool { // another mount hides that part of this one
				return topology.Within(target, other.Target) && !topology.Within(mount.Target, other.Target)
			}
			if isBelow && !slices.ContainsFunc(given, isAbove) {
				mounts = append(mounts, a.dataMount(at, inner, target, mount.ReadOnly))
			}
		}
	}
	return mounts
}

func (a *App) dataMount(at, path, target string, readOnly bool) types.ServiceVolumeConfig {
	folder, err := appstore.FolderName(path)
	if err != nil {
		a.errorf(at, "%s", err)
	}
	source := filepath.Join(a.Values[appstore.DataVariable], folder)
	// The folder is not Compose's to make: it starts with the app's files.
	bind := &types.ServiceVolumeBind{CreateHostPath: false}
	return types.ServiceVolumeConfig{Type: types.VolumeTypeBind, Source: source, Target: target, ReadOnly: readOnly, Bind: bind}
}

// mayMount judges a mount that is not of the app's data. What it passes of the host still needs the owner's consent.
func (a *App) mayMount(at string, mount types.ServiceVolumeConfig) bool {
	path, isShared := a.within(appstore.SharedVariable, mount)
	switch {
	case mount.Type == types.VolumeTypeVolume || mount.Type == types.VolumeTypeTmpfs:
	case mount.Type != types.VolumeTypeBind:
		a.errorf(at, "an app from a store may not have a mount of the type %q", mount.Type)
	case !filepath.IsAbs(mount.Source) || topology.Within(mount.Source, filepath.Dir(a.Dir)):
		a.errorf(at, "%s is not mounted from the store: ship it under data/, and mount it from ${%s}/data", mount.Target, appstore.DataVariable)
	case isShared && path == "app-data":
		a.notef("%s does not show the data of the other apps", mount.Target)
		return false
	case isShared && path != "." && !topology.Within(path, "media"):
		a.errorf(at, "an app from a store may not mount ${%s}/%s, which is another app's or Runtipi's own", appstore.SharedVariable, path)
	}
	return true
}
