package adapter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"mothership/internal/engine"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// registryLimit is how long a registry may take to describe an image.
const registryLimit = 20 * time.Second

// checkImageVolumes refuses a new image that keeps data at a path where nothing is mounted: that data would go with the pod.
// Kubernetes does not tell of such paths, so this machine asks the image's registry. It returns what it could not check.
func (c *cluster) checkImageVolumes(ctx context.Context, specs map[string]*topology.Container) (unchecked []string, err error) {
	former, _ := store.Specs(c.Former) // it has been applied
	for _, container := range slices.Sorted(maps.Keys(specs)) {
		spec, before := specs[container], former[container]
		image := cmp.Or(spec.ImageID, spec.Image)
		if strings.HasPrefix(image, "localhost/") || before != nil && cmp.Or(before.ImageID, before.Image) == image {
			continue
		}
		paths, problem := declaredVolumes(ctx, image)
		if problem != nil {
			unchecked = append(unchecked, fmt.Sprintf("%s: could not check whether its image keeps data outside its volumes: %.300s", container, problem))
		}
		if paths = slices.DeleteFunc(paths, func(at string) bool { return isMounted(spec, at) }); len(paths) > 0 {
			return nil, engine.PermanentFault("refused", fmt.Errorf("%s: its image keeps data in %s, which would be lost with each pod: "+
				"mount a volume there, or a tmpfs if that data may go", container, strings.Join(paths, ", ")))
		}
	}
	return unchecked, nil
}

// isMounted looks for a mount at just that path, since a node puts a folder of the pod over any that lies above.
func isMounted(spec *topology.Container, at string) bool {
	isDatabase := spec.DataVolume != "" && topology.Within(topology.PostgresData, at)
	return isDatabase || spec.Covers(at) || slices.ContainsFunc(spec.Mounts, func(m topology.Mount) bool { return m.Path == at })
}

func declaredVolumes(ctx context.Context, image string) (paths []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, registryLimit)
	defer cancel()
	reference, err := name.ParseReference(image)
	if err != nil {
		return nil, err
	}
	found, err := remote.Image(reference, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if err != nil {
		return nil, err
	}
	config, err := found.ConfigFile()
	if err != nil {
		return nil, err
	}
	for _, at := range slices.Sorted(maps.Keys(config.Config.Volumes)) {
		paths = append(paths, path.Clean(at))
	}
	return paths, nil
}
