package podman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"mothership/internal/controller/podman/adapter"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/service"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// The labels with which Compose marks its objects.
const (
	projectLabel    = "com.docker.compose.project"
	workingDirLabel = "com.docker.compose.project.working_dir"
)

// A takeover is the first apply of a module whose project may have run under Compose.
type takeover struct {
	needs conversion.Needs
	// adopt and startEmpty are what the owner has passed.
	adopt, startEmpty bool
	*driver.Topology
	module     module.Module
	graph      engine.Graph
	containers map[string]*topology.Container
	// ofProject and foreign say that an object of the graph exists, and is the project's, or somebody else's.
	ofProject, foreign bool
}

func (conversions) TakesOver(ctx context.Context, c service.Call, t *runner.Topology, g engine.Graph) (adopts bool, err error) {
	o := &takeover{needs: c.Needs, adopt: c.Adopt, startEmpty: c.Asked.StartEmpty, Topology: adapter.Unwrap(t), graph: g}
	if o.module, err = module.Read(c.Env.Config, c.Module); err != nil || c.Needs.Project == "" || o.module.FromStore() {
		return false, err
	}
	if o.containers, err = store.Specs(g); err != nil {
		return false, err
	}
	if err := o.undoKilled(ctx); err != nil {
		return false, fmt.Errorf("an earlier takeover was interrupted, and cannot be undone: %w", err)
	}
	if err := errors.Join(o.lookAtContainers(ctx), o.lookAtVolumes(ctx), o.lookAtNetworks(ctx)); err != nil {
		return false, err
	}
	if !o.ofProject && !o.foreign {
		return false, o.checkDocker()
	}
	return !o.foreign, nil
}

func (o *takeover) found(labels map[string]string) {
	o.ofProject = o.ofProject || labels[projectLabel] == o.needs.Project
	o.foreign = o.foreign || labels[projectLabel] != o.needs.Project && label.Owner(o.Key, labels) != o.Record.Name
}

func (o *takeover) lookAtContainers(ctx context.Context) error {
	all, err := o.Client.Containers(ctx)
	for _, container := range all {
		declared := o.containers[container.Name()] != nil
		if declared {
			o.found(container.Labels)
		}
		if container.Labels[projectLabel] != o.needs.Project || label.ContainerOwner(o.Key, container) != "" {
			continue
		}
		dir := container.Labels[workingDirLabel]
		switch {
		case !o.adopt && !files.Same(dir, o.module.Source()):
			return fmt.Errorf("the Compose project %s runs from %s. For another project, give --instance NAME. "+
				"To take that one over, stop it, move its folders with data here, and pass --adopt", o.needs.Project, dir)
		case !declared && container.Running():
			err = errors.Join(err, fmt.Errorf("container %s of the Compose project is not in the module, and may write to its data: stop it with: %s",
				container.Name(), podmanCommand(o.Topology, "stop", container.Name())))
		case declared:
			err = errors.Join(err, o.checkImageOf(ctx, container), o.checkVolumesOf(ctx, container))
		}
	}
	return err
}

// checkImageOf refuses an upgrade on the way, which could damage data of which there is no snapshot yet.
func (o *takeover) checkImageOf(ctx context.Context, container api.Container) error {
	name := o.containers[container.Name()].Image
	image, err := o.Client.Image(ctx, name)
	if err != nil || o.adopt || image != nil && image.ID == container.ImageID {
		return err
	}
	return fmt.Errorf("container %s runs another image than %s is now, and a takeover takes no snapshot: name the image that runs, and change it afterwards. "+
		"To go on as it is, pass --adopt", container.Name(), name)
}

// checkVolumesOf refuses to hide data: the file may declare a volume without a name, or another one than the container has.
func (o *takeover) checkVolumesOf(ctx context.Context, container api.Container) error {
	data, err := o.Client.Inspect(ctx, container.ID)
	if err != nil {
		return err
	}
	for _, has := range data.Mounts {
		if has.Type == "bind" && has.RW {
			err = errors.Join(err, o.checkFolder(container.Name(), has.Source, has.Destination))
		}
		for _, declared := range o.containers[container.Name()].Mounts {
			if has.Name != "" && declared.Path == has.Destination && declared.Volume != has.Name {
				err = errors.Join(err, fmt.Errorf("container %s has its data of %s in the volume %s: "+
					"give the service a named volume there, and that volume the line 'name: %[3]s'", container.Name(), has.Destination, has.Name))
			}
		}
	}
	return err
}

// checkFolder refuses to leave a folder behind that a container writes to. Its path may have come from a variable of the owner's shell.
func (o *takeover) checkFolder(container, source, target string) error {
	declared := o.containers[container].Binds[path.Clean(target)].Source
	if o.adopt || store.IsSystemPath(source) || path.Clean(source) == declared || files.Same(source, declared) {
		return nil
	}
	return fmt.Errorf("container %s has its data of %s in %s, which the module would not mount there: name that path in the file, "+
		"or give its variable with --var. To do without that data, pass --adopt", container, target, source)
}

func (o *takeover) lookAtVolumes(ctx context.Context) error {
	all, err := o.Client.Volumes(ctx)
	for _, name := range o.volumes() {
		switch volume := all[name]; {
		case volume == nil:
		case slices.Contains(o.needs.Volumes, name) && label.Owner(o.Key, volume.Labels) == "":
			o.ofProject = true
		default:
			o.found(volume.Labels)
		}
	}
	return err
}

func (o *takeover) volumes() []string {
	declared, _ := topology.SpecsOf[topology.Volume](o.graph, topology.KindVolume) // it has just been compiled
	return slices.Sorted(maps.Keys(declared))
}

func (o *takeover) lookAtNetworks(ctx context.Context) error {
	declared, _ := topology.SpecsOf[topology.Network](o.graph, topology.KindNetwork) // it has just been compiled
	all, err := o.Client.Networks(ctx)
	for _, network := range all {
		if spec, isDeclared := declared[network.Name]; isDeclared && !spec.External {
			o.found(network.Labels)
		}
	}
	return err
}

// checkDocker stops a project that may have its data in Docker, or still run there, from starting a second time.
// It only looks for Docker's socket, which the site's user can seldom use.
func (o *takeover) checkDocker() error {
	socket := strings.TrimPrefix(cmp.Or(os.Getenv("DOCKER_HOST"), "/var/run/docker.sock"), "unix://")
	hasDocker := o.Client.Local && files.Exists(socket) && !files.Same(socket, strings.TrimPrefix(o.Client.Runtime(), "unix://"))
	writes := len(o.volumes()) > 0
	for _, spec := range o.containers {
		writes = writes || len(spec.WrittenFolders()) > 0
	}
	if !hasDocker || !writes || !o.module.IsComposeProject() || o.adopt || o.startEmpty {
		return nil
	}
	steps := []string{"docker compose stop"}
	for _, name := range o.needs.Copied {
		steps = append(steps, conversion.CopyFromDocker(name))
	}
	byHand := ""
	if len(o.needs.Nameless) > 0 {
		byHand = "Volumes that have no name in Docker you must make and fill yourself: " + strings.Join(o.needs.Nameless, ", ") + ". "
	}
	return fmt.Errorf("this host has Docker too, and Podman has nothing of the project. If it never ran in Docker, pass --start-empty. "+
		"%sTo move it over, run this as root in its folder, and pass --adopt: %s", byHand, strings.Join(steps, " && "))
}
