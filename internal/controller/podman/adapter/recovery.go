package adapter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/containers/podman/v5/libpod/define"

	"mothership/internal/backup"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/helper"
	"mothership/internal/engine"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// Survey names the containers and volumes of some kits that exist here.
func Survey(ctx context.Context, client *api.Client, kits []backup.Kit) (found []string, err error) {
	containers, err := client.Containers(ctx)
	volumes, problem := client.Volumes(ctx)
	if err = cmp.Or(err, problem); err != nil {
		return nil, err
	}
	for _, kit := range kits {
		specs, err := store.Specs(kit.Generation.Graph)
		if err != nil {
			return nil, err
		}
		for _, c := range containers {
			if specs[c.Name()] != nil {
				found = append(found, "container "+c.Name())
			}
		}
		for _, name := range store.VolumesOf(specs, kit.Generation.Carried) {
			if volumes[name] != nil {
				found = append(found, "volume "+name)
			}
		}
	}
	return found, nil
}

// PrepareRevival makes the paths of the host that the app writes to. Only root may be allowed to, so a container does it.
func (a adapter) PrepareRevival(ctx context.Context, kit *backup.Kit) error {
	wanted, err := writtenPaths(kit)
	container := helper.Helper{Name: "mothership-folders-" + a.Record.Name, Mounts: map[string]copier.Mount{}}
	job := copier.Job{Files: map[string][]byte{}}
	for i, source := range slices.Sorted(maps.Keys(wanted)) {
		above := source
		for _, missing := os.Lstat(above); os.IsNotExist(missing); _, missing = os.Lstat(above) {
			above = path.Dir(above)
		}
		if above == source {
			continue
		}
		at := fmt.Sprint("/host/", i)
		container.Mounts[at] = copier.Mount{Path: above, Writable: true}
		if inside, isFile := path.Join(at, strings.TrimPrefix(source, above)), wanted[source]; isFile {
			job.Files[inside] = nil
		} else {
			job.Folders = append(job.Folders, inside)
		}
	}
	if err != nil || len(container.Mounts) == 0 {
		return err
	}
	session, err := helper.StartHelper(ctx, a.Env, container)
	if err != nil {
		return err
	}
	defer session.Close()
	if _, err = session.Do(ctx, job, nil, nil); err != nil {
		return engine.FinalFault("folder-missing", fmt.Errorf("its folders cannot be made: %w", err))
	}
	return nil
}

// writtenPaths maps each path of the host that the backup has, or that stands behind one of its volumes, to whether it is a file.
func writtenPaths(kit *backup.Kit) (map[string]bool, error) {
	volumes, err := topology.SpecsOf[topology.Volume](kit.Generation.Graph, topology.KindVolume)
	paths := map[string]bool{}
	for _, place := range kit.Places {
		spec := volumes[place.Source]
		if !place.IsVolume() {
			paths[place.Source] = place.IsFile
		} else if device := driver.HostPath(&api.Volume{InspectVolumeData: inspected(spec)}); device != "" {
			paths[device] = false
		}
	}
	return paths, err
}

func inspected(spec topology.Volume) define.InspectVolumeData {
	return define.InspectVolumeData{Driver: spec.Driver, Options: spec.Options}
}
