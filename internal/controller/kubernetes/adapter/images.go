package adapter

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"mothership/internal/backup"
	"mothership/internal/controller/kubernetes/helper"
	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// chooseImages pins each container to the image that it has, unless its name is new or its tag is to be followed.
// It returns the containers whose tag is to be looked up again.
func (c *cluster) chooseImages(specs map[string]*topology.Container, options runner.Options) (fresh, followed []string) {
	former, _ := store.Specs(c.Former) // it has been applied
	holdsData := len(c.Record.Volumes) > 0
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		spec, before := specs[name], former[name]
		switch {
		case spec.ImageID != "" || !helper.IsPullable(spec.Image):
		case before == nil || before.Image != spec.Image:
			fresh = append(fresh, name)
		default:
			spec.ImageID = before.ImageID
			// Where there is data, a new image comes only with a new release or the container's consent.
			if options.Pull || options.Images == runner.Following && (spec.FollowTag || !holdsData) && spec.ImageID != "" {
				followed = append(followed, name)
			}
		}
	}
	return fresh, followed
}

// pull pins some containers to what their tags mean.
func (c *cluster) pull(ctx context.Context, specs map[string]*topology.Container, names []string, refresh bool) error {
	if len(names) == 0 {
		return nil
	}
	var images []string
	for _, name := range names {
		images = append(images, specs[name].Image)
	}
	digests, err := c.Pull(ctx, slices.Compact(slices.Sorted(slices.Values(images))), refresh)
	if err != nil {
		return err
	}
	for _, name := range names {
		specs[name].ImageID = digests[specs[name].Image]
	}
	return nil
}

// pinImages goes on with the images that run if a tag cannot be followed, and says so.
func (c *cluster) pinImages(ctx context.Context, specs map[string]*topology.Container, options runner.Options) (deferred []string, err error) {
	fresh, followed := c.chooseImages(specs, options)
	if err := c.pull(ctx, specs, fresh, options.Pull); err != nil {
		return nil, err
	}
	if err = c.pull(ctx, specs, followed, true); err != nil && !options.Pull && ctx.Err() == nil {
		deferred = []string{fmt.Sprintf("%s: could not check for a newer image: %s", c.Record.Name, err)}
	} else if err != nil {
		return nil, err
	}
	unchecked, err := c.checkImageVolumes(ctx, specs)
	return append(deferred, unchecked...), err
}

func (c *cluster) ImageDigests(ctx context.Context, g engine.Graph) (digests string, moved bool, err error) {
	specs, err := store.Specs(g)
	if err != nil {
		return "", false, err
	}
	if _, err := c.pinImages(ctx, specs, runner.Options{Images: runner.Following}); err != nil && engine.FaultOf(err).Class != engine.Permanent {
		return "", false, err // that an image is missing is worth knowing too
	}
	running, _ := store.Specs(c.Record.Graph) // it has been applied
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		digests += fmt.Sprintln(name, specs[name].ImageID)
		moved = moved || running[name] == nil || running[name].ImageID != specs[name].ImageID
	}
	return digests, moved, nil
}

// The nodes keep and remove images by their own rules, and a backup holds none: a generation names its images by digest.
func (c *cluster) ProtectImages(context.Context) error                             { return nil }
func (c *cluster) TidyImages(context.Context) error                                { return nil }
func (c *cluster) Images(map[string]*topology.Container) map[string]*history.Image { return nil }
func (c *cluster) LoadImages(context.Context, *backup.Kit, *backup.Source) error   { return nil }
